/* The candidates that the model chooses among: a whole small space, or else a random sample and
 * the neighbours of promising configurations. */
#ifndef TUNER_SEARCH_POOL_H
#define TUNER_SEARCH_POOL_H

#include "tuner/search/gaussian.h"
#include "tuner/search/promise.h"
#include "tuner/search/strategy.h"

enum { POOL_CAPACITY = 8192 };

typedef struct {
    const Features *features;
    const Promise *promise;
    ConfigSet members;
    bool is_whole_space;
    bool tried[POOL_CAPACITY], expanded[POOL_CAPACITY];
    float promises[POOL_CAPACITY];
    Block *blocks[POOL_CAPACITY / LANES]; /* of LANES members each */
} Pool;

/* Starts over. Where memory or room runs out, the pool simply holds less. */
void pool_fill(Pool *pool, History *history);
/* Adds the configuration, and the legal ones that differ from it in one parameter. False if that
 * was done before. */
bool pool_expand(Pool *pool, History *history, const Config *center);
/* Asks again what a member promises. Returns whether that has changed. */
bool pool_reconsider(Pool *pool, size_t member);
void pool_mark_tried(Pool *pool, const Config *config);
void pool_forget_predictions(Pool *pool);
void pool_free(Pool *pool);

#endif
