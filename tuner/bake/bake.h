/* Baking: adds to a cache its ops' spaces, and the binaries that its winners and their defaults
 * need. */
#ifndef TUNER_BAKE_BAKE_H
#define TUNER_BAKE_BAKE_H

#include "tuner/bake/batch.h"
#include "tuner/bake/thin.h"

typedef struct {
    /* The order. */
    const char *path, *target; /* the cache, and a copy to write instead or NULL */
    const Gpu *extra_gpu;      /* beside those that the cache has records of, or NULL */
    double most_loss;          /* for thinning, or 0 */
    SpaceList spaces;          /* those that were named; the cache's others are added */
    /* The outcome. */
    Listing listing;
    Thinning thinning;
    size_t stale_count;

    int named_count; /* of the spaces */
    BakeBatch batch;
    Arena memory;
    Blob *blobs;
    size_t blob_count;
} Bake;

/* Call bake_close() even after a failure. */
int bake_run(Bake *bake);
void bake_close(Bake *bake);

#endif
