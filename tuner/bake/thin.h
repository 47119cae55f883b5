/* Thinning: fewer distinct winners, each within a stated loss of its bucket's best. */
#ifndef TUNER_BAKE_THIN_H
#define TUNER_BAKE_THIN_H

#include "tuner/store/listing.h"
#include "tuner/store/origins.h"

/* A bucket that gives up its winner. */
typedef struct {
    Record *record; /* in the listing */
    Record before;
    const char *space;
    double loss; /* 0.03 for 3% slower */
} Substitution;

/* Start from {0}. */
typedef struct {
    Buffer folder;
    char path[PATH_MAX]; /* of a temporary cache with the listing's records */
    Substitution *substitutions;
    size_t count;
    size_t buckets, configs_before, configs_after;
    Arena memory;
} Thinning;

/* Replaces winners in the listing, of the cache at `path`, by other logged trials of their buckets.
 * Unless its space is always_right, each is first checked on the GPU as a winner is. Call
 * thinning_close() even after a failure. */
int thinning_run(const char *path, const SpaceList *spaces, double most_loss, Listing *listing,
                 Thinning *thinning);
void thinning_close(Thinning *thinning);

#endif
