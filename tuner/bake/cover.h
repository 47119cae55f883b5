/* Set cover: the fewest configurations such that each bucket has one that it can take. */
#ifndef TUNER_BAKE_COVER_H
#define TUNER_BAKE_COVER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t bucket, config;
} Offer;

/* `offers` are in the order of their buckets, and every bucket has one. Sets `is_chosen` for each
 * configuration. The choice is the least possible unless the search for it is very long. */
int cover_choose(const Offer *offers, size_t count, size_t config_count, bool *is_chosen);

#endif
