/* The binaries of one bake: all that the library could serve from a cache, and the defaults. */
#ifndef TUNER_BAKE_BATCH_H
#define TUNER_BAKE_BATCH_H

#include "runtime/serve/handle.h"
#include "tuner/process/compiler_pool.h"

typedef struct {
    MapNode node;
    const Binary *binary;
    bool is_required; /* a bucket's own winner or default, at the shape where it is tuned */
} BakedUnit;

typedef struct {
    void (*notice)(void *unused, const char *message); /* set before it is opened */
    Workers workers;
    CompilerPool *pool;
    Map by_key;
    BakedUnit **units;
    size_t count;
    Arena memory;
} BakeBatch;

/* Call batch_close() even after a failure. */
int batch_open(BakeBatch *batch);
void batch_close(BakeBatch *batch);
/* Queues the op's compiles, for the buckets where `filter` holds (NULL: all), and checks
 * the arguments of the required ones. */
int batch_add_op(BakeBatch *batch, segops_op *op, const Gpu *gpu, const Expr *filter);

#endif
