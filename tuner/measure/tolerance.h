/* How far each output of a case may be from the reference, and what such a check is worth. */
#ifndef TUNER_MEASURE_TOLERANCE_H
#define TUNER_MEASURE_TOLERANCE_H

#include "tuner/measure/buffers.h"

/* Sets each output's `tolerance` and `check` from its expected values. SEGOPS_ERR_DATA for a NaN
 * among those that the data set does not expect. */
int tolerance_set(Harness *harness, Buffers *buffers);
/* Allows for sums of this many terms in any order. */
void tolerance_allow_terms(Tolerance *tolerance, double terms);
/* Brings each output's `check` up to date with its tolerance. */
int tolerance_audit(Harness *harness, Buffers *buffers);

/* The spacing of the array's numbers, at 1. */
double step_of(const Array *array);
/* The elements of the largest array that kernels read. */
int64_t largest_input(const Buffers *buffers);

#endif
