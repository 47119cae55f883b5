/* Splits CUDA source into preprocessing tokens, without comments or white space. */
#ifndef RUNTIME_SPACE_CTOKENS_H
#define RUNTIME_SPACE_CTOKENS_H

#include "base/buffer.h"

/* Appends each token and a NUL; `text` ends with its only NUL. What else matters to the compiler
 * becomes a token too:
 * - "\n#" starts a directive, and "\n" ends it;
 * - "\n(" opens the parameters of a macro;
 * - <name> after #include is one token. */
void ctokens_split(const char *text, Buffer *tokens);

#define DIRECTIVE_START "\n#"
#define DIRECTIVE_END "\n"
#define MACRO_PARAMETERS "\n("

#endif
