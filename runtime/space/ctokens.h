/* Splits CUDA source into preprocessing tokens, without comments or white space. */
#ifndef RUNTIME_SPACE_CTOKENS_H
#define RUNTIME_SPACE_CTOKENS_H

#include "runtime/expr/lex.h"

/* What matters to the compiler besides the tokens becomes a token too. */
#define DIRECTIVE_START "\n#"
#define DIRECTIVE_END "\n"
#define MACRO_PARAMETERS "\n(" /* the "(" of F(x), unlike that of F (x) */

/* Each token is followed by a NUL, and the last by an empty token at `end`. The <name> of an
 * #include is one token. */
typedef struct {
    const char *first, *end;
} CTokens;

CTokens ctokens_split(Reading *reading, const char *text);

static inline const char *ctoken_next(const char *token) {
    while (*token)
        if (!*++token)
            return token + 1;
    return token;
}

/* If an #include starts at `token`, its next token; else NULL. */
const char *ctoken_included(const char *token);
/* Whether there are standard headers or host functions, which NVRTC refuses. */
bool ctokens_need_nvcc(CTokens tokens);

#endif
