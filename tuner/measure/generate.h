/* The values of a data set. They depend only on the case, so every candidate gets the same. */
#ifndef TUNER_MEASURE_GENERATE_H
#define TUNER_MEASURE_GENERATE_H

#include "tuner/measure/buffers.h"

int generate_array(Harness *harness, Buffers *buffers, int arg);
int generate_scalar(Buffers *buffers, int arg);
/* Lengths that add up to the list's total. */
void generate_lengths(const PlannedList *list, Lengths kind, int64_t *lengths);
/* For a fill that the host makes. `index` is a position in Op.args. */
int upload_fill(Harness *harness, const Fill *fill, const Plan *plan, int index, CUdeviceptr to);

#endif
