/* Winners of other buckets and other GPUs, from which a search starts. */
#ifndef TUNER_RUN_WARM_START_H
#define TUNER_RUN_WARM_START_H

#include "tuner/engine/tune_bucket.h"
#include "tuner/store/history.h"

#include <pthread.h>

typedef struct {
    const Op *op;
    const Gpu *gpu; /* NULL for another model than any in this run */
    Bucket bucket;
    Config config;
} Hint;

/* Start from {.lock = PTHREAD_MUTEX_INITIALIZER}, and free `hints` at the end. */
typedef struct {
    pthread_mutex_t lock;
    Hint *hints;
    size_t count, added_count; /* of all, and of those from this run */
} WarmStart;

/* Adds the stored winners of the spaces' ops. */
int warm_start_learn(WarmStart *start, const History *history, const SpaceList *spaces,
                     const Gpu *gpu);
/* These two are safe from any thread. */
int warm_start_add(WarmStart *start, const Site *site, const Config *winner);
/* Returns how many distinct winners it gives, the nearest first. */
int warm_start_nearest(WarmStart *start, const Site *site, Config configs[MOST_HINTS]);

#endif
