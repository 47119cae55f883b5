/* A cache's records, decoded, and ways to print names that came from a file. */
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

/* Call listing_close() even after a failure. */
int listing_open(const char *path, Listing *listing);
void listing_close(Listing *listing);

/* Prints on standard output, with '?' for whatever a terminal would take as a command. */
void print_inert(const char *text);
/* "s", unless the count is 1. */
const char *plural(size_t count);

#endif
