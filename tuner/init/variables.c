#include "tuner/init/variables.h"

static bool is_type_word(Tokens code, int i) {
    return tokens_match(code, i, "::") ||
           (starts_word(*token_at(code, i)) &&
            !token_is_any(code, i, WORDS("return", "else", "case", "do", "sizeof", "new")));
}

static Tokens words_before(Tokens code, int name) {
    int start = name;
    while (is_type_word(code, start - 1))
        start--;
    return tokens_slice(code, tokens_match(code, name - 1, "::") ? name : start, name);
}

/* The type of `b` in "int a = 1, b = 2;". */
static Tokens type_of_first(Tokens code, int name) {
    int start = name, depth = 0;
    for (; start > 0 && depth >= 0 && !token_is_any(code, start - 1, WORDS(";", "{", "}")); start--)
        depth += tokens_match(code, start - 1, ")") - tokens_match(code, start - 1, "(");
    int end = start;
    while (is_type_word(code, end))
        end++;
    return depth < 0 || !token_is_any(code, end, WORDS("=", "(", ","))
               ? (Tokens){0}
               : words_before(code, end - 1);
}

/* No tokens unless the name is declared here. */
static Tokens declared_type(Tokens code, int name) {
    if (token_is_any(code, name - 1, WORDS("&", ">")) && tokens_match(code, name + 1, "="))
        return tokens_slice(code, name - 1, name);
    return tokens_match(code, name - 1, ",") ? type_of_first(code, name) : words_before(code, name);
}

/* Looks back from `use`, but not into blocks that have ended. */
static int find_declaration(Tokens code, int use, const char *name) {
    for (int i = use - 1, depth = 0; i >= 0; i--) {
        depth += tokens_match(code, i, "}") - (depth && tokens_match(code, i, "{"));
        if (!depth && tokens_match(code, i, name) && declared_type(code, i).count)
            return i;
    }
    return -1;
}

/* Whether the argument at `i` is one of a function here that takes some reference. */
static bool may_be_referred_to(const Survey *survey, Tokens code, int i) {
    if (!token_is_any(code, i - 1, WORDS("(", ",")) || !token_is_any(code, i + 1, WORDS(")", ",")))
        return false;
    for (int depth = 0; i > 0 && depth >= 0; i--)
        depth += tokens_match(code, i - 1, ")") - tokens_match(code, i - 1, "(");
    for (int f = 0; f < survey->function_count; f++) {
        const Function *callee = &survey->functions[f];
        if (tokens_match(code, i - 1, callee->name) && tokens_find(callee->head, "&") >= 0)
            return true;
    }
    return false;
}

static bool changes_at(Tokens code, int i) {
    int after = tokens_match(code, i + 1, ".") ? i + 3 : i + 1;
    return !token_is_any(code, i - 1, WORDS(".", "->", "::")) &&
           (token_is_any(code, i - 1, WORDS("&", "++", "--", ">>")) ||
            token_is_any(code, after,
                         WORDS("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=",
                               "++", "--")));
}

static bool changes_in(const Survey *survey, Tokens code, int from, int to, const char *name) {
    for (int i = from; i < to; i++)
        if (tokens_match(code, i, name) &&
            (changes_at(code, i) || may_be_referred_to(survey, code, i)))
            return true;
    return false;
}

static Tokens initial_value(Tokens code, int name) {
    if (token_is_any(code, name + 1, WORDS("(", "{")))
        return tokens_inside(code, name + 1);
    Tokens rest = tokens_slice(code, name + 2, code.count), statement = tokens_take(&rest, ";");
    return tokens_match(code, name + 1, "=") ? tokens_take(&statement, ",") : (Tokens){0};
}

/* As in two branches of an #if. */
static bool is_declared_twice(Tokens code, int declared) {
    int other = find_declaration(code, declared, code.items[declared]), depth = 0;
    for (int i = other; i >= 0 && i < declared; i++)
        depth += tokens_match(code, i, "{") - tokens_match(code, i, "}");
    return other >= 0 && depth == 0;
}

Variable variable_find(const Survey *survey, const Launch *launch, const char *const *use,
                       const char *name) {
    const Function *caller = launch->caller;
    Tokens code = {caller->head.items, caller->head.count + 1 + caller->body.count};
    int used = (int)(use - code.items), declared = find_declaration(code, used, name);
    if (declared < 0)
        return (Variable){0};
    Variable variable = {.at = code.items + declared, .type = declared_type(code, declared)};
    bool is_const =
        tokens_find(variable.type, "const") >= 0 || tokens_find(variable.type, "constexpr") >= 0;
    bool changes = !is_const && changes_in(survey, code, declared + 1, code.count, name);
    variable.is_unsettled =
        changes && changes_in(survey, code, used, (int)(launch->at - code.items), name);
    variable.is_input = !changes && declared < caller->head.count;
    if (!changes && !variable.is_input && !is_declared_twice(code, declared))
        variable.value = initial_value(code, declared);
    return variable;
}
