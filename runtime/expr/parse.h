/* From text to expressions and lists of values. */
#ifndef RUNTIME_EXPR_PARSE_H
#define RUNTIME_EXPR_PARSE_H

#include "runtime/expr/lex.h"
#include "runtime/expr/node.h"

enum { MAX_EXPR_NESTING = 64, MAX_LIST_ITEMS = 1 << 16 };

/* A name, linked to those declared before it. */
typedef struct scope {
    const char *name;
    const char *noun; /* "an axis" */
    const Node *node; /* NULL where expressions cannot use it */
    const struct scope *outer;
} Scope;

const Scope *scope_find(const Scope *scope, const char *name, size_t length);
/* Whether the word has a meaning of its own in expressions. */
bool is_reserved_word(const char *word);

typedef enum {
    PARSE_SPACE,
    PARSE_VALUES, /* a word that is no name is a symbol */
    PARSE_FILTER  /* one is SEGOPS_ERR_NOT_FOUND, and any symbol may be compared */
} ParseMode;

const Expr *expr_parse(Reading *reading, const Scope *scope, Snippet snippet, ParseMode mode);
const Expr *expr_of_node(Reading *reading, const Node *root, const char *text, Place place);

typedef struct {
    Value *items;
    int count;
} Values;

/* Whether the text is a list, such as "[1, 2]" or "range(4)", rather than one value. */
bool is_list_text(const char *text);
/* Appends a list of constants, or a single one. */
void values_parse(Reading *reading, Snippet snippet, Values *values);

/* The rest is for the grammar of lists and calls. */

typedef struct {
    Reading *reading;
    const Scope *scope;
    Snippet snippet;
    ParseMode mode;
    Token token; /* the next one */
    int nesting;
} Parser;

void parser_seek(Parser *parser, const char *at);
void parser_advance(Parser *parser);
Place parser_place(const Parser *parser);
bool parser_accept(Parser *parser, const char *text);
/* "" stands for the end. */
void parser_expect(Parser *parser, const char *text);
/* Counts a level of nesting; the caller takes it off again. */
void parser_nest(Parser *parser);
const Node *parse_expression(Parser *parser);
/* Stops before an `if`. */
const Node *parse_disjunction(Parser *parser);
const Node *parse_unary(Parser *parser);
/* What follows the function's name and its "(". */
const Node *parse_call(Parser *parser, Token word, Place place);

typedef struct {
    const Node *node;
    Place place;
} ListItem;

typedef struct {
    ListItem *items;
    int count;
} List;

typedef struct {
    const Node *start, *stop;
    int64_t step;
    Place place;
} Range;

/* Returns false, and takes nothing, unless a range() comes next. */
bool parse_range(Parser *parser, Range *range);
List parse_list(Parser *parser);
/* One list, without a `+` or `*` after it. */
List parse_list_atom(Parser *parser);
/* Whether a call's "(" is followed by one list, or by a comprehension without brackets. */
bool is_list_argument(const Parser *parser);
/* Takes that, and the ")". */
List parse_list_argument(Parser *parser);

#endif
