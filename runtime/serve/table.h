/* An op's records for one GPU model, in memory, ranked for each bucket when it is first met. */
#ifndef RUNTIME_SERVE_TABLE_H
#define RUNTIME_SERVE_TABLE_H

#include "runtime/plan/coverage.h"
#include "runtime/serve/handle.h"

typedef struct {
    MapNode node; /* by model and bucket, or by shape */
    const Record *record;
    const Layer *layer;
    bool stale, withdrawn, same_model;
    bool own;    /* this project tuned it, rather than another with the same code */
    bool hidden; /* by a better record of the same bucket */
    Config config;
    Bucket bucket;
    Coverage coverage; /* empty where the space vouches for all its configurations */
} Entry;

static inline bool entry_may_lend(const Entry *entry) { return !entry->stale && !entry->withdrawn; }

typedef struct {
    const Entry *entry;
    segops_match match;
} Advice;

enum { MAX_ADVICE = 32 };

typedef struct {
    MapNode node;
    Gpu gpu;
    Buckets buckets;
    bool is_partial;    /* then it lacks the winners that... */
    size_t only_bucket; /* ...this bucket could borrow */
    Arena arena;
    Entry *entries;
    size_t entry_count;
    const Entry **sorted, **nearby; /* for nearby.c */
    size_t sorted_count;
    size_t unusable_count; /* records that the space has retired or cannot express... */
    const char *unusable;  /* ...and why the first is so */
    Buffer assumptions;
    Map sites, rankings;
} Table;

/* None of these locks or allocates once it has seen the GPU, or the bucket. */
int table_find(segops_op *op, const Gpu *gpu, Table **table);
/* Decoding all records takes milliseconds, so an op's first bucket gets a partial table. */
int table_find_for(segops_op *op, const Env *env, Table **table);
/* The records to consider for the shape in `env`, best first. Has room for MAX_ADVICE. Stale ones
 * are left out, but for those of the very shape and bucket. */
int table_advise(segops_op *op, Table *table, const Env *env, Advice *advice, int *count);
/* Appends those for any shape of the bucket. */
int table_advise_bucket(segops_op *op, Table *table, size_t index, Advice *advice, int *count);
void table_release(void *node);

#endif
