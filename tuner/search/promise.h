/* What is expected of a configuration before any trial, from rules of thumb for GPU kernels. The
 * model learns how a kernel departs from that. */
#ifndef TUNER_SEARCH_PROMISE_H
#define TUNER_SEARCH_PROMISE_H

#include "base/arena.h"
#include "tuner/search/search.h"

typedef struct {
    const SearchSpace *space;
    const float *by_value[MAX_PARAMS];
} Promise;

/* False when memory runs out. */
bool promise_describe(const SearchSpace *space, Arena *arena, Promise *promise);
/* 0 or less, in standard deviations of the trials' results. It may change with the footprint. */
float promise_of(const Promise *promise, const Config *config);

#endif
