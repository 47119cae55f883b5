/* The winners of a space as a C header: for each op, a function from GPU and shape to parameters.
 */
#ifndef TUNER_HEADER_HEADER_H
#define TUNER_HEADER_HEADER_H

#include "runtime/serve/handle.h"

#define HEADER_START "/* Written by `segtune header`"

typedef struct {
    size_t winners, configs, stale;
} HeaderCounts;

/* Appends what comes before the ops. */
void header_begin(Buffer *text);
/* Appends an op, with what its handle would serve on these GPUs. Adds to the counts. */
int header_add_op(segops_op *op, const Gpu *gpus, int gpu_count, HeaderCounts *counts,
                  Buffer *text);

#endif
