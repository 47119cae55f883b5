/* The elements that the host makes: those of files and formulas. */
#ifndef TUNER_MEASURE_HOST_FILL_H
#define TUNER_MEASURE_HOST_FILL_H

#include "runtime/plan/plan.h"

/* Points `elements` at the argument's bytes, which lie in `contents`. */
int host_fill(const Fill *fill, const PlannedArg *arg, const Env *env, Buffer *contents,
              const char **elements);

#endif
