/* A cache's records, decoded. */
#ifndef TUNER_STORE_LISTING_H
#define TUNER_STORE_LISTING_H

#include "base/json.h"
#include "cache/cache.h"

typedef struct {
    Cache *cache;
    Arena memory;
    Record *records;
    size_t count;
} Listing;

/* Appends `given`, or if that is NULL the default cache's path. */
int cache_path_or_default(const char *given, Buffer *path);
/* Call listing_close() even after a failure. */
int listing_open(const char *path, Listing *listing);
void listing_close(Listing *listing);

#endif
