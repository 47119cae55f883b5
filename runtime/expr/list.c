/* Lists of constants: displays, range(), comprehensions and `+`. A comprehension's text is parsed
 * again for each item, with its variables as constants. */
#include "runtime/expr/parse.h"

static void parse_list(Parser *parser, Values *values);

static Value constant_of(const Parser *parser, const Node *node) {
    Value value;
    int error = node_eval(node, NULL, &value);
    if (error)
        reading_escape(parser->reading, error);
    return value;
}

static void append(const Parser *parser, Values *values, Value value) {
    if (values->count == MAX_LIST_ITEMS)
        reading_fail(parser->reading, parser->snippet.place,
                     "the list is over the limit of %d items", MAX_LIST_ITEMS);
    APPEND(parser->reading, Value, values->items, values->count, value);
}

static void parse_range(Parser *parser, Values *values) {
    Place place = parser_place(parser);
    int64_t numbers[3] = {0, 0, 1};
    int count = 0;
    parser_expect(parser, "(");
    do {
        Value value = constant_of(parser, parse_expression(parser));
        if (value.kind != VALUE_INT)
            reading_escape(parser->reading, fail_kind(place, "range", KIND_INT, 1U << value.kind));
        numbers[count++] = value.integer;
    } while (count < 3 && parser_accept(parser, ","));
    parser_expect(parser, ")");
    int64_t at = count == 1 ? 0 : numbers[0], stop = numbers[count > 1], step = numbers[2];
    if (step == 0)
        reading_fail(parser->reading, place, "the step of a range cannot be 0");
    while (step > 0 ? at < stop : at > stop) {
        append(parser, values, value_int(at));
        if (__builtin_add_overflow(at, step, &at))
            break;
    }
}

/* Moves to the next `stop`, or the bracket that closes the present level. */
static void skip_to(Parser *parser, const char *stop) {
    for (int depth = 0; parser->token.kind != TOKEN_END; parser_advance(parser)) {
        const Token *token = &parser->token;
        bool closes = token_is(token, ")") || token_is(token, "]");
        if (depth == 0 && (closes || token_is(token, stop)))
            return;
        depth += (token_is(token, "(") || token_is(token, "[")) - closes;
    }
}

static void parse_clauses(Parser *parser, const char *element, Values *values);

static void parse_loop(Parser *parser, const char *element, Values *values) {
    if (parser->token.kind != TOKEN_WORD)
        reading_fail(parser->reading, parser_place(parser), "expected a name after 'for'");
    Scope variable = {
        .name = reading_copy(parser->reading, parser->token.start, (size_t)parser->token.length),
        .outer = parser->scope};
    parser_advance(parser);
    parser_expect(parser, "in");
    Values items = {0};
    parse_list(parser, &items);
    Parser rest = *parser;
    rest.scope = &variable;
    parser_nest(&rest);
    for (int i = 0; i < items.count; i++) {
        Parser pass = rest;
        variable.node = node_constant(parser->reading, items.items[i]);
        parse_clauses(&pass, element, values);
    }
}

/* Runs the `for` and `if` clauses that come next, appending the element for each pass. */
static void parse_clauses(Parser *parser, const char *element, Values *values) {
    while (parser_accept(parser, "if"))
        if (value_equal(constant_of(parser, parse_disjunction(parser)), value_int(0)))
            return;
    if (parser_accept(parser, "for")) {
        parse_loop(parser, element, values);
        return;
    }
    parser_expect(parser, "]");
    parser_seek(parser, element);
    append(parser, values, constant_of(parser, parse_expression(parser)));
    parser_expect(parser, "for");
}

static void parse_items(Parser *parser, const char *closer, Values *values) {
    while (!token_is(&parser->token, closer)) {
        append(parser, values, constant_of(parser, parse_expression(parser)));
        if (!parser_accept(parser, ","))
            break;
    }
    parser_expect(parser, closer);
}

static void parse_brackets(Parser *parser, Values *values) {
    const char *first = parser->token.start;
    skip_to(parser, "for");
    if (token_is(&parser->token, "for")) {
        parse_clauses(parser, first, values);
        skip_to(parser, "]");
        parser_expect(parser, "]");
    } else {
        parser_seek(parser, first);
        parse_items(parser, "]", values);
    }
}

static void parse_list(Parser *parser, Values *values) {
    parser_nest(parser);
    do {
        if (parser_accept(parser, "range")) {
            parse_range(parser, values);
        } else if (parser_accept(parser, "list")) {
            parser_expect(parser, "(");
            parse_list(parser, values);
            parser_expect(parser, ")");
        } else if (parser_accept(parser, "(")) {
            parse_items(parser, ")", values);
        } else {
            parser_expect(parser, "[");
            parse_brackets(parser, values);
        }
    } while (parser_accept(parser, "+"));
    parser->nesting--;
}

static const char *skip_space(const char *text) { return text + strspn(text, " \t\n"); }

bool is_list_text(const char *text) {
    text = skip_space(text);
    Token word = {.start = text, .length = (int)word_length(text)};
    bool called = *skip_space(text + word.length) == '(';
    return *text == '[' || (called && (token_is(&word, "range") || token_is(&word, "list")));
}

void values_parse(Reading *reading, Snippet snippet, Values *values) {
    Parser parser = {.reading = reading, .snippet = snippet, .mode = PARSE_VALUES};
    parser_seek(&parser, snippet.text);
    Token first = parser.token;
    if (is_list_text(snippet.text)) {
        parse_list(&parser, values);
    } else if (first.kind == TOKEN_WORD && !*skip_space(first.start + first.length)) {
        /* On its own, even a keyword is a symbol. */
        append(&parser, values,
               lex_symbol(reading, snippet.place, first.start, (size_t)first.length));
        return;
    } else {
        append(&parser, values, constant_of(&parser, parse_expression(&parser)));
    }
    parser_expect(&parser, "");
}
