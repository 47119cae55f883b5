/* The tokens of an expression. */
#ifndef RUNTIME_EXPR_LEX_H
#define RUNTIME_EXPR_LEX_H

#include "runtime/expr/reading.h"

#include <string.h>

enum { MAX_SYMBOL_BYTES = 64 }; /* with its NUL */

/* Text from a space. */
typedef struct {
    const char *text;
    Place place;
    bool exact; /* byte i stands i columns after `place` */
} Snippet;

typedef enum { TOKEN_END, TOKEN_VALUE, TOKEN_WORD, TOKEN_MARK } TokenKind;

typedef struct {
    TokenKind kind;
    const char *start;
    int length;
    Value value;
} Token;

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool starts_word(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}
static inline bool continues_word(char c) { return starts_word(c) || is_digit(c); }
/* Of the C identifier at `text`; 0 if there is none. */
size_t word_length(const char *text);
/* The same with its ".field", if it has one. */
size_t dotted_word_length(const char *text);

static inline bool token_is(const Token *token, const char *text) {
    return *token->start == *text && strncmp(token->start, text, (size_t)token->length) == 0 &&
           !text[token->length];
}

/* "ceil" for "math.ceil", "np.ceil" and "numpy.ceil". */
Token token_without_module(Token word);
Place snippet_place(const Snippet *snippet, const char *at);
/* The first token at or after `at`. A word includes its ".field". */
Token lex_token(Reading *reading, const Snippet *snippet, const char *at);
/* Whether the word is true, false or a type. */
bool lex_literal(const char *word, size_t length, Value *value);
/* The type of that name, else the symbol. */
Value lex_symbol(Reading *reading, Place place, const char *text, size_t length);

#endif
