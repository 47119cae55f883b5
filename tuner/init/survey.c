/* Finds a source's functions, constants and launches. */
#include "tuner/init/survey.h"

enum { DEEPEST_SCOPE = 16 };

typedef struct {
    Reading *reading;
    Survey *survey;
    Function *functions;
    Tokens *statements;
    bool in_header;
} Finder;

#define QUALIFIERS "const", "constexpr", "static", "inline", "volatile", "std", "::"
#define SIZE_TYPES                                                                                 \
    "int", "unsigned", "signed", "long", "size_t", "ssize_t", "ptrdiff_t", "uint", "int32_t",      \
        "uint32_t", "int64_t", "uint64_t"

bool is_size_type(Tokens type) {
    bool has_type = false;
    for (int i = 0; i < type.count; i++) {
        bool is_type = token_is_any(type, i, WORDS(SIZE_TYPES));
        if (!is_type && !token_is_any(type, i, WORDS(QUALIFIERS)))
            return false;
        has_type |= is_type;
    }
    return has_type;
}

bool parameters_mention(Parameters parameters, Tokens tokens) {
    for (int i = 0; i < parameters.count; i++)
        if (parameters.items[i].name && tokens_find(tokens, parameters.items[i].name) >= 0)
            return true;
    return false;
}

static Parameter read_parameter(Tokens usual) {
    Tokens text = tokens_take(&usual, "="), rest = text;
    int last = tokens_take(&rest, "[").count - 1;
    last -= tokens_match(text, last, ")"); /* float (*rows)[4] */
    bool is_named = last > 0 && starts_word(*text.items[last]) &&
                    !tokens_match(text, last - 1, "::") &&
                    !token_is_any(text, last,
                                  WORDS(SIZE_TYPES, "const", "__restrict__", "__restrict", "char",
                                        "short", "float", "double", "bool"));
    return (Parameter){.name = is_named ? text.items[last] : NULL,
                       .text = text,
                       .type = is_named ? tokens_slice(text, 0, last) : text,
                       .usual = usual,
                       .is_type = token_is_any(text, 0, WORDS("typename", "class")) &&
                                  tokens_find(text, "::") < 0};
}

static Parameters read_parameters(Reading *reading, Tokens text) {
    bool is_void = text.count == 1 && tokens_match(text, 0, "void");
    TokenList list = tokens_split(reading, is_void ? (Tokens){0} : text);
    Parameter *items = NEW_ARRAY(reading, Parameter, list.count + 1);
    for (int i = 0; i < list.count; i++)
        items[i] = read_parameter(list.items[i]);
    return (Parameters){items, list.count};
}

/* The last parentheses hold the parameters, unless they are an attribute's. Returns 0 for none. */
static int find_parameters(Tokens head, int from) {
    int open = 0;
    for (int i = from; i < head.count; i++) {
        if (!tokens_match(head, i, "("))
            continue;
        if (!token_is_any(head, i - 1,
                          WORDS("__launch_bounds__", "__cluster_dims__", "__maxnreg__",
                                "__attribute__", "noexcept", "__align__", "alignas")))
            open = i;
        i = tokens_closer(head, i);
    }
    return open;
}

/* `head` is a declaration up to its brace. An explicit specialization is passed over. */
static bool add_function(Finder *finder, Tokens head, Tokens body, const char *scope) {
    int angle = tokens_find(head, "template <") + 1;
    int open = find_parameters(head, angle ? tokens_closer(head, angle) : 0);
    if (!starts_word(*token_at(head, open - 1)))
        return open;
    Function function = {.name = head.items[open - 1],
                         .scope = scope,
                         .head = head,
                         .body = body,
                         .parameters = read_parameters(finder->reading, tokens_inside(head, open)),
                         .template_parameters = read_parameters(
                             finder->reading, angle ? tokens_inside(head, angle) : (Tokens){0}),
                         .is_kernel = tokens_find(head, "__global__") >= 0,
                         .in_header = finder->in_header};
    APPEND(finder->reading, Function, finder->functions, finder->survey->function_count, function);
    return true;
}

/* Any other variable hides a constant of its name. */
static void add_statement(Finder *finder, Tokens statement) {
    APPEND(finder->reading, Tokens, finder->statements, finder->survey->statements.count,
           statement);
    Parameter variable = read_parameter(tokens_take(&statement, ","));
    if (!variable.name)
        return;
    bool is_constant =
        tokens_find(variable.type, "const") >= 0 || tokens_find(variable.type, "constexpr") >= 0;
    survey_define(finder->reading, finder->survey, variable.name, variable.usual)->definitions +=
        !is_constant || !is_size_type(variable.type);
}

static const char *inner_scope(Reading *reading, const char *scope, Tokens head) {
    for (int i = tokens_find(head, "namespace") + 1; i > 0 && i < head.count; i++)
        if (starts_word(*head.items[i]))
            scope = reading_format(reading, "%s%s::", scope, head.items[i]);
    return scope;
}

static void read_scope(Finder *finder, Tokens code, const char *scope, int depth) {
    for (int start = 0, i = 0; i < code.count && depth < DEEPEST_SCOPE; i++) {
        Tokens head = tokens_slice(code, start, i);
        if (tokens_match(code, i, ";")) {
            add_statement(finder, head);
            start = i + 1;
        }
        if (!tokens_match(code, i, "{"))
            continue;
        Tokens body = tokens_inside(code, i);
        bool is_value = tokens_match(code, i - 1, "=");
        i += body.count + 1;
        if (is_value)
            continue;
        if (tokens_find(head, "namespace") >= 0 || *token_at(head, head.count - 1) == '"' ||
            !add_function(finder, head, body, scope))
            read_scope(finder, body, inner_scope(finder->reading, scope, head), depth + 1);
        start = i + 1;
    }
}

/* The "<" that the ">" at `close` closes. */
static int angle_opener(Tokens tokens, int close) {
    int i = close;
    for (int depth = 0; i > 0 && !tokens_match(tokens, i, ";"); i--)
        if ((depth += (int)strspn(tokens.items[i], ">") - tokens_match(tokens, i, "<")) <= 0)
            break;
    return i;
}

/* "<<<" starts at `open`. */
static bool read_launch(Reading *reading, const Function *caller, int open, Launch *launch) {
    Tokens body = caller->body, rest = tokens_slice(body, open + 2, body.count);
    int name = *token_at(body, open - 1) == '>' ? angle_opener(body, open - 1) - 1 : open - 1;
    int length = tokens_find(rest, ">> > (");
    reading_spend(reading, (size_t)(length < 0 ? rest.count : length));
    if (length < 0 || !starts_word(*token_at(body, name)))
        return false;
    Tokens callee = tokens_slice(body, name, open), geometry = tokens_slice(rest, 0, length),
           args = tokens_inside(rest, length + 2);
    const char *callee_text = tokens_text(reading, callee),
               *geometry_text = tokens_text(reading, geometry),
               *args_text = tokens_text(reading, args);
    bool is_nested = tokens_match(body, open - 1, ">>"); /* which leaves its last one unclosed */
    *launch = (Launch){
        .caller = caller,
        .kernel = body.items[name],
        .template_args = tokens_split(reading, tokens_slice(callee, 2, callee.count - !is_nested)),
        .geometry = tokens_split(reading, geometry),
        .args = tokens_split(reading, args),
        .at = callee.items,
        .text = reading_format(reading, "%s<<<%s>>>(%s)", callee_text, geometry_text, args_text)};
    return launch->geometry.count >= 2;
}

static void find_launches(Reading *reading, Survey *survey) {
    Launch *launches = NULL, launch;
    for (int f = 0; survey->functions && f < survey->function_count; f++) {
        const Function *caller = &survey->functions[f];
        for (int i = 0; i < caller->body.count; i++)
            if (tokens_match(caller->body, i, "<< <") && read_launch(reading, caller, i, &launch))
                APPEND(reading, Launch, launches, survey->launch_count, launch);
    }
    survey->launches = launches;
}

Survey survey_source(Reading *reading, const Source *source) {
    Survey survey = {0};
    int start = survey_read_files(reading, source, &survey);
    Finder finder = {.reading = reading, .survey = &survey, .in_header = true};
    read_scope(&finder, tokens_slice(survey.code, 0, start), "", 0);
    finder.in_header = false;
    read_scope(&finder, tokens_slice(survey.code, start, survey.code.count), "", 0);
    survey.functions = finder.functions;
    survey.statements.items = finder.statements;
    find_launches(reading, &survey);
    return survey;
}
