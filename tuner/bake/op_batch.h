/* One op on one GPU in a batch: finds the binaries that its calls could need. */
#ifndef TUNER_BAKE_OP_BATCH_H
#define TUNER_BAKE_OP_BATCH_H

#include "runtime/serve/table.h"
#include "tuner/bake/batch.h"
#include "tuner/bake/explore.h"

typedef struct {
    /* Set before it is queued. Either condition may be NULL. */
    BakeBatch *batch;
    segops_op *op;
    const Expr *bucket_filter, *call_filter;

    Table *table;
    bool *left_out; /* for each bucket */
    uint32_t unbounded_axes;
    Plan plan;
    Map seen;
    Arena memory;
    ShapeList novel;    /* each needed a binary that no earlier one did */
    ShapeList launches; /* one for each bucket, set of kernels and size of their blocks */
    Plan *samples;      /* one for each kernel that a step must have, to check its arguments */
    size_t sample_count;
    int error; /* of a visit, which cannot return one */
} OpBatch;

/* Queues the compiles. Call op_batch_free() even after a failure. */
int op_batch_queue(OpBatch *part, const Gpu *gpu);
/* Waits for them. Checks the required kernels' arguments, and adds what is served in place of a
 * kernel that does not compile or fit. */
int op_batch_check(OpBatch *part);
void op_batch_free(OpBatch *part);

#endif
