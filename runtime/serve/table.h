/* An op's records for one GPU model, in memory, ranked for each bucket when it is first met. */
#ifndef RUNTIME_SERVE_TABLE_H
#define RUNTIME_SERVE_TABLE_H

#include "runtime/plan/bucket.h"
#include "runtime/serve/handle.h"

typedef struct {
    MapNode node; /* an exact record's, by shape */
    const Record *record;
    const Layer *layer;
    bool stale, same_model;
    Config config;
    Bucket bucket;
} Entry;

typedef struct {
    const Entry *entry;
    segops_match match;
} Advice;

enum { MAX_ADVICE = 32 };

typedef struct {
    MapNode node;
    Gpu gpu;
    Buckets buckets;
    Arena arena;
    Entry *entries;
    size_t entry_count;
    size_t unusable_count; /* records that the space has retired or cannot express... */
    const char *unusable;  /* ...and why the first is so */
    Map exact, rankings;
} Table;

/* Neither of these locks or allocates once it has seen the GPU, or the bucket. */
int table_find(segops_op *op, const Gpu *gpu, Table **table);
/* The records to try for the shape in `env`, best first. Has room for MAX_ADVICE. */
int table_advise(segops_op *op, Table *table, const Env *env, Advice *advice, int *count);
void table_release(void *node);

#endif
