#include "runtime/serve/table.h"

#include "base/hash.h"
#include "runtime/plan/config.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RANKED = MAX_ADVICE - 1 }; /* an exact record takes the last place */

typedef struct {
    Advice advice;
    double gpu_distance, distance;
} Ranked;

typedef struct {
    MapNode node;
    int count;
    Ranked best[RANKED];
} Ranking;

static uint64_t shape_key(const Op *op, const Env *env) {
    Shape shape = shape_of(op, env);
    return hash_bytes(0, shape.at, (size_t)op->call_axis_count * sizeof shape.at[0]);
}

static int read_entry(const Op *op, Table *table, const Record *record, Entry *entry) {
    if (record->space_version != op->version)
        return FAIL(SEGOPS_ERR_CACHE, "it is for version %d of the space, which is at version %d",
                    record->space_version, op->version);
    TRY(config_from_settings(op, record->params, record->param_count, &entry->config));
    entry->record = record;
    entry->stale = record->fingerprint != op->fingerprint;
    entry->same_model = record->sms == table->gpu.sms && strcmp(record->gpu, table->gpu.name) == 0;
    if (!record->exact)
        return bucket_parse(op, record->bucket, &entry->bucket)
                   ? SEGOPS_OK
                   : FAIL(SEGOPS_ERR_CACHE, "the space has no bucket like %s", record->bucket);
    Env env = {.gpu = &table->gpu};
    TRY(shape_parse(op, record->bucket, &env));
    entry->bucket = bucket_around(op, &env);
    uint64_t key = shape_key(op, &env);
    const Entry *earlier = map_find(&table->exact, key);
    if (entry->same_model && (!earlier || (earlier->stale && !entry->stale)))
        map_insert(&table->exact, &entry->node, key);
    return SEGOPS_OK;
}

static void note_unusable(Table *table) {
    if (table->unusable_count++ == 0)
        table->unusable = arena_string(&table->arena, segops_last_error());
}

static int fill_table(const segops_op *op, Table *table) {
    const segops *handle = op->handle;
    TRY(buckets_make(op->op, &table->gpu, &table->buckets));
    struct {
        Record *records;
        size_t count;
    } *layers = arena_alloc(&table->arena, (size_t)handle->layer_count + 1, sizeof *layers);
    if (!layers)
        return FAIL_MEMORY();
    size_t total = 0;
    for (int i = 0; i < handle->layer_count; i++) {
        const Cache *cache = handle->layers[i].cache;
        if (cache && cache_records(cache, op->op->name, &table->arena, &layers[i].records,
                                   &layers[i].count)) {
            layers[i].count = 0;
            note_unusable(table);
        }
        total += layers[i].count;
    }
    table->entries = arena_alloc(&table->arena, total + 1, sizeof *table->entries);
    if (!table->entries)
        return FAIL_MEMORY();
    TRY(map_init(&table->exact, 2 * total));
    TRY(map_init(&table->rankings, table->buckets.count));
    for (int i = 0; i < handle->layer_count; i++)
        for (size_t r = 0; r < layers[i].count; r++) {
            Entry *entry = &table->entries[table->entry_count];
            entry->layer = &handle->layers[i];
            if (layers[i].records[r].cc != table->gpu.cc)
                continue;
            if (read_entry(op->op, table, &layers[i].records[r], entry))
                note_unusable(table);
            else
                table->entry_count++;
        }
    return SEGOPS_OK;
}

void table_release(void *node) {
    Table *table = node;
    map_free(&table->exact, NULL);
    map_free(&table->rankings, NULL);
    arena_free(&table->arena);
    free(table);
}

static int add_table(segops_op *op, const Gpu *gpu, uint64_t key, Table **found) {
    Table *table = calloc(1, sizeof *table);
    if (!table)
        return FAIL_MEMORY();
    table->gpu = *gpu;
    int error = fill_table(op, table);
    if (error) {
        table_release(table);
        return error;
    }
    map_insert(&op->tables, &table->node, key);
    *found = table;
    return SEGOPS_OK;
}

int table_find(segops_op *op, const Gpu *gpu, Table **table) {
    uint64_t key = hash_string((uint64_t)gpu->cc << 32 | (unsigned)gpu->sms, gpu->name);
    *table = map_find(&op->tables, key);
    if (*table)
        return SEGOPS_OK;
    pthread_mutex_lock(&op->handle->lock);
    *table = map_find(&op->tables, key);
    int error = *table ? SEGOPS_OK : add_table(op, gpu, key, table);
    pthread_mutex_unlock(&op->handle->lock);
    return error;
}

static Ranked rank_entry(const Table *table, const Bucket *bucket, const Entry *entry) {
    const Op *op = table->buckets.op;
    bool same_bucket = !entry->record->exact && bucket_equal(op, bucket, &entry->bucket);
    segops_match match = !entry->same_model ? SEGOPS_MATCH_OTHER_GPU
                         : same_bucket      ? SEGOPS_MATCH_BUCKET
                                            : SEGOPS_MATCH_NEAREST;
    return (Ranked){{entry, match},
                    fabs(log2((entry->record->sms + 1.0) / (table->gpu.sms + 1.0))),
                    bucket_distance(op, bucket, &entry->bucket)};
}

/* On a tie, the entry of the earlier layer stays ahead. */
static bool is_ahead(const Ranked *a, const Ranked *b) {
    if (a->advice.match != b->advice.match)
        return a->advice.match < b->advice.match;
    if (a->gpu_distance != b->gpu_distance)
        return a->gpu_distance < b->gpu_distance;
    if (a->distance != b->distance)
        return a->distance < b->distance;
    return a->advice.entry->stale < b->advice.entry->stale;
}

/* Keeps the best entries, and of those with one configuration only the best. */
static void offer(Ranking *ranking, Ranked ranked) {
    int place = 0;
    for (; place < ranking->count && !is_ahead(&ranked, &ranking->best[place]); place++)
        if (config_equal(&ranking->best[place].advice.entry->config, &ranked.advice.entry->config))
            return;
    if (place == RANKED)
        return;
    int dropped = place;
    while (
        dropped < ranking->count && dropped < RANKED - 1 &&
        !config_equal(&ranking->best[dropped].advice.entry->config, &ranked.advice.entry->config))
        dropped++;
    ranking->count += dropped == ranking->count;
    memmove(&ranking->best[place + 1], &ranking->best[place],
            (size_t)(dropped - place) * sizeof ranked);
    ranking->best[place] = ranked;
}

static const Ranking *add_ranking(Table *table, size_t index, uint64_t key) {
    Ranking *ranking = map_find(&table->rankings, key);
    if (ranking)
        return ranking;
    ranking = arena_alloc(&table->arena, 1, sizeof *ranking);
    if (!ranking)
        return NULL;
    Bucket bucket = buckets_get(&table->buckets, index);
    for (size_t i = 0; i < table->entry_count; i++)
        offer(ranking, rank_entry(table, &bucket, &table->entries[i]));
    map_insert(&table->rankings, &ranking->node, key);
    return ranking;
}

int table_advise(segops_op *op, Table *table, const Env *env, Advice *advice, int *count) {
    size_t index = buckets_locate(&table->buckets, env);
    uint64_t key = hash_word(0, index);
    const Ranking *ranking = map_find(&table->rankings, key);
    if (!ranking) {
        pthread_mutex_lock(&op->handle->lock);
        ranking = add_ranking(table, index, key);
        pthread_mutex_unlock(&op->handle->lock);
    }
    if (!ranking)
        return FAIL_MEMORY();
    const Entry *exact = map_find(&table->exact, shape_key(op->op, env));
    int next = 0;
    *count = 0;
    /* Only a fresh record of the bucket goes before a stale one of the very shape. */
    while (exact && exact->stale && next < ranking->count &&
           ranking->best[next].advice.match == SEGOPS_MATCH_BUCKET &&
           !ranking->best[next].advice.entry->stale)
        advice[(*count)++] = ranking->best[next++].advice;
    if (exact)
        advice[(*count)++] = (Advice){exact, SEGOPS_MATCH_SHAPE};
    while (next < ranking->count)
        advice[(*count)++] = ranking->best[next++].advice;
    return SEGOPS_OK;
}
