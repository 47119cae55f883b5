/* Runs of C++ tokens. */
#ifndef TUNER_INIT_TOKENS_H
#define TUNER_INIT_TOKENS_H

#include "runtime/space/document.h"

typedef struct {
    const char *const *items;
    int count;
} Tokens;

/* "" outside the range. */
static inline const char *token_at(Tokens tokens, int i) {
    return i >= 0 && i < tokens.count ? tokens.items[i] : "";
}
static inline bool token_is_any(Tokens tokens, int i, const char *const *words) {
    return word_position(words, token_at(tokens, i)) >= 0;
}

Tokens tokens_of(Reading *reading, const char *text);
/* As much of [from, to) as there is. */
Tokens tokens_slice(Tokens tokens, int from, int to);
/* Whether the tokens of `phrase`, which spaces divide, start at `i`. */
bool tokens_match(Tokens tokens, int i, const char *phrase);
/* The position of the first such run, or -1. */
int tokens_find(Tokens tokens, const char *phrase);
/* The position of the bracket that closes the one at `open`, or the end. */
int tokens_closer(Tokens tokens, int open);
/* What stands between those two. */
Tokens tokens_inside(Tokens tokens, int open);
/* Takes what comes before the first `separator` outside brackets. */
Tokens tokens_take(Tokens *rest, const char *separator);

typedef struct {
    const Tokens *items;
    int count;
} TokenList;

/* Splits at commas. */
TokenList tokens_split(Reading *reading, Tokens tokens);
/* One line of printable ASCII. */
const char *tokens_text(Reading *reading, Tokens tokens);
/* The value of an integer literal, in decimal; else NULL. */
const char *tokens_integer(Reading *reading, Tokens tokens);

#endif
