#include "runtime/space/expand.h"

/* Past a limit an expansion is given up. A header that is missed so is a compile error later. */
enum {
    POOL_BYTES = 64 << 10,
    MAX_EFFORT = 256 << 20, /* bytes taken from the pool in all */
    MAX_MACRO_ARGS = 32,
    MAX_CHOICES = 64,
    MAX_HEADER_TRIES = 1 << 16,
    MAX_PASTE_TRIES = 256
};

typedef struct {
    const char **definitions; /* each at the token after the macro's name */
    size_t count;
    bool is_introduced, is_examined, may_paste;
} CMacro;

/* The macros that a token came from, and that it therefore cannot call. */
typedef struct ancestor {
    const CMacro *macro;
    const struct ancestor *next;
} Ancestor;

typedef struct piece {
    const char *text;
    const Ancestor *ancestors;
    struct piece *next;
} Piece;

typedef struct {
    Piece *first, *last;
} Pieces;

/* The tries of one expansion. Each try takes one definition of every macro that it meets. */
typedef struct {
    Expander *expander;
    bool tries_undefined;
    ExpansionVisitor *on_paste;
    void *user;
    struct {
        const CMacro *macro;
        size_t taken;
    } choices[MAX_CHOICES];
    size_t choice_count, pool_used;
    jmp_buf give_up;
} Expansion;

typedef struct {
    const char *names[MAX_MACRO_ARGS];
    Pieces values[MAX_MACRO_ARGS];
    int count;
    bool is_variadic;
} Arguments;

static bool is(const char *token, const char *text) { return strcmp(token, text) == 0; }

static CMacro *macro_called(Expander *expander, const char *name) {
    struct string_map_slot *slot =
        string_map_slot(expander->reading, &expander->macros, name, strlen(name));
    if (!slot->value)
        slot->value = NEW(expander->reading, CMacro);
    return slot->value;
}

void expander_read(Expander *expander, CTokens tokens) {
    for (const char *token = tokens.first; *token; token = ctoken_next(token)) {
        const char *name = ctoken_after_directive(token, "define");
        if (!name || !starts_word(*name))
            continue;
        CMacro *macro = macro_called(expander, name);
        APPEND(expander->reading, const char *, macro->definitions, macro->count,
               ctoken_next(name));
    }
}

void expander_define(Expander *expander, const char *definition) {
    const char *equals = strchrnul(definition, '=');
    const char *line =
        reading_format(expander->reading, "#define %.*s %s", (int)(equals - definition), definition,
                       *equals ? equals + 1 : "1");
    expander_read(expander, ctokens_split(expander->reading, line));
}

/* NULL if the word has no definition. */
static const CMacro *find_macro(Expander *expander, const char *word) {
    if (!starts_word(*word))
        return NULL;
    CMacro *macro = macro_called(expander, word);
    if (!macro->is_introduced) {
        macro->is_introduced = true;
        expander->introduce(expander, word);
    }
    return macro->count ? macro : NULL;
}

static void *take(Expansion *expansion, size_t bytes) {
    bytes = (bytes + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
    if (bytes > POOL_BYTES - expansion->pool_used)
        longjmp(expansion->give_up, 1);
    expansion->pool_used += bytes;
    expansion->expander->effort += bytes;
    return memset(expansion->expander->pool + expansion->pool_used - bytes, 0, bytes);
}

static void append(Expansion *expansion, Pieces *list, const char *text,
                   const Ancestor *ancestors) {
    Piece *piece = take(expansion, sizeof *piece);
    *piece = (Piece){text, ancestors, NULL};
    *(list->last ? &list->last->next : &list->first) = piece;
    list->last = piece;
}

static char *joined(Expansion *expansion, const char *before, const Piece *first,
                    const char *after) {
    size_t length = strlen(before) + strlen(after);
    for (const Piece *piece = first; piece; piece = piece->next)
        length += strlen(piece->text);
    char *text = take(expansion, length + 1), *end = stpcpy(text, before);
    for (const Piece *piece = first; piece; piece = piece->next)
        end = stpcpy(end, piece->text);
    stpcpy(end, after);
    return text;
}

/* The definition that this try takes, or NULL. */
static const char *choose(Expansion *expansion, const CMacro *macro) {
    size_t i = 0;
    while (i < expansion->choice_count && expansion->choices[i].macro != macro)
        i++;
    if (i == MAX_CHOICES || macro->count + expansion->tries_undefined == 1)
        return macro->definitions[0];
    if (i == expansion->choice_count) {
        expansion->choices[expansion->choice_count++].macro = macro;
        expansion->choices[i].taken = 0;
    }
    size_t taken = expansion->choices[i].taken;
    return taken < macro->count ? macro->definitions[taken] : NULL;
}

static bool choose_again(Expansion *expansion) {
    for (; expansion->choice_count; expansion->choice_count--) {
        size_t last = expansion->choice_count - 1;
        if (++expansion->choices[last].taken <
            expansion->choices[last].macro->count + expansion->tries_undefined)
            return true;
    }
    return false;
}

/* Returns the macro's body. */
static const char *read_parameters(Expansion *expansion, const char *token, Arguments *arguments) {
    for (const char *previous = ","; !is(token, ")");
         previous = token, token = ctoken_next(token)) {
        if (is(token, DIRECTIVE_END) || arguments->count == MAX_MACRO_ARGS)
            longjmp(expansion->give_up, 1);
        arguments->is_variadic |= is(token, "...");
        if (is(previous, ","))
            arguments->names[arguments->count++] = is(token, "...") ? "__VA_ARGS__" : token;
    }
    return ctoken_next(token);
}

/* Returns what follows the call. */
static Piece *read_values(Expansion *expansion, const Piece *open, Arguments *arguments) {
    int depth = 0, position = 0;
    for (const Piece *piece = open->next; piece; piece = piece->next) {
        depth += is(piece->text, "(") - is(piece->text, ")");
        if (depth < 0)
            return piece->next;
        if (!depth && is(piece->text, ",") &&
            !(arguments->is_variadic && position == arguments->count - 1))
            position++;
        else if (position < arguments->count)
            append(expansion, &arguments->values[position], piece->text, piece->ancestors);
    }
    longjmp(expansion->give_up, 1);
}

static const Pieces *value_of(const Arguments *arguments, const char *token) {
    for (int i = 0; i < arguments->count; i++)
        if (is(arguments->names[i], token))
            return &arguments->values[i];
    return NULL;
}

static Piece *expand(Expansion *expansion, Piece *input);

/* What the body's next token stands for. Moves past it. */
static const Piece *next_operand(Expansion *expansion, const char **token, bool follows_paste,
                                 const Arguments *arguments, const Ancestor *ancestors) {
    const char *text = *token;
    *token = ctoken_next(text);
    const Pieces *value = value_of(arguments, is(text, "#") ? *token : text);
    Pieces operand = {0};
    if (value && is(text, "#")) {
        *token = ctoken_next(*token);
        append(expansion, &operand, joined(expansion, "\"", value->first, "\""), NULL);
    } else if (!value) {
        append(expansion, &operand, text, ancestors);
    } else if (follows_paste || is(*token, "##")) {
        return value->first;
    } else {
        for (const Piece *piece = value->first; piece; piece = piece->next)
            append(expansion, &operand, piece->text, piece->ancestors);
        return expand(expansion, operand.first);
    }
    return operand.first;
}

static Pieces substitute(Expansion *expansion, const char *token, const Arguments *arguments,
                         const Ancestor *ancestors) {
    Pieces result = {0};
    for (bool has_left = false; !is(token, DIRECTIVE_END);) {
        bool pastes = is(token, "##") && !is(ctoken_next(token), DIRECTIVE_END);
        token = pastes ? ctoken_next(token) : token;
        const Piece *operand = next_operand(expansion, &token, pastes, arguments, ancestors);
        bool joins = pastes && has_left && operand && !is(result.last->text, ",");
        has_left = operand || (pastes && has_left);
        if (joins) {
            result.last->text = joined(expansion, result.last->text, NULL, operand->text);
            if (expansion->on_paste)
                expansion->on_paste(result.last->text, expansion->user);
            operand = operand->next;
        }
        for (; operand; operand = operand->next)
            append(expansion, &result, operand->text, operand->ancestors);
    }
    return result;
}

/* Replaces the call that starts the input, if there is one. */
static bool replace(Expansion *expansion, Piece **input) {
    const Piece *name = *input;
    const CMacro *macro = find_macro(expansion->expander, name->text);
    for (const Ancestor *ancestor = name->ancestors; ancestor; ancestor = ancestor->next)
        macro = ancestor->macro == macro ? NULL : macro;
    const char *body = macro ? choose(expansion, macro) : NULL;
    bool takes_arguments = body && is(body, MACRO_PARAMETERS);
    Piece *rest = name->next;
    if (!body || (takes_arguments && !(rest && is(rest->text, "("))))
        return false;
    static const Arguments none;
    Arguments *arguments = takes_arguments ? take(expansion, sizeof *arguments) : NULL;
    if (arguments) {
        body = read_parameters(expansion, ctoken_next(body), arguments);
        rest = read_values(expansion, rest, arguments);
    }
    Ancestor *ancestors = take(expansion, sizeof *ancestors);
    *ancestors = (Ancestor){macro, name->ancestors};
    Pieces result = substitute(expansion, body, arguments ? arguments : &none, ancestors);
    *(result.last ? &result.last->next : &result.first) = rest;
    *input = result.first;
    return true;
}

static Piece *expand(Expansion *expansion, Piece *input) {
    for (Piece **at = &input; *at;)
        if (!replace(expansion, at))
            at = &(*at)->next;
    return input;
}

static void try_once(Expansion *expansion, const char *first, const char *end,
                     ExpansionVisitor *on_result) {
    expansion->pool_used = 0;
    if (setjmp(expansion->give_up))
        return;
    Pieces input = {0};
    for (const char *token = first; token < end; token = ctoken_next(token))
        append(expansion, &input, token, NULL);
    const Piece *result = expand(expansion, input.first);
    if (on_result && result && (*result->text == '"' || *result->text == '<'))
        on_result(joined(expansion, "", result, ""), expansion->user);
}

static void try_all(Expansion *expansion, const char *first, const char *end, int most,
                    ExpansionVisitor *on_result) {
    Expander *expander = expansion->expander;
    if (!expander->pool)
        expander->pool = reading_alloc(expander->reading, POOL_BYTES, 1);
    do
        try_once(expansion, first, end, on_result);
    while (--most && expander->effort < MAX_EFFORT && choose_again(expansion));
}

void expander_header_names(Expander *expander, const char *first, const char *end,
                           ExpansionVisitor *visit, void *user) {
    try_all(&(Expansion){.expander = expander, .tries_undefined = true, .user = user}, first, end,
            MAX_HEADER_TRIES, visit);
}

/* Whether one of the tokens is ##, or a macro that leads to one. */
static bool may_paste(Expander *expander, const char *first, const char *end, int depth) {
    for (const char *token = first; token < end; token = ctoken_next(token)) {
        CMacro *macro = starts_word(*token) ? string_map_find(&expander->macros, token) : NULL;
        if (macro && !macro->is_examined) {
            macro->is_examined = true;
            for (size_t i = 0; i < macro->count && !macro->may_paste; i++)
                macro->may_paste = depth == MAX_CHOICES ||
                                   may_paste(expander, macro->definitions[i],
                                             ctoken_line_end(macro->definitions[i]), depth + 1);
        }
        if (macro ? macro->may_paste : is(token, "##"))
            return true;
    }
    return false;
}

void expander_pasted_words(Expander *expander, CTokens tokens, ExpansionVisitor *visit,
                           void *user) {
    for (const char *token = tokens.first; *token && expander->effort < MAX_EFFORT;) {
        const char *end = ctoken_next(token);
        const CMacro *macro = string_map_find(&expander->macros, token);
        if (ctoken_after_directive(token, "define")) {
            end = ctoken_line_end(token);
        } else if (macro && macro->count) {
            const char *call_end = end;
            while (is(call_end, "("))
                call_end = ctoken_next(ctoken_closer(call_end));
            expander->effort += (size_t)(call_end - token);
            if (may_paste(expander, token, call_end, 0))
                try_all(&(Expansion){.expander = expander, .on_paste = visit, .user = user}, token,
                        call_end, MAX_PASTE_TRIES, NULL);
        }
        token = end;
    }
}
