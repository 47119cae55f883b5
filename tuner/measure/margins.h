/* The memory round each array that kernels read. No result may depend on what it holds. */
#ifndef TUNER_MEASURE_MARGINS_H
#define TUNER_MEASURE_MARGINS_H

#include "tuner/measure/buffers.h"

/* What margins are filled with. A small value shows in counts and bins; the extremes show in sums,
 * maxima and minima, and in whatever is multiplied by zero. */
typedef enum { PAINT_USUAL, PAINT_SMALL, PAINT_HIGHEST, PAINT_LOWEST, PAINT_COUNT } Paint;

/* The bytes on each side of an argument. */
int64_t margin_bytes(const PlannedArg *arg);
/* For an argument that has its place and its values. Gives them the usual paint. */
int margins_create(Harness *harness, Buffers *buffers, int arg);
int margins_paint(Harness *harness, const Buffers *buffers, int arg, int sides, Paint paint);

#endif
