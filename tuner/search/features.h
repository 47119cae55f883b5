/* A configuration as the model sees it. Each parameter gives up to three features: the rank of its
 * value, which value it is, and whether that is a power of two. Pairs of sizes give their product
 * and their ratio, and a footprint gives its threads and blocks. */
#ifndef TUNER_SEARCH_FEATURES_H
#define TUNER_SEARCH_FEATURES_H

#include "base/arena.h"
#include "tuner/search/search.h"

enum { MOST_PAIRED = 8, FOOTPRINT_FEATURES = 3 };
enum { MAX_FEATURES = 3 * MAX_PARAMS + MOST_PAIRED * (MOST_PAIRED - 1) + FOOTPRINT_FEATURES };

/* A number for each value of one parameter, times a scale. */
typedef struct {
    int dimension;
    const float *by_value;
    float scale;
} Term;

typedef struct {
    const SearchSpace *space;
    int count, summed_count; /* those of the footprint come last */
    Term terms[MAX_FEATURES][2];
    float usual_weight[MAX_FEATURES]; /* how much a difference matters, before any evidence */
} Features;

/* False when memory runs out. */
bool features_describe(const SearchSpace *space, Arena *arena, Features *features);
/* Writes each feature of the configuration, `stride` floats apart. */
void features_of(const Features *features, const Config *config, size_t stride, float *out);

#endif
