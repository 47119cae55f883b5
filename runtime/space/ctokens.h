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

/* If the directive `name`, such as "include", starts at `token`, its next token; else NULL. */
const char *ctoken_after_directive(const char *token, const char *name);
/* These two find the DIRECTIVE_END after `token`, and the ")" of a "(". Else they give the end. */
const char *ctoken_line_end(const char *token);
const char *ctoken_closer(const char *open);
uint64_t ctokens_hash(uint64_t seed, CTokens tokens);
/* Fills an empty map with the names that the file declares as variables or parameters whatever is
 * defined, and that no directive of it mentions. A macro of such a name could only break the file.
 */
void ctokens_own_names(Reading *reading, CTokens tokens, StringMap *names);
/* Whether there are standard headers or host functions, which NVRTC refuses. */
bool ctokens_need_nvcc(CTokens tokens);

#endif
