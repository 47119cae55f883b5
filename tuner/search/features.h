/* A configuration as the model sees it. Each parameter gives up to three features: the rank of its
 * value, which value it is, and whether that is a power of two. */
#ifndef TUNER_SEARCH_FEATURES_H
#define TUNER_SEARCH_FEATURES_H

#include "base/arena.h"
#include "tuner/search/search.h"

enum { MAX_FEATURES = 3 * MAX_PARAMS };

typedef struct {
    int count;
    int dimension[MAX_FEATURES];
    const float *by_value[MAX_FEATURES];
    float usual_weight[MAX_FEATURES]; /* how much a difference matters, before any evidence */
} Features;

/* False when memory runs out. */
bool features_describe(const SearchSpace *space, Arena *arena, Features *features);
/* Writes each feature of the configuration, `stride` floats apart. */
void features_of(const Features *features, const Config *config, size_t stride, float *out);

#endif
