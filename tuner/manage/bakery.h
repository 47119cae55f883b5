/* Baking: finds the binaries that a cache's winners and its spaces' defaults can need. */
#ifndef TUNER_MANAGE_BAKERY_H
#define TUNER_MANAGE_BAKERY_H

#include "tuner/manage/listing.h"
#include "tuner/tune/fitting.h"
#include "tuner/tune/job.h"

typedef struct {
    const char *path;
    Listing listing;
    RunSpace *spaces;
    int space_count;
    Gpu *gpus;
    int gpu_count;
    CompilerPool *pool;
    BinaryList required, optional; /* the second are for calls that may have a better choice */
    Arena memory;
    Blob *blobs;
    size_t blob_count;
} Bakery;

typedef struct {
    size_t records, spaces, binaries;
} BakeTotals;

/* Call bakery_close() even after a failure. */
int bakery_open(const char *cache, Bakery *bakery);
void bakery_close(Bakery *bakery);
int bakery_add_space(Bakery *bakery, const char *name);
/* Compiles for each GPU that the cache has records of, and for `extra` if that is set. */
int bakery_bake(Bakery *bakery, const Gpu *extra, const char *target, BakeTotals *totals);

#endif
