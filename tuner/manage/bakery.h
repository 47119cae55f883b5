/* Baking: adds to a cache its ops' spaces, and the binaries that its winners and their defaults
 * need. */
#ifndef TUNER_MANAGE_BAKERY_H
#define TUNER_MANAGE_BAKERY_H

#include "tuner/manage/batch.h"
#include "tuner/manage/listing.h"
#include "tuner/manage/origins.h"

typedef struct {
    /* The order. */
    const char *path, *target; /* the cache, and a copy to write instead or NULL */
    const char *only;          /* a condition on buckets, or NULL */
    const Gpu *extra_gpu;      /* beside those that the cache has records of, or NULL */
    SpaceList spaces;          /* those that were named; the cache's others are added */
    /* The outcome. */
    Listing listing;
    size_t binary_count, binary_bytes, stale_count;

    int named_count; /* of the spaces */
    Gpu *gpus;
    int gpu_count;
    bool is_only_understood;
    BakeBatch batch;
    Arena memory;
    Blob *blobs;
    size_t blob_count;
} Bakery;

/* A space that came from the cache itself, where an earlier bake left it, has this name. */
#define BAKED_SPACE_NAME "(as baked before)"

/* Call bakery_close() even after a failure. */
int bakery_bake(Bakery *bakery);
void bakery_close(Bakery *bakery);

#endif
