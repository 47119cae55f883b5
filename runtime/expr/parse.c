/* Recursive descent, with Python's precedence. */
#include "runtime/expr/parse.h"

#include "base/types.h"

#include <stddef.h>

typedef struct {
    const char *name;
    Operation operation;
    int offset;
} Field;

#define GPU_FIELD(field)                                                                           \
    { "gpu." #field, DO_GPU, offsetof(Gpu, field) }
#define BATCH_FIELD(field)                                                                         \
    { "batch." #field, DO_BATCH, offsetof(Batch, field) }
static const Field fields[] = {
    GPU_FIELD(cc),
    GPU_FIELD(sms),
    GPU_FIELD(shared_per_block),
    GPU_FIELD(shared_per_sm),
    GPU_FIELD(threads_per_sm),
    GPU_FIELD(blocks_per_sm),
    GPU_FIELD(l2_bytes),
    {"gpu.occupancy", DO_BATCH, offsetof(Batch, occupancy)},
    BATCH_FIELD(first),
    BATCH_FIELD(count),
    BATCH_FIELD(start),
    BATCH_FIELD(total),
    BATCH_FIELD(longest),
};

static const char *const keywords[] = {"and", "or", "not", "if", "else", "in", "for"};

static bool is_keyword(const Token *token) {
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (token_is(token, keywords[i]))
            return true;
    return false;
}

bool is_reserved_word(const char *word) {
    Token token = {.start = word, .length = (int)strlen(word)};
    return is_keyword(&token) || lex_literal(word, strlen(word), &token.value);
}

const Scope *scope_find(const Scope *scope, const char *name, size_t length) {
    for (; scope; scope = scope->outer)
        if (*scope->name == *name && !strncmp(scope->name, name, length) && !scope->name[length])
            break;
    return scope;
}

void parser_seek(Parser *parser, const char *at) {
    parser->token = lex_token(parser->reading, &parser->snippet, at);
}

void parser_advance(Parser *parser) {
    parser_seek(parser, parser->token.start + parser->token.length);
}

Place parser_place(const Parser *parser) {
    return snippet_place(&parser->snippet, parser->token.start);
}

bool parser_accept(Parser *parser, const char *text) {
    if (!token_is(&parser->token, text))
        return false;
    parser_advance(parser);
    return true;
}

static _Noreturn void fail_expected(const Parser *parser, const char *wanted) {
    const Token *token = &parser->token;
    if (token->kind == TOKEN_END)
        reading_fail(parser->reading, parser_place(parser), "expected %s, but the expression ends",
                     wanted);
    bool in_number = *token->start == ',' && is_digit(token->start[1]);
    reading_fail(parser->reading, parser_place(parser), "expected %s, not '%.*s'%s", wanted,
                 token->length, token->start,
                 in_number ? "; numbers take a decimal point, and lists take brackets" : "");
}

void parser_expect(Parser *parser, const char *text) {
    if (!parser_accept(parser, text))
        fail_expected(parser, *text ? reading_format(parser->reading, "'%s'", text)
                                    : "an operator or the end");
}

void parser_nest(Parser *parser) {
    if (++parser->nesting > MAX_EXPR_NESTING)
        reading_fail(parser->reading, parser_place(parser),
                     "the expression nests deeper than the limit of %d", MAX_EXPR_NESTING);
}

static const Node *parse_nested(Parser *parser, const Node *(*parse)(Parser *)) {
    parser_nest(parser);
    const Node *node = parse(parser);
    parser->nesting--;
    return node;
}

static const Node *apply(Parser *parser, Place place, Operation operation, const Node *a,
                         const Node *b) {
    return node_apply(parser->reading, place, operation, a, b, NULL);
}

static bool has_value(const Node *node, const char *symbol) {
    if (!node || node->kinds != KIND_SYMBOL || node->operation > DO_PARAM ||
        node->operation == DO_CONSTANT)
        return false;
    for (int i = 0; i < node->variable.value_count; i++)
        if (strcmp(node->variable.values[i].symbol, symbol) == 0)
            return true;
    return false;
}

static const char *unknown_name_hint(const Parser *parser, const char *name) {
    Suggestion suggestion = {.typed = name};
    for (const Scope *scope = parser->scope; scope; scope = scope->outer) {
        if (has_value(scope->node, name))
            return reading_format(parser->reading, "; a symbol needs quotes: '%s'", name);
        suggestion_offer(&suggestion, scope->name);
    }
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (strcmp(strchr(fields[i].name, '.') + 1, name) == 0 && !suggestion.best)
            suggestion.best = fields[i].name;
        suggestion_offer(&suggestion, fields[i].name);
    }
    for (int type = 0; type < TYPE_COUNT; type++) {
        if (strcmp(type_info[type].c_name, name) == 0)
            return reading_hint(parser->reading, &(Suggestion){.best = type_info[type].name});
        suggestion_offer(&suggestion, type_info[type].name);
    }
    return reading_hint(parser->reading, &suggestion);
}

static const Node *resolve_name(Parser *parser, const Token *word, Place place) {
    Reading *reading = parser->reading;
    size_t length = (size_t)word->length;
    reading_spend(reading, MAX_AXES + MAX_PARAMS + MAX_LETS);
    const Scope *found = scope_find(parser->scope, word->start, length);
    if (found && found->node)
        return found->node;
    if (found)
        reading_fail(reading, place, "'%s' is %s, which this expression cannot use", found->name,
                     found->noun);
    if (parser->mode == PARSE_VALUES)
        return node_constant(reading, lex_symbol(reading, place, word->start, length));
    if (token_is(word, "bool")) /* not a literal, since it is also a function and a symbol */
        return node_constant(reading, (Value){.kind = VALUE_TYPE, .integer = SEGOPS_BOOL});
    for (const Field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (token_is(word, field->name))
            return node_variable(reading, field->operation, field->offset, field->name, NULL, 0);
    const char *name = reading_copy(reading, word->start, length);
    int error = FAIL_AT(place, "unknown name '%s'%s", name, unknown_name_hint(parser, name));
    reading_escape(reading, parser->mode == PARSE_FILTER ? SEGOPS_ERR_NOT_FOUND : error);
}

/* [a, b, c][i] is a chain of conditions. */
static const Node *parse_indexing(Parser *parser) {
    Reading *reading = parser->reading;
    List list = parse_list_atom(parser);
    Place place = parser_place(parser);
    if (!parser_accept(parser, "["))
        reading_fail(reading, place, "a list needs an index, or a function such as sum(), here");
    const Node *count = node_constant(reading, value_int(list.count));
    const Node *index = apply(parser, place, DO_INDEX, parse_expression(parser), count);
    parser_expect(parser, "]");
    const Node *node = list.count ? list.items[0].node : index;
    for (int i = list.count > 1; i < list.count; i++) {
        const Node *is_this =
            apply(parser, place, DO_EQUAL, index, node_constant(reading, value_int(i)));
        node = node_apply(reading, place, DO_IF, is_this, list.items[i].node, node);
    }
    return node;
}

static const Node *parse_atom(Parser *parser) {
    Token token = parser->token;
    Place place = parser_place(parser);
    if (*token.start != '{' && is_list_text(token.start))
        return parse_indexing(parser);
    if (parser_accept(parser, "(")) {
        const Node *node = parse_expression(parser);
        parser_expect(parser, ")");
        return node;
    }
    if (token.kind != TOKEN_VALUE && (token.kind != TOKEN_WORD || is_keyword(&token)))
        fail_expected(parser, "a value");
    parser_advance(parser);
    if (token.kind == TOKEN_VALUE)
        return node_constant(parser->reading, token.value);
    if (parser_accept(parser, "("))
        return parse_call(parser, token, place);
    return resolve_name(parser, &token, place);
}

const Node *parse_unary(Parser *parser) {
    Place place = parser_place(parser);
    if (parser_accept(parser, "-"))
        return apply(parser, place, DO_NEGATE, parse_nested(parser, parse_unary), NULL);
    if (parser_accept(parser, "~"))
        return apply(parser, place, DO_INVERT, parse_nested(parser, parse_unary), NULL);
    if (parser_accept(parser, "+"))
        return apply(parser, place, DO_MULTIPLY, parse_nested(parser, parse_unary),
                     node_constant(parser->reading, value_int(1)));
    const Node *base = parse_atom(parser);
    place = parser_place(parser);
    if (parser_accept(parser, "**"))
        return apply(parser, place, DO_POWER, base, parse_nested(parser, parse_unary));
    return base;
}

/* The infix operator that comes next, or DO_CONSTANT. */
static Operation next_operator(const Parser *parser) {
    if (parser->token.kind == TOKEN_MARK)
        for (Operation operation = DO_ADD; operation < FIRST_FUNCTION; operation++)
            if (token_is(&parser->token, operation_info[operation].spelling))
                return operation;
    return DO_CONSTANT;
}

static const Node *parse_arithmetic(Parser *parser, int weakest) {
    static const int binding[OPERATION_COUNT] = {
        [DO_BIT_OR] = 1, [DO_BIT_AND] = 2,  [DO_SHIFT_LEFT] = 3, [DO_SHIFT_RIGHT] = 3,
        [DO_ADD] = 4,    [DO_SUBTRACT] = 4, [DO_MULTIPLY] = 5,   [DO_FLOOR_DIVIDE] = 5,
        [DO_DIVIDE] = 5, [DO_MODULO] = 5};
    const Node *node = parse_unary(parser);
    for (Operation operation; binding[operation = next_operator(parser)] >= weakest;) {
        Place place = parser_place(parser);
        parser_advance(parser);
        node =
            apply(parser, place, operation, node, parse_arithmetic(parser, binding[operation] + 1));
    }
    return node;
}

/* A misspelt symbol would make a comparison false for ever. */
static void check_symbol(const Parser *parser, Place place, const Node *named, const Node *symbol) {
    bool is_choice = named->operation == DO_AXIS || named->operation == DO_PARAM;
    if (!is_choice || symbol->operation != DO_CONSTANT || named->kinds != KIND_SYMBOL ||
        symbol->kinds != KIND_SYMBOL || parser->mode == PARSE_FILTER)
        return;
    reading_spend(parser->reading, (size_t)named->variable.value_count);
    if (has_value(named, symbol->constant.symbol))
        return;
    Suggestion suggestion = {.typed = symbol->constant.symbol};
    for (int i = 0; i < named->variable.value_count; i++)
        suggestion_offer(&suggestion, named->variable.values[i].symbol);
    reading_fail(parser->reading, place, "'%s' is not a value of %s%s", suggestion.typed,
                 named->variable.name, reading_hint(parser->reading, &suggestion));
}

static const Node *compare(Parser *parser, Place place, Operation operation, const Node *a,
                           const Node *b) {
    check_symbol(parser, place, a, b);
    check_symbol(parser, place, b, a);
    return apply(parser, place, operation, a, b);
}

/* A range may be too long to list. */
static const Node *in_range(Parser *parser, const Node *member, Range range) {
    Place place = range.place;
    bool rises = range.step > 0;
    const Node *step = node_constant(parser->reading, value_int(range.step));
    const Node *within =
        apply(parser, place, DO_AND,
              apply(parser, place, rises ? DO_LESS_EQUAL : DO_GREATER_EQUAL, range.start, member),
              apply(parser, place, rises ? DO_LESS : DO_GREATER, member, range.stop));
    const Node *rest = apply(parser, place, DO_MODULO,
                             apply(parser, place, DO_SUBTRACT, member, range.start), step);
    return apply(parser, place, DO_AND, within, apply(parser, place, DO_NOT, rest, NULL));
}

static const Node *parse_membership(Parser *parser, const Node *member) {
    Range range;
    if (parse_range(parser, &range))
        return in_range(parser, member, range);
    List list = parse_list(parser);
    const Node *found = node_constant(parser->reading, value_int(0));
    for (int i = 0; i < list.count; i++) {
        ListItem item = list.items[i];
        found = apply(parser, item.place, DO_OR, found,
                      compare(parser, item.place, DO_EQUAL, member, item.node));
    }
    return found;
}

static const Node *parse_comparison(Parser *parser) {
    const Node *left = parse_arithmetic(parser, 1), *chain = NULL;
    for (bool more = true; more;) {
        Place place = parser_place(parser);
        Operation operation = next_operator(parser);
        const Node *link;
        bool is_word = token_is(&parser->token, "is");
        more = operation >= DO_EQUAL || is_word;
        if (more) {
            parser_advance(parser);
            if (is_word)
                operation = parser_accept(parser, "not") ? DO_NOT_EQUAL : DO_EQUAL;
            const Node *right = parse_arithmetic(parser, 1);
            link = compare(parser, place, operation, left, right);
            left = right;
        } else if (parser_accept(parser, "in")) {
            link = parse_membership(parser, left);
        } else if (parser_accept(parser, "not")) {
            parser_expect(parser, "in");
            link = apply(parser, place, DO_NOT, parse_membership(parser, left), NULL);
        } else {
            break;
        }
        chain = chain ? apply(parser, place, DO_AND, chain, link) : link;
    }
    return chain ? chain : left;
}

static const Node *parse_negation(Parser *parser) {
    Place place = parser_place(parser);
    if (parser_accept(parser, "not"))
        return apply(parser, place, DO_NOT, parse_nested(parser, parse_negation), NULL);
    return parse_comparison(parser);
}

static const Node *parse_joined(Parser *parser, Operation join, const Node *(*parse)(Parser *)) {
    const Node *node = parse(parser);
    for (;;) {
        Place place = parser_place(parser);
        if (!parser_accept(parser, operation_info[join].spelling))
            return node;
        node = apply(parser, place, join, node, parse(parser));
    }
}

static const Node *parse_conjunction(Parser *parser) {
    return parse_joined(parser, DO_AND, parse_negation);
}

const Node *parse_disjunction(Parser *parser) {
    return parse_joined(parser, DO_OR, parse_conjunction);
}

static const Node *parse_conditional(Parser *parser) {
    const Node *chosen = parse_disjunction(parser);
    Place place = parser_place(parser);
    if (!parser_accept(parser, "if"))
        return chosen;
    const Node *condition = parse_disjunction(parser);
    parser_expect(parser, "else");
    return node_apply(parser->reading, place, DO_IF, condition, chosen, parse_expression(parser));
}

const Node *parse_expression(Parser *parser) { return parse_nested(parser, parse_conditional); }

const Expr *expr_of_node(Reading *reading, const Node *root, const char *text, Place place) {
    Expr *expr = NEW(reading, Expr);
    *expr = (Expr){root, text, place, root->uses, root->hash};
    return expr;
}

const Expr *expr_parse(Reading *reading, const Scope *scope, Snippet snippet, ParseMode mode) {
    Parser parser = {.reading = reading, .scope = scope, .snippet = snippet, .mode = mode};
    parser_seek(&parser, snippet.text);
    const Node *root = parse_expression(&parser);
    parser_expect(&parser, "");
    if (root->operation != DO_CONSTANT && !uses_anything(root->uses)) {
        Value value; /* it did not fold, so this reports why */
        int error = node_eval(root, NULL, &value);
        if (error)
            reading_escape(reading, error);
        root = node_constant(reading, value);
    }
    return expr_of_node(reading, root, snippet.text, snippet.place);
}
