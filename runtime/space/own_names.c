/* The names that a source file declares itself. */
#include "runtime/space/ctokens.h"
#include "runtime/space/document.h"

/* A name that follows a type and ends a declarator, as in "int n," or "float n[". */
static bool is_declared(const char *previous, const char *next) {
    static const char *const no_types[] = {
        "return", "sizeof", "else", "do",        "throw",    "new",      "delete",   "and",
        "or",     "not",    "xor",  "const",     "goto",     "volatile", "typename", "struct",
        "class",  "enum",   "case", "namespace", "unsigned", "signed",   NULL};
    return starts_word(*previous) && *next && !next[1] && strchr(",)=;[", *next) &&
           word_position(no_types, previous) < 0;
}

/* The token after "#ifndef X", if the file starts with that and "#define X" alone; else its first.
 */
static const char *after_guard(CTokens tokens) {
    const char *name = ctoken_after_directive(tokens.first, "ifndef");
    const char *second = name ? ctoken_next(ctoken_line_end(name)) : tokens.first;
    const char *defined = name ? ctoken_after_directive(second, "define") : NULL;
    bool guards = defined && strcmp(defined, name) == 0 && *ctoken_next(defined) == '\n';
    return guards ? second : tokens.first;
}

void ctokens_own_names(Reading *reading, CTokens tokens, StringMap *names) {
    StringMap in_directives = {0};
    const char *previous = "";
    bool in_directive = false;
    int depth = 0;
    for (const char *token = after_guard(tokens), *next; *token; previous = token, token = next) {
        next = ctoken_next(token);
        if (strcmp(token, DIRECTIVE_START) == 0)
            depth += !strncmp(next, "if", 2) - (depth > 0 && !strcmp(next, "endif"));
        if (*token == '\n')
            in_directive = strcmp(token, DIRECTIVE_END) != 0;
        else if (starts_word(*token) && in_directive)
            string_map_slot(reading, &in_directives, token, strlen(token))->value = names;
        else if (starts_word(*token) && depth == 0 && is_declared(previous, next))
            string_map_slot(reading, names, token, strlen(token))->value = names;
    }
    for (size_t i = 0; i < names->count; i++)
        if (string_map_find(&in_directives, names->slots[i].key))
            names->slots[i].value = NULL;
}
