/* A request as a flat set of files that either compiler can take. Includes are resolved here, since
 * NVRTC matches headers in memory by spelling alone: it would confuse two "util.h" in different
 * folders, and read one file twice under two spellings. Messages keep the user's files and lines.
 */
#ifndef RUNTIME_COMPILE_UNIT_H
#define RUNTIME_COMPILE_UNIT_H

#include "runtime/compile/backend.h"

typedef struct {
    /* Sets the macros, then includes the source. As -D options they would also reach the
     * compiler's own headers, which a macro such as `T` breaks. */
    const char *root;
    const char **names, **texts;
    size_t count;
    /* From here on, the files are named as the user spells them, and only include an earlier one.
     */
    size_t first_alias;
} Unit;

/* `extra` files are added as they are, under their paths, unless the source has its own. */
int unit_make(Compilation *job, const Bundle *extra, Unit *unit);

#endif
