/* The blobs shard/RUN/I/N, by which finished shards of a run mark their caches. */
#ifndef TUNER_MANAGE_SHARDS_H
#define TUNER_MANAGE_SHARDS_H

#include "cache/cache.h"

#include <jansson.h>

#define SHARD_PREFIX "shard/"

/* Appends {"run", "shard", "of"} to `missing` for each shard that `cache` lacks, of the runs that
 * any of `blobs` belongs to. */
int shards_find_missing(const Blob *blobs, size_t count, const Cache *cache, json_t *missing);

#endif
