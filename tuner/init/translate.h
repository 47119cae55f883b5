/* Turns the integer arithmetic of a launch into a space's expressions, where that is exact. The
 * variables that it uses become names of the op. */
#ifndef TUNER_INIT_TRANSLATE_H
#define TUNER_INIT_TRANSLATE_H

#include "tuner/init/op_text.h"
#include "tuner/init/survey.h"

/* The first use of a variable decides what it becomes, so translate in this order. */
typedef enum { IN_TEMPLATE, IN_ARGUMENT, IN_BLOCK, IN_GRID } Use;

typedef struct {
    OpText *op;
    const Survey *survey;
    const Launch *launch;
    Use use;
    const char *known; /* the value that the compiler gives the expression, or NULL */
} Translation;

/* These return NULL, and leave the op as it was, for anything else than such arithmetic. */
const char *translate_integer(Translation translation, Tokens tokens);
/* A grid or a block, as YAML. */
const char *translate_dim3(Translation translation, Tokens tokens);

#endif
