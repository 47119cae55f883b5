/* Seeded random numbers, the same on every machine. */
#ifndef TUNER_SEARCH_RNG_H
#define TUNER_SEARCH_RNG_H

#include "base/hash.h"

typedef struct {
    uint64_t seed, drawn;
} Rng;

/* In [0, bound), for a bound below 2^32. */
static inline size_t rng_below(Rng *rng, size_t bound) {
    return (size_t)((hash_word(rng->seed, rng->drawn++) >> 32) * bound >> 32);
}

#endif
