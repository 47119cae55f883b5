#include "runtime/serve/table.h"

#include "base/hash.h"
#include "cache/origin.h"
#include "runtime/plan/assumptions.h"
#include "runtime/plan/config.h"
#include "runtime/serve/nearby.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RANKED = MAX_ADVICE - 1 }; /* an exact record takes the last place */
enum { SEEN_FOR_DISTINCT = 256 }; /* the nearest entries, where repeats take no place */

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

static bool is_own(const segops_op *op, const Layer *layer, const Record *record) {
    if (!op->origin[0])
        return true;
    const char *noted = origin_noted(layer->cache, record->op, record->project);
    return noted ? strcmp(noted, op->origin) == 0
                 : !record->project || record->project == origin_project(op->origin);
}

/* Another project's winner serves only the same code under the same checks. */
static bool is_relevant(const Op *op, const Entry *entry) {
    uint64_t ours = entry->own ? 0 : op_reference_id(op), theirs = entry->record->reference_id;
    return entry->own ||
           (!entry->stale && (op->always_right || !ours || !theirs || ours == theirs));
}

/* Entries come in the order of their layers. */
static bool supersedes(const Entry *entry, const Entry *earlier) {
    if (entry->stale != earlier->stale)
        return earlier->stale;
    if (entry->layer != earlier->layer)
        return false;
    return entry->own != earlier->own ? entry->own
                                      : strcmp(entry->record->date, earlier->record->date) >= 0;
}

/* Of this model's records for one bucket or shape, one counts: it may have replaced the others
 * because they are wrong. */
static void file_entry(Table *table, uint64_t key, Entry *entry) {
    Entry *earlier = map_find(&table->sites, key);
    entry->hidden = earlier && !supersedes(entry, earlier);
    if (entry->hidden)
        return;
    if (earlier)
        earlier->hidden = true;
    map_insert(&table->sites, &entry->node, key);
}

static int read_entry(const Op *op, Table *table, Entry *entry) {
    const Record *record = entry->record;
    if (record->space_version != op->version)
        return FAIL(SEGOPS_ERR_CACHE, "it is for version %d of the space, which is at version %d",
                    record->space_version, op->version);
    TRY(config_from_settings(op, record->params, record->param_count, &entry->config));
    entry->withdrawn = strcmp(record->verified, VERIFIED_WITHDRAWN) == 0;
    entry->same_model = record->sms == table->gpu.sms && strcmp(record->gpu, table->gpu.name) == 0;
    uint64_t key = hash_string(1, record->bucket);
    if (record->exact) {
        Env env = {.gpu = &table->gpu};
        TRY(shape_parse(op, record->bucket, &env));
        entry->bucket = bucket_around(op, &env);
        key = shape_key(op, &env);
    } else if (!bucket_parse(op, record->bucket, &entry->bucket))
        return FAIL(SEGOPS_ERR_CACHE, "the space has no bucket like %s", record->bucket);
    if (!entry->same_model)
        return SEGOPS_OK;
    if (!op->always_right)
        TRY(coverage_read(&table->buckets, &table->gpu, record, &table->arena, &entry->coverage));
    file_entry(table, key, entry);
    return SEGOPS_OK;
}

static void note_unusable(Table *table) {
    if (table->unusable_count++ == 0)
        table->unusable = arena_string(&table->arena, segops_last_error());
}

static void add_entry(const segops_op *op, Table *table, const Layer *layer, const Record *record) {
    Entry *entry = &table->entries[table->entry_count];
    *entry = (Entry){.record = record,
                     .layer = layer,
                     .own = is_own(op, layer, record),
                     .stale = !record_is_current(record, op->op, buffer_text(&table->assumptions))};
    if (!is_relevant(op->op, entry))
        return;
    if (read_entry(op->op, table, entry))
        note_unusable(table);
    else
        table->entry_count++;
}

static bool is_only_bucket(const char *text, const void *user) {
    const Table *table = user;
    Bucket bucket, own = buckets_get(&table->buckets, table->only_bucket);
    return bucket_parse(table->buckets.op, text, &bucket) &&
           bucket_equal(table->buckets.op, &bucket, &own);
}

/* With `env`, only for the bucket of its shape. */
static int fill_table(const segops_op *op, const Snapshot *snapshot, const Env *env, Table *table) {
    const segops *handle = op->handle;
    TRY(buckets_make(op->op, &table->gpu, &table->buckets));
    table->is_partial = env;
    table->only_bucket = env ? buckets_locate(&table->buckets, env) : 0;
    struct {
        Record *records;
        size_t count;
    } *layers = arena_alloc(&table->arena, (size_t)handle->layer_count + 1, sizeof *layers);
    if (!layers)
        return FAIL_MEMORY();
    size_t total = 0;
    for (int i = 0; i < handle->layer_count; i++) {
        const Cache *cache = snapshot->layers[i].cache;
        if (cache && cache_some_records(cache, op->op->name, env ? is_only_bucket : NULL, table,
                                        &table->arena, &layers[i].records, &layers[i].count)) {
            layers[i].count = 0;
            note_unusable(table);
        }
        total += layers[i].count;
    }
    table->entries = arena_alloc(&table->arena, total + 1, sizeof *table->entries);
    if (!table->entries)
        return FAIL_MEMORY();
    assumptions_print(op->op, &table->assumptions);
    TRY(buffer_check(&table->assumptions));
    TRY(map_init(&table->sites, 2 * total));
    TRY(map_init(&table->rankings, env ? 1 : table->buckets.count));
    for (int i = 0; i < handle->layer_count; i++)
        for (size_t r = 0; r < layers[i].count; r++)
            if (layers[i].records[r].cc == table->gpu.cc)
                add_entry(op, table, &snapshot->layers[i], &layers[i].records[r]);
    return nearby_index(table);
}

void table_release(void *node) {
    Table *table = node;
    buffer_free(&table->assumptions);
    map_free(&table->sites, NULL);
    map_free(&table->rankings, NULL);
    arena_free(&table->arena);
    free(table);
}

static int add_table(segops_op *op, Snapshot *snapshot, const Gpu *gpu, const Env *env,
                     uint64_t key, Table **found) {
    Table *table = calloc(1, sizeof *table);
    if (!table)
        return FAIL_MEMORY();
    table->gpu = *gpu;
    int error = fill_table(op, snapshot, env, table);
    if (error) {
        table_release(table);
        return error;
    }
    map_insert(&snapshot->tables, &table->node, key);
    *found = table;
    return SEGOPS_OK;
}

static uint64_t table_key(const segops_op *op, const Gpu *gpu, bool is_partial) {
    uint64_t key = hash_string((uint64_t)gpu->cc << 32 | (unsigned)gpu->sms, gpu->name);
    return hash_word(key, 2 * op->serial + is_partial);
}

static int find_or_add(segops_op *op, const Gpu *gpu, const Env *env, Table **table) {
    uint64_t key = table_key(op, gpu, env);
    Snapshot *snapshot = op->handle->current;
    *table = map_find(&snapshot->tables, key);
    if (*table)
        return SEGOPS_OK;
    pthread_mutex_lock(&op->handle->lock);
    *table = map_find(&snapshot->tables, key);
    int error = *table ? SEGOPS_OK : add_table(op, snapshot, gpu, env, key, table);
    pthread_mutex_unlock(&op->handle->lock);
    return error;
}

int table_find(segops_op *op, const Gpu *gpu, Table **table) {
    return find_or_add(op, gpu, NULL, table);
}

int table_find_for(segops_op *op, const Env *env, Table **table) {
    const Snapshot *snapshot = op->handle->current;
    *table = map_find(&snapshot->tables, table_key(op, env->gpu, false));
    if (*table)
        return SEGOPS_OK;
    TRY(find_or_add(op, env->gpu, env, table));
    bool fits = (*table)->only_bucket == buckets_locate(&(*table)->buckets, env);
    return fits ? SEGOPS_OK : table_find(op, env->gpu, table);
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
    return a->distance < b->distance;
}

/* Where any configuration is right everywhere, a second entry with the same one adds nothing. */
static bool repeats(const Op *op, const Ranked *a, const Ranked *b) {
    const Entry *first = a->advice.entry, *second = b->advice.entry;
    return op->always_right && entry_may_lend(first) && entry_may_lend(second) &&
           config_equal(&first->config, &second->config);
}

/* Keeps the best entries. */
static void offer(const Op *op, Ranking *ranking, Ranked ranked) {
    int place = 0;
    for (; place < ranking->count && !is_ahead(&ranked, &ranking->best[place]); place++)
        if (repeats(op, &ranking->best[place], &ranked))
            return;
    if (place == RANKED)
        return;
    int dropped = place;
    while (dropped < ranking->count && dropped < RANKED - 1 &&
           !repeats(op, &ranking->best[dropped], &ranked))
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
    size_t count =
        nearby_find(table, &bucket, table->buckets.op->always_right ? SEEN_FOR_DISTINCT : RANKED);
    for (size_t i = 0; i < count; i++) {
        Ranked ranked = rank_entry(table, &bucket, table->nearby[i]);
        if (entry_may_lend(table->nearby[i]) || ranked.advice.match == SEGOPS_MATCH_BUCKET)
            offer(table->buckets.op, ranking, ranked);
    }
    map_insert(&table->rankings, &ranking->node, key);
    return ranking;
}

int table_advise_bucket(segops_op *op, Table *table, size_t index, Advice *advice, int *count) {
    uint64_t key = hash_word(0, index);
    const Ranking *ranking = map_find(&table->rankings, key);
    if (!ranking) {
        pthread_mutex_lock(&op->handle->lock);
        ranking = add_ranking(table, index, key);
        pthread_mutex_unlock(&op->handle->lock);
    }
    if (!ranking)
        return FAIL_MEMORY();
    for (int i = 0; i < ranking->count; i++)
        advice[(*count)++] = ranking->best[i].advice;
    return SEGOPS_OK;
}

int table_advise(segops_op *op, Table *table, const Env *env, Advice *advice, int *count) {
    const Entry *exact = map_find(&table->sites, shape_key(op->op, env));
    *count = 0;
    if (exact)
        advice[(*count)++] = (Advice){exact, SEGOPS_MATCH_SHAPE};
    return table_advise_bucket(op, table, buckets_locate(&table->buckets, env), advice, count);
}
