/* How far each output of a scene may be from the reference, and what such a check is worth. */
#ifndef TUNER_WORKER_TOLERANCE_H
#define TUNER_WORKER_TOLERANCE_H

#include "tuner/worker/scene.h"

/* Sets each output's `tolerance` and `check` from its expected values. SEGOPS_ERR_DATA for a NaN
 * among those that the data set does not expect. */
int tolerance_set(Harness *harness, Scene *scene);
/* Allows for sums of this many terms in any order. */
void tolerance_allow_terms(Tolerance *tolerance, double terms);
/* Brings each output's `check` up to date with its tolerance. */
int tolerance_audit(Harness *harness, Scene *scene);

/* The spacing of the array's numbers, at 1. */
double step_of(const Array *array);
/* The elements of the largest array that kernels read. */
int64_t largest_input(const Scene *scene);

static inline bool array_is_float(const Array *array) { return array->kind >= NUMBER_FLOAT; }

#endif
