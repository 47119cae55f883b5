/* What a kernel's source says that its binary does not: names, to make the space readable. */
#include "runtime/space/ctokens.h"
#include "tuner/capture/draft.h"

static bool is(const char *token, const char *text) { return strcmp(token, text) == 0; }

/* The "(" after the kernel's name, in a statement that has said `void`. */
static const char *find_parameters(CTokens tokens, const char *name) {
    bool has_void = false;
    for (const char *token = tokens.first; *token; token = ctoken_next(token)) {
        has_void = is(token, "void") || (has_void && !strchr(";{}", *token));
        if (has_void && is(token, name) && is(ctoken_next(token), "("))
            return ctoken_next(token);
    }
    return NULL;
}

/* A parameter's name is its last word outside brackets and before any default value. */
static Texts read_names(Reading *reading, const char *open) {
    Texts names = {0};
    const char *last = NULL, *close = ctoken_closer(open);
    bool in_default = false;
    int depth = 0;
    for (const char *token = ctoken_next(open); token < close; token = ctoken_next(token)) {
        for (const char *at = token; strchr("(<[{)>]}", *token) && *at; at++)
            depth += (strchr("(<[{", *at) != NULL) - (strchr(")>]}", *at) != NULL);
        in_default |= !depth && is(token, "=");
        last = !depth && !in_default && starts_word(*token) ? token : last;
        if (last && ((!depth && is(token, ",")) || ctoken_next(token) == close)) {
            texts_add(reading, &names, last);
            in_default = false;
        }
    }
    return names;
}

static void find_guarded_macro(CTokens tokens, FoundSource *found) {
    const char *guard = "";
    for (const char *token = tokens.first; *token && !found->macro; token = ctoken_next(token)) {
        const char *asked = ctoken_after_directive(token, "ifndef"),
                   *defined = ctoken_after_directive(token, "define");
        guard = asked ? asked : guard;
        int64_t value;
        if (defined && is(defined, guard) && text_to_int(ctoken_next(defined), &value) &&
            value > 1) {
            found->macro = defined;
            found->macro_value = ctoken_next(defined);
        }
    }
}

bool declaration_find(Draft *draft, const Source *source, FoundSource *found) {
    bool is_declared = false;
    for (size_t i = 0; i <= source->header_count && !found->param_names.count; i++) {
        const char *text = source_file_at(source, i)->text;
        if (!strstr(text, draft->own_name))
            continue;
        CTokens tokens = ctokens_split(&draft->reading, text);
        const char *open = find_parameters(tokens, draft->own_name);
        if (!open)
            continue;
        is_declared = true;
        Texts names = read_names(&draft->reading, open);
        found->param_names = names.count == draft->launch->param_count ? names : (Texts){0};
        find_guarded_macro(tokens, found);
    }
    return is_declared;
}
