/* Finds kernels, and reads their signatures. */
#include "tuner/init/survey.h"

#include "base/types.h"
#include "runtime/space/ctokens.h"
#include "runtime/space/document.h"
#include "runtime/space/space.h"

bool tokens_match(Tokens tokens, int i, const char *phrase) {
    for (; *phrase; i++) {
        const char *token = token_at(tokens, i);
        size_t length = strcspn(phrase, " ");
        if (strncmp(token, phrase, length) != 0 || token[length])
            return false;
        phrase += length + (phrase[length] == ' ');
    }
    return true;
}

int tokens_find(Tokens tokens, const char *phrase) {
    for (int i = 0; i < tokens.count; i++)
        if (*tokens.items[i] == *phrase && tokens_match(tokens, i, phrase))
            return i;
    return -1;
}

bool name_has(const char *name, const char *const *parts) {
    while (*parts && !strcasestr(name, *parts))
        parts++;
    return *parts;
}

static Tokens slice(Tokens tokens, int from, int to) {
    return (Tokens){tokens.items + from, to - from};
}

/* The position of the bracket that closes the one at `open`, or the end. */
static int closer_of(Tokens tokens, int open) {
    static const char brackets[] = "()[]{}<>";
    const char *pair = strchr(brackets, *tokens.items[open]);
    int i = open;
    for (int depth = 0; i < tokens.count; i++) {
        const char *token = tokens.items[i];
        int repeats = token[0] == token[1] ? 2 : !token[1]; /* ">>" closes two */
        depth += *token == pair[0] ? !token[1] : *token == pair[1] ? -repeats : 0;
        if (depth <= 0)
            break;
    }
    return i;
}

/* Takes what comes before the first `separator` outside brackets. */
static Tokens take_until(Tokens *rest, const char *separator) {
    int i = 0;
    for (; i < rest->count && !tokens_match(*rest, i, separator); i++)
        if (strchr("([{<", *rest->items[i]) && !rest->items[i][1])
            i = closer_of(*rest, i);
    Tokens taken = slice(*rest, 0, i < rest->count ? i : rest->count);
    *rest = slice(*rest, i < rest->count ? i + 1 : rest->count, rest->count);
    return taken;
}

static bool is_qualifier(const char *word) {
    return word_position(WORDS("const", "volatile", "__restrict__", "__restrict", "restrict",
                               "__grid_constant__", "struct", "std", "cuda", "signed", "unsigned"),
                         word) >= 0;
}

/* A name of C or CUDA such as "uint32_t" or "float4". */
static bool builtin_type(const char *word, bool is_unsigned, KernelParameter *parameter) {
    static const struct {
        const char *name;
        segops_type plain, without_sign;
    } types[] = {{"int8_t", SEGOPS_I8, SEGOPS_U8},      {"int16_t", SEGOPS_I16, SEGOPS_U16},
                 {"int32_t", SEGOPS_I32, SEGOPS_U32},   {"int64_t", SEGOPS_I64, SEGOPS_U64},
                 {"char", SEGOPS_I8, SEGOPS_U8},        {"short", SEGOPS_I16, SEGOPS_U16},
                 {"int", SEGOPS_I32, SEGOPS_U32},       {"long", SEGOPS_I64, SEGOPS_U64},
                 {"longlong", SEGOPS_I64, SEGOPS_U64},  {"size_t", SEGOPS_U64, SEGOPS_U64},
                 {"ptrdiff_t", SEGOPS_I64, SEGOPS_U64}, {"bool", SEGOPS_U8, SEGOPS_U8},
                 {"float", SEGOPS_F32, SEGOPS_F32},     {"double", SEGOPS_F64, SEGOPS_F64},
                 {"half", SEGOPS_F16, SEGOPS_F16},      {"nv_bfloat16", SEGOPS_BF16, SEGOPS_BF16}};
    word += strspn(word, "_");
    is_unsigned |= *word == 'u';
    word += *word == 'u';
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        size_t length = strlen(types[i].name);
        int lanes = strncmp(word, types[i].name, length) == 0
                        ? 1 + word_position(WORDS("", "2", "3", "4"), word + length)
                        : 0;
        if (lanes) {
            parameter->type = (int)(is_unsigned ? types[i].without_sign : types[i].plain);
            parameter->lanes = lanes;
            return true;
        }
    }
    return false;
}

/* What a typedef, `using` or #define makes the name stand for; no tokens if there is none. */
static Tokens alias_of(Tokens file, const char *name) {
    for (int i = 0; i < file.count; i++) {
        bool is_using = tokens_match(file, i, "using"), is_macro = tokens_match(file, i, "define");
        if ((is_using || is_macro) && tokens_match(file, i + 1, name)) {
            Tokens rest = slice(file, i + 2, file.count);
            return take_until(&rest, is_using ? ";" : DIRECTIVE_END);
        }
        if (tokens_match(file, i, "typedef")) {
            Tokens rest = slice(file, i + 1, file.count), meaning = take_until(&rest, ";");
            if (tokens_match(meaning, meaning.count - 1, name) && tokens_find(meaning, "{") < 0)
                return slice(meaning, 0, meaning.count - 1);
        }
    }
    return slice(file, 0, 0);
}

static void read_type(Tokens file, Tokens words, int aliases_left, KernelParameter *parameter) {
    bool is_unsigned = tokens_find(words, "unsigned") >= 0;
    parameter->pointer |= tokens_find(words, "*") >= 0;
    for (int i = 0; i < words.count && !tokens_match(words, i, "*"); i++) {
        const char *word = words.items[i];
        if (!starts_word(*word) || is_qualifier(word) || tokens_match(words, i + 1, "::"))
            continue;
        if (builtin_type(word, is_unsigned, parameter))
            return;
        parameter->type_name = word;
        Tokens alias = aliases_left && strncmp(word, MACRO_PREFIX, strlen(MACRO_PREFIX)) != 0
                           ? alias_of(file, word)
                           : (Tokens){0};
        if (alias.count)
            read_type(file, alias, aliases_left - 1, parameter);
        return;
    }
    builtin_type("int", is_unsigned, parameter);
}

/* Only `name[...]` as a plain value is surely a read. */
static bool may_write(Tokens body, const char *name) {
    for (int i = 0; i < body.count; i++) {
        if (!tokens_match(body, i, name) || tokens_match(body, i - 1, "."))
            continue;
        if (!tokens_match(body, i + 1, "[") ||
            word_position(WORDS("&", "++", "--"), token_at(body, i - 1)) >= 0 ||
            tokens_match(body, i - 3, "&")) /* T &element = name[i] */
            return true;
        const char *after = token_at(body, closer_of(body, i + 1) + 1);
        if (word_position(WORDS("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=",
                                "++", "--", ".", "[", ","),
                          after) >= 0)
            return true;
    }
    return false;
}

static KernelParameter read_parameter(Tokens file, Tokens body, Tokens text) {
    enum { MOST_ALIASES = 4 };
    Tokens declaration = take_until(&text, "=");
    int end = tokens_find(declaration, "[");
    KernelParameter parameter = {.name = "unnamed", .type = -1, .lanes = 1, .pointer = end >= 0};
    end = end < 0 ? declaration.count : end;
    const char *last = token_at(declaration, end - 1);
    if (end > 1 && starts_word(*last) && !is_qualifier(last)) {
        parameter.name = last;
        end--;
    }
    Tokens type = slice(declaration, 0, end);
    read_type(file, type, MOST_ALIASES, &parameter);
    bool constant = tokens_find(take_until(&type, "*"), "const") >= 0;
    parameter.written = parameter.pointer && !constant && may_write(body, parameter.name);
    return parameter;
}

static Knob read_template_parameter(Tokens text) {
    Tokens declaration = take_until(&text, "=");
    const char *last = token_at(declaration, declaration.count - 1);
    Knob knob = {.name = starts_word(*last) ? last : "unnamed",
                 .is_type = tokens_match(declaration, 0, "typename") ||
                            tokens_match(declaration, 0, "class"),
                 .is_switch = tokens_match(declaration, 0, "bool")};
    if (text.count != 1 || !text_to_int(text.items[0], &knob.usual))
        knob.usual = -1;
    return knob;
}

static void read_template(Reading *reading, Tokens head, Kernel *kernel) {
    int open = tokens_find(head, "template <") + 1;
    Knob *knobs = NULL;
    if (open)
        for (Tokens rest = slice(head, open + 1, closer_of(head, open)); rest.count;)
            APPEND(reading, Knob, knobs, kernel->template_count,
                   read_template_parameter(take_until(&rest, ",")));
    kernel->template_knobs = knobs;
}

/* `head` is a declaration up to its "{". Its last parentheses hold the parameters. */
static bool read_kernel(Reading *reading, Tokens file, Tokens head, Kernel *kernel) {
    int open = 0;
    for (int i = 0; i < head.count; i++)
        if (tokens_match(head, i, "("))
            i = closer_of(head, open = i);
    if (tokens_find(head, "__global__") < 0 || !starts_word(*token_at(head, open - 1)))
        return false;
    kernel->name = head.items[open - 1];
    KernelParameter *parameters = NULL;
    Tokens rest = slice(head, open + 1, closer_of(head, open));
    while (rest.count && !(rest.count == 1 && tokens_match(rest, 0, "void"))) {
        reading_spend(reading, (size_t)file.count / 8);
        APPEND(reading, KernelParameter, parameters, kernel->parameter_count,
               read_parameter(file, kernel->body, take_until(&rest, ",")));
    }
    kernel->parameters = parameters;
    read_template(reading, head, kernel);
    return true;
}

static const char *inner_scope(Reading *reading, const char *scope, Tokens head) {
    for (int i = tokens_find(head, "namespace") + 1; i > 0 && i < head.count; i++)
        if (starts_word(*head.items[i]))
            scope = reading_format(reading, "%s%s::", scope, head.items[i]);
    return scope;
}

typedef struct {
    Reading *reading;
    Tokens file;
    Kernel *kernels;
    int count;
} KernelFinder;

/* `code` is the inside of a namespace, without directives. */
static void find_kernels(KernelFinder *finder, Tokens code, const char *scope, int depth) {
    enum { DEEPEST_NAMESPACE = 16 };
    for (int start = 0, i = 0; i < code.count && depth < DEEPEST_NAMESPACE; i++) {
        if (tokens_match(code, i, ";"))
            start = i + 1;
        if (!tokens_match(code, i, "{"))
            continue;
        int close = closer_of(code, i);
        Tokens head = slice(code, start, i);
        Kernel kernel = {.body = slice(code, i + 1, close)};
        if (tokens_find(head, "namespace") >= 0 || *token_at(head, head.count - 1) == '"') {
            find_kernels(finder, kernel.body, inner_scope(finder->reading, scope, head), depth + 1);
        } else if (read_kernel(finder->reading, finder->file, head, &kernel)) {
            kernel.qualified_name = reading_format(finder->reading, "%s%s", scope, kernel.name);
            APPEND(finder->reading, Kernel, finder->kernels, finder->count, kernel);
        }
        i = close;
        start = close + 1;
    }
}

Survey survey_source(Reading *reading, const char *text) {
    CTokens split = ctokens_split(reading, text);
    const char **all = NULL, **code = NULL;
    int all_count = 0, code_count = 0;
    bool in_directive = false;
    for (const char *token = split.first; *token; token = ctoken_next(token)) {
        APPEND(reading, const char *, all, all_count, token);
        if (*token == '\n')
            in_directive = strcmp(token, DIRECTIVE_END) != 0;
        else if (!in_directive)
            APPEND(reading, const char *, code, code_count, token);
    }
    KernelFinder finder = {.reading = reading, .file = {all, all_count}};
    find_kernels(&finder, (Tokens){code, code_count}, "", 0);
    Survey survey = {.tokens = finder.file,
                     .kernels = finder.kernels,
                     .kernel_count = finder.count,
                     .needs_nvcc = ctokens_need_nvcc(split)};
    survey_macros(reading, &survey);
    return survey;
}
