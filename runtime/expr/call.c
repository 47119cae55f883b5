/* Calls. Those that take a list, and Python's other names, become plain operations. */
#include "runtime/expr/parse.h"

/* A function that joins the items of a list. */
typedef struct {
    const char *name;
    Operation join;
    int64_t start; /* its result for an empty list */
} Reduction;

static const Reduction reductions[] = {{"sum", DO_ADD, 0},
                                       {"prod", DO_MULTIPLY, 1},
                                       {"any", DO_OR, 0},
                                       {"all", DO_AND, 1},
                                       {"len", DO_CONSTANT, 0}};

static const struct {
    const char *name;
    Operation operation;
} other_names[] = {{"pow", DO_POWER},   {"power", DO_POWER}, {"trunc", DO_INT},    {"fabs", DO_ABS},
                   {"minimum", DO_MIN}, {"maximum", DO_MAX}, {"cdiv", DO_CEIL_DIV}};

static const Node *apply(const Parser *parser, Place place, Operation operation, const Node *a,
                         const Node *b) {
    return node_apply(parser->reading, place, operation, a, b, NULL);
}

static const Node *truth_of(const Parser *parser, Place place, const Node *node) {
    return apply(parser, place, DO_NOT, apply(parser, place, DO_NOT, node, NULL), NULL);
}

static const Node *joined(const Parser *parser, Place place, Operation join, List list) {
    const Node *node = list.items[0].node;
    for (int i = 1; i < list.count; i++)
        node = apply(parser, place, join, node, list.items[i].node);
    return node;
}

static const Node *parse_reduction(Parser *parser, const Reduction *reduction, Place place) {
    List list = parse_list_argument(parser);
    if (reduction->join == DO_CONSTANT || !list.count)
        return node_constant(parser->reading, value_int(reduction->start + list.count));
    const Node *node = joined(parser, place, reduction->join, list);
    return reduction->join <= DO_OR ? truth_of(parser, place, node) : node;
}

static _Noreturn void fail_unknown(const Parser *parser, Token word, Place place) {
    Suggestion suggestion = {.typed =
                                 reading_copy(parser->reading, word.start, (size_t)word.length)};
    for (Operation function = FIRST_FUNCTION; function < OPERATION_COUNT; function++)
        suggestion_offer(&suggestion, operation_info[function].spelling);
    for (size_t i = 0; i < COUNT_OF(reductions); i++)
        suggestion_offer(&suggestion, reductions[i].name);
    reading_fail(parser->reading, place, "unknown function '%s'%s", suggestion.typed,
                 reading_hint(parser->reading, &suggestion));
}

/* Our own log2() rounds down, but Python's does not. */
static Operation find_function(const Parser *parser, Token word, Place place) {
    Token name = token_without_module(word);
    if (name.start != word.start && token_is(&name, "log2"))
        return DO_REAL_LOG2;
    for (Operation function = FIRST_FUNCTION; function < OPERATION_COUNT; function++)
        if (token_is(&name, operation_info[function].spelling))
            return function;
    for (size_t i = 0; i < COUNT_OF(other_names); i++)
        if (token_is(&name, other_names[i].name))
            return other_names[i].operation;
    fail_unknown(parser, word, place);
}

static List parse_arguments(Parser *parser) {
    List list = {0};
    do {
        ListItem item = {.place = parser_place(parser)};
        item.node = parse_expression(parser);
        APPEND(parser->reading, ListItem, list.items, list.count, item);
    } while (parser_accept(parser, ",") && !token_is(&parser->token, ")"));
    parser_expect(parser, ")");
    return list;
}

static const Node *parse_function(Parser *parser, Token word, Place place) {
    Operation function = find_function(parser, word, place);
    int arity = operation_info[function].arity;
    bool variadic = function == DO_MIN || function == DO_MAX;
    bool takes_list = variadic && is_list_argument(parser);
    List list = takes_list ? parse_list_argument(parser) : parse_arguments(parser);
    if (function == DO_LOG && list.count == 2)
        return apply(parser, place, DO_DIVIDE,
                     apply(parser, place, DO_LOG, list.items[0].node, NULL),
                     apply(parser, place, DO_LOG, list.items[1].node, NULL));
    if (takes_list && !list.count)
        reading_fail(parser->reading, place, "%.*s() of an empty list", word.length, word.start);
    if (!takes_list && (variadic ? list.count < 2 : list.count != arity))
        reading_fail(parser->reading, place, "%.*s() takes %s%s, not %d", word.length, word.start,
                     arity == 1 ? "1 argument" : "2 arguments", variadic ? " or more" : "",
                     list.count);
    return arity == 1 ? apply(parser, place, function, list.items[0].node, NULL)
                      : joined(parser, place, function, list);
}

const Node *parse_call(Parser *parser, Token word, Place place) {
    Token name = token_without_module(word);
    for (size_t i = 0; i < COUNT_OF(reductions); i++)
        if (token_is(&name, reductions[i].name))
            return parse_reduction(parser, &reductions[i], place);
    if (!token_is(&word, "bool"))
        return parse_function(parser, word, place);
    const Node *node = parse_expression(parser);
    parser_expect(parser, ")");
    return truth_of(parser, place, node);
}
