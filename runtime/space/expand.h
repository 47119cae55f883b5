/* What the C macros of a source can expand to. No #if is evaluated, since its outcome may depend on
 * the configuration, the shape or the GPU: every definition of a name is tried. */
#ifndef RUNTIME_SPACE_EXPAND_H
#define RUNTIME_SPACE_EXPAND_H

#include "runtime/space/ctokens.h"

/* Set the first fields, and leave the rest zero. */
typedef struct expander {
    Reading *reading;
    /* Called once for each word that is met, to expander_define() it if it comes from outside. */
    void (*introduce)(struct expander *expander, const char *word);
    void *user;

    StringMap macros;
    char *pool; /* for one expansion */
    size_t effort;
} Expander;

/* Learns the file's #define lines. */
void expander_read(Expander *expander, CTokens tokens);
/* Takes "NAME", "NAME=text" or "NAME(x)=text", as -D does. */
void expander_define(Expander *expander, const char *definition);

typedef void ExpansionVisitor(const char *text, void *user);
/* Visits each "name" or <name> that the tokens from `first` up to `end` can become. */
void expander_header_names(Expander *expander, const char *first, const char *end,
                           ExpansionVisitor *visit, void *user);
/* Visits each word that ## can make where the file uses a macro. */
void expander_pasted_words(Expander *expander, CTokens tokens, ExpansionVisitor *visit, void *user);

#endif
