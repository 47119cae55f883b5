/* The binaries of one `segtune bake`, `compile` or `archive`: all that the library could serve from
 * a cache, and the defaults. */
#ifndef TUNER_BAKE_BATCH_H
#define TUNER_BAKE_BATCH_H

#include "runtime/serve/handle.h"
#include "tuner/bake/call_list.h"
#include "tuner/process/compiler_pool.h"
#include "tuner/store/gpu_list.h"
#include "tuner/store/origins.h"

typedef struct {
    MapNode node;
    const Binary *binary;
    bool is_required; /* a bucket's own winner or default, at the shape where it is tuned */
} BakedUnit;

typedef struct {
    /* Set before it is opened. */
    void (*notice)(void *unused, const char *message);
    GpuList gpus;
    const char *only;      /* a condition on buckets, or NULL */
    const CallList *calls; /* NULL for all */
    bool is_only_served;   /* a default is left out where a winner comes first */
    bool takes_shipped;    /* a binary that the installation has is not compiled */

    bool is_only_understood;
    Workers workers;
    CompilerPool *pool;
    Map by_key;
    BakedUnit **units;
    size_t count, bytes;
    Arena memory;
} BakeBatch;

/* Call batch_close() even after a failure. */
int batch_open(BakeBatch *batch);
void batch_close(BakeBatch *batch);
/* Queues the compiles of a space's ops, as served from `caches` (NULL: the usual layers), and
 * checks the arguments of the required ones. `wants` may be NULL, for all ops. */
int batch_add_space(BakeBatch *batch, const NamedSpace *named, const char *const *caches,
                    bool (*wants)(const Op *op, const void *user), const void *user);
/* Queues a step's binary, whose key is given, unless the batch has it. */
int batch_add_unit(BakeBatch *batch, Plan *plan, const Step *step, uint64_t key, bool is_required);
/* Waits for all, and keeps in `units` those that compiled. */
int batch_finish(BakeBatch *batch);

/* A space that came from a cache, where an earlier bake left it, has this name. */
#define BAKED_SPACE_NAME "(as baked before)"

#endif
