/* What a launch's function says of its variables. */
#ifndef TUNER_INIT_VARIABLES_H
#define TUNER_INIT_VARIABLES_H

#include "tuner/init/survey.h"

typedef struct {
    const char *const *at; /* its name in its declaration; NULL if the function has none */
    Tokens type;
    /* What it starts with, if it surely keeps that: "n / 2", or "a, b" of `dim3 grid(a, b)`. */
    Tokens value;
    bool is_input;     /* an unchanged parameter of the function, or of its template */
    bool is_unsettled; /* it changes between this use and the launch */
} Variable;

/* The variable that `name` means at `use`, which is in the launch's function. */
Variable variable_find(const Survey *survey, const Launch *launch, const char *const *use,
                       const char *name);

#endif
