/* SEGOPS_RECORD: logs the shapes that a process launches, for segtune --workload. */
#ifndef RUNTIME_SERVE_RECORDER_H
#define RUNTIME_SERVE_RECORDER_H

#include "runtime/serve/choose.h"

/* Only a line with "data" needs the second. */
enum { WORKLOAD_FORMAT = 1, WORKLOAD_DATA_FORMAT = 2 };

typedef struct tally Tally;

/* NULL unless the process is recording. Allocates only for a shape that it has not seen. */
Tally *recorder_find(const segops_op *op, const Shape *shape, const Choice *choice,
                     const Plan *plan);
/* Writes a line when the count reaches a power of two, and the rest at exit, so a process that is
 * killed still leaves every shape and half of each count. */
void recorder_count(Tally *tally);
/* Call before a launch. Under SEGOPS_RECORD_DATA, keeps the inputs of the shape's first launch
 * outside a graph capture. A failure is told on standard error, and the launch goes ahead. */
void recorder_keep_data(Tally *tally, const segops_op *op, const Plan *plan,
                        const void *const *args, CUstream stream);

#endif
