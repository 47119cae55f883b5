/* Lists: displays, range(), comprehensions, `+` and `*`. A list exists only while it is parsed, so
 * its length must be known then. A comprehension's text is parsed again for each item. */
#include "runtime/expr/parse.h"

#include <stdlib.h>

/* The functions that give a list. */
typedef enum {
    MAKE_RANGE,
    MAKE_ARANGE,
    MAKE_LIST,
    MAKE_TUPLE,
    MAKE_SET,
    MAKE_SORTED,
    MAKE_REVERSED,
    MAKER_COUNT
} Maker;

static Maker maker_of(Token word) {
    static const char *const names[MAKER_COUNT] = {"range", "arange", "list",    "tuple",
                                                   "set",   "sorted", "reversed"};
    Maker maker = MAKE_RANGE;
    word = token_without_module(word);
    while (maker < MAKER_COUNT && !token_is(&word, names[maker]))
        maker++;
    return maker;
}

static Value constant_of(const Parser *parser, const Node *node) {
    Value value;
    if (uses_anything(node->uses))
        reading_fail(parser->reading, parser->snippet.place,
                     "a list's length and order must be constant");
    int error = node_eval(node, NULL, &value);
    if (error)
        reading_escape(parser->reading, error);
    return value;
}

static int64_t integer_of(const Parser *parser, Place place, const char *subject,
                          const Node *node) {
    Value value = constant_of(parser, node);
    if (value.kind != VALUE_INT)
        reading_escape(parser->reading, fail_kind(place, subject, KIND_INT, 1U << value.kind));
    return value.integer;
}

static void append(const Parser *parser, List *list, Place place, const Node *node) {
    if (list->count == MAX_LIST_ITEMS)
        reading_fail(parser->reading, parser->snippet.place,
                     "the list is over the limit of %d items", MAX_LIST_ITEMS);
    APPEND(parser->reading, ListItem, list->items, list->count, ((ListItem){node, place}));
}

bool parse_range(Parser *parser, Range *range) {
    if (maker_of(parser->token) > MAKE_ARANGE)
        return false;
    parser_advance(parser);
    const Node *zero = node_constant(parser->reading, value_int(0)), *given[3] = {0};
    Place place = parser_place(parser);
    int count = 0;
    parser_expect(parser, "(");
    do
        given[count++] = parse_expression(parser);
    while (count < 3 && parser_accept(parser, ","));
    parser_expect(parser, ")");
    *range = (Range){count == 1 ? zero : given[0], given[count > 1],
                     count == 3 ? integer_of(parser, place, "range", given[2]) : 1, place};
    if (range->step == 0)
        reading_fail(parser->reading, place, "the step of a range cannot be 0");
    return true;
}

static void append_range(const Parser *parser, Range range, List *list) {
    int64_t at = integer_of(parser, range.place, "range", range.start);
    int64_t stop = integer_of(parser, range.place, "range", range.stop);
    while (range.step > 0 ? at < stop : at > stop) {
        append(parser, list, range.place, node_constant(parser->reading, value_int(at)));
        if (__builtin_add_overflow(at, range.step, &at))
            break;
    }
}

static bool is_one_of(const Token *token, const char *marks) {
    return token->kind == TOKEN_MARK && strchr(marks, *token->start);
}

/* Moves to the next `stop`, or the bracket that closes the present level. */
static void skip_to(Parser *parser, const char *stop) {
    for (int depth = 0; parser->token.kind != TOKEN_END; parser_advance(parser)) {
        bool closes = is_one_of(&parser->token, ")]}");
        if (depth == 0 && (closes || token_is(&parser->token, stop)))
            return;
        depth += is_one_of(&parser->token, "([{") - closes;
    }
}

static bool comes_at_this_level(Parser ahead, const char *word) {
    if (!strstr(ahead.token.start, word))
        return false;
    skip_to(&ahead, word);
    return token_is(&ahead.token, word);
}

/* What a comprehension repeats, and where that goes. */
typedef struct {
    const char *element, *closer;
    List *list;
} Comprehension;

static void parse_clauses(Parser *parser, const Comprehension *comprehension);

static void parse_loop(Parser *parser, const Comprehension *comprehension) {
    if (parser->token.kind != TOKEN_WORD)
        reading_fail(parser->reading, parser_place(parser), "expected a name after 'for'");
    Scope variable = {
        .name = reading_copy(parser->reading, parser->token.start, (size_t)parser->token.length),
        .outer = parser->scope};
    parser_advance(parser);
    parser_expect(parser, "in");
    List items = parse_list(parser);
    Parser rest = *parser;
    rest.scope = &variable;
    parser_nest(&rest);
    for (int i = 0; i < items.count; i++) {
        Parser pass = rest;
        variable.node = items.items[i].node;
        parse_clauses(&pass, comprehension);
    }
}

/* Runs the `for` and `if` clauses that come next, appending the element for each pass. */
static void parse_clauses(Parser *parser, const Comprehension *comprehension) {
    while (parser_accept(parser, "if"))
        if (value_equal(constant_of(parser, parse_disjunction(parser)), value_int(0)))
            return;
    if (parser_accept(parser, "for")) {
        parse_loop(parser, comprehension);
        return;
    }
    parser_expect(parser, comprehension->closer);
    parser_seek(parser, comprehension->element);
    Place place = parser_place(parser);
    append(parser, comprehension->list, place, parse_expression(parser));
    parser_expect(parser, "for");
}

/* What follows an opening bracket: items or a comprehension, then the closer. */
static List parse_display(Parser *parser, const char *closer) {
    List list = {0};
    if (comes_at_this_level(*parser, "for")) {
        Comprehension comprehension = {parser->token.start, closer, &list};
        skip_to(parser, "for");
        parse_clauses(parser, &comprehension);
        skip_to(parser, closer);
    }
    while (!token_is(&parser->token, closer)) {
        Place place = parser_place(parser);
        append(parser, &list, place, parse_expression(parser));
        if (!parser_accept(parser, ","))
            break;
    }
    parser_expect(parser, closer);
    return list;
}

static const char *skip_space(const char *text) { return text + strspn(text, " \t\n"); }

/* Whether the parenthesis at `text` holds a comma of its own. */
static bool opens_tuple(const char *text) {
    for (int depth = 0; *text; text++) {
        depth += (strchr("([{", *text) != NULL) - (strchr(")]}", *text) != NULL);
        if (depth == 0 || (depth == 1 && *text == ','))
            return depth;
    }
    return false;
}

bool is_list_text(const char *text) {
    text = skip_space(text);
    Token word = {.start = text, .length = (int)dotted_word_length(text)};
    bool called = word.length && *skip_space(text + word.length) == '(';
    return *text == '[' || *text == '{' || (*text == '(' && opens_tuple(text)) ||
           (called && maker_of(word) < MAKER_COUNT);
}

/* In max([a, b][i], c), the list is not the argument. */
static bool is_only_argument(Parser ahead) {
    return is_list_text(ahead.token.start) && !comes_at_this_level(ahead, ",");
}

bool is_list_argument(const Parser *parser) {
    return is_only_argument(*parser) || comes_at_this_level(*parser, "for");
}

List parse_list_argument(Parser *parser) {
    if (comes_at_this_level(*parser, "for"))
        return parse_display(parser, ")");
    List list = parse_list(parser);
    parser_expect(parser, ")");
    return list;
}

static int by_value(const void *left, const void *right) {
    Value a = ((const ListItem *)left)->node->constant,
          b = ((const ListItem *)right)->node->constant;
    long double x = a.kind == VALUE_INT ? (long double)a.integer : a.real;
    long double y = b.kind == VALUE_INT ? (long double)b.integer : b.real;
    return (x > y) - (x < y);
}

static void sort(const Parser *parser, List list) {
    for (ListItem *item = list.items; item < list.items + list.count; item++) {
        item->node = node_constant(parser->reading, constant_of(parser, item->node));
        if (!(item->node->kinds & KIND_NUMBER))
            reading_escape(parser->reading,
                           fail_kind(item->place, "sorted", KIND_NUMBER, item->node->kinds));
    }
    qsort(list.items, (size_t)list.count, sizeof *list.items, by_value);
}

/* Keeps the first of items that are written alike. */
static List distinct(const Parser *parser, List list) {
    StringMap seen = {0};
    List kept = {0};
    for (const ListItem *item = list.items; item < list.items + list.count; item++) {
        const char *key =
            reading_format(parser->reading, "%llx", (unsigned long long)item->node->hash);
        string_map_slot(parser->reading, &seen, key, strlen(key));
        if (seen.count > (size_t)kept.count)
            append(parser, &kept, item->place, item->node);
    }
    return kept;
}

static List parse_made(Parser *parser, Maker maker) {
    parser_advance(parser);
    parser_expect(parser, "(");
    List list = parse_list_argument(parser);
    if (!list.count)
        return list;
    if (maker == MAKE_SORTED)
        sort(parser, list);
    for (int i = 0; maker == MAKE_REVERSED && i < list.count / 2; i++) {
        ListItem first = list.items[i];
        list.items[i] = list.items[list.count - 1 - i];
        list.items[list.count - 1 - i] = first;
    }
    return maker == MAKE_SET ? distinct(parser, list) : list;
}

List parse_list_atom(Parser *parser) {
    List list = {0};
    Range range;
    parser_nest(parser);
    if (parse_range(parser, &range)) {
        append_range(parser, range, &list);
    } else if (maker_of(parser->token) < MAKER_COUNT) {
        list = parse_made(parser, maker_of(parser->token));
    } else if (parser_accept(parser, "(")) {
        list = parse_display(parser, ")");
    } else if (parser_accept(parser, "{")) {
        list = parse_display(parser, "}");
        list = list.count ? distinct(parser, list) : list;
    } else {
        parser_expect(parser, "[");
        list = parse_display(parser, "]");
    }
    parser->nesting--;
    return list;
}

List parse_list(Parser *parser) {
    List list = {0};
    do {
        List part = parse_list_atom(parser);
        Place place = parser_place(parser);
        int64_t times =
            parser_accept(parser, "*") ? integer_of(parser, place, "*", parse_unary(parser)) : 1;
        for (; part.count && times > 0; times--)
            for (int i = 0; i < part.count; i++)
                append(parser, &list, part.items[i].place, part.items[i].node);
    } while (parser_accept(parser, "+"));
    return list;
}

void values_parse(Reading *reading, Snippet snippet, Values *values) {
    Parser parser = {.reading = reading, .snippet = snippet, .mode = PARSE_VALUES};
    parser_seek(&parser, snippet.text);
    Token first = parser.token;
    List list = {0};
    if (is_list_text(snippet.text)) {
        list = parse_list(&parser);
    } else if (first.kind == TOKEN_WORD && !*skip_space(first.start + first.length)) {
        /* On its own, even a keyword is a symbol. */
        Value symbol = lex_symbol(reading, snippet.place, first.start, (size_t)first.length);
        append(&parser, &list, snippet.place, node_constant(reading, symbol));
        parser_advance(&parser);
    } else {
        append(&parser, &list, snippet.place, parse_expression(&parser));
    }
    if (values->count + list.count > MAX_LIST_ITEMS)
        reading_fail(reading, snippet.place, "the list is over the limit of %d items",
                     MAX_LIST_ITEMS);
    for (int i = 0; i < list.count; i++)
        APPEND(reading, Value, values->items, values->count,
               constant_of(&parser, list.items[i].node));
    parser_expect(&parser, "");
}
