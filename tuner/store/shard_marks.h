/* The blobs shard/RUN/I/N, by which finished shards of a run mark their caches, and
 * shard/RUN/I/N/begun, so that a run is known even if none of its shards has finished. */
#ifndef TUNER_STORE_SHARD_MARKS_H
#define TUNER_STORE_SHARD_MARKS_H

#include "cache/cache.h"

#include <jansson.h>

#define SHARD_PREFIX "shard/"
#define SHARD_BEGUN "/begun"

enum { MOST_SHARDS = 1 << 20, SHARD_RUN_BYTES = 256 };

typedef struct {
    char run[SHARD_RUN_BYTES];
    int64_t index, count;
    bool is_done;
} ShardMark;

bool shard_mark_parse(const char *name, ShardMark *mark);

/* Appends {"run", "shard", "of"} to `missing` for each shard that `cache` lacks, of the runs that
 * any of `blobs` belongs to. */
int shards_find_missing(const Blob *blobs, size_t count, const Cache *cache, json_t *missing);

#endif
