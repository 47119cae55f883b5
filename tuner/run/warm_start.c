#include "tuner/run/warm_start.h"

#include "base/hash.h"
#include "runtime/plan/assumptions.h"
#include "tuner/process/system.h"
#include "tuner/store/merge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Another model's winner for a bucket is as good a hint as this model's for the next bucket. */
static const double OTHER_MODEL_DISTANCE = 1;

typedef struct {
    MapNode node;
    const Record **records; /* in the order of their layers */
    size_t record_count;
    const Trial **trials;
    size_t trial_count;
} SitePast;

static uint64_t site_key(const char *op, const char *gpu, int cc, int sms, const char *bucket,
                         bool exact) {
    uint64_t hash = hash_word(hash_word(exact, (uint64_t)cc), (uint64_t)sms);
    return hash_string(hash_string(hash_string(hash, op), gpu), bucket);
}
#define KEY_OF(item)                                                                               \
    site_key((item)->op, (item)->gpu, (item)->cc, (item)->sms, (item)->bucket, (item)->exact)

static SitePast *site_past(Past *past, uint64_t key) {
    SitePast *site = map_find(&past->by_site, key);
    if (!site) {
        site = must(arena_alloc(&past->memory, 1, sizeof *site));
        map_insert(&past->by_site, &site->node, key);
    }
    return site;
}

/* A missing file has none. Leaves the cache in `kept`, if that is set. */
static int add_records(Past *past, const char *path, Cache **kept) {
    Cache *cache;
    Record *records;
    size_t count = 0;
    int error = cache_open(path, &cache);
    if (error)
        return error == SEGOPS_ERR_NOT_FOUND ? SEGOPS_OK : error;
    error = cache_records(cache, NULL, &past->memory, &records, &count);
    for (size_t i = 0; !error && i < count; i++)
        *PUSH(past->records, past->record_count) = records[i];
    if (kept)
        *kept = cache;
    else
        cache_close(cache);
    return error;
}

static void add_other_layers(Past *past, const char *home) {
    Buffer paths = {0};
    if (!cache_layer_paths(&paths))
        for (size_t at = 0; at < paths.length; at += strlen(paths.data + at) + 1)
            if (strcmp(paths.data + at, home) != 0)
                add_records(past, paths.data + at, NULL);
    buffer_free(&paths);
}

static void index_records(Past *past) {
    for (size_t i = 0; i < past->record_count; i++) {
        SitePast *site = site_past(past, KEY_OF(&past->records[i]));
        site->records = must_grow((void *)site->records, site->record_count, sizeof(Record *));
        site->records[site->record_count++] = &past->records[i];
    }
}

int past_read(const char *home, const char *cache, const char *trials_of, Past *past) {
    *past = (Past){0};
    pthread_mutex_init(&past->lock, NULL);
    TRY(add_records(past, home, &past->home));
    past->first_count = past->record_count;
    if (strcmp(cache, home) != 0)
        TRY(add_records(past, cache, NULL));
    past->own_count = past->record_count;
    add_other_layers(past, home);
    if (trials_of)
        TRY(trial_log_read(trials_of, &past->memory, &past->trials, &past->trial_count));
    TRY(map_init(&past->by_site, past->record_count + past->trial_count / 16));
    index_records(past);
    for (const Trial *trial = past->trials; trial && trial < past->trials + past->trial_count;
         trial++) {
        SitePast *site = site_past(past, KEY_OF(trial));
        site->trials = must_grow((void *)site->trials, site->trial_count, sizeof(Trial *));
        site->trials[site->trial_count++] = trial;
    }
    return SEGOPS_OK;
}

static void release_site(void *node) {
    const SitePast *site = node;
    free((void *)site->records);
    free((void *)site->trials);
}

void past_free(Past *past) {
    map_free(&past->by_site, release_site);
    arena_free(&past->memory);
    cache_close(past->home);
    free(past->records);
    free(past->hints);
}

static const SitePast *find_site(const Past *past, const Job *job) {
    const Site *site = &job->site;
    return map_find(&past->by_site, site_key(site->op->name, site->gpu->name, site->gpu->cc,
                                             site->gpu->sms, job->key, site->exact));
}

/* How well the record stands for the job; 0 where it does not. */
static int rate_record(const Past *past, const Job *job, const Record *record) {
    enum { STRAY = 1, OWN = 2, SAME_CODE = 4, OWN_FILE = 8 };
    const Op *op = job->site.op;
    bool is_own = project_owns(job->project, record);
    bool same_checks = !record->reference_id || record->reference_id == op_reference_id(op);
    bool same_code =
        record->fingerprint == op->fingerprint && (is_own || same_checks || op->always_right);
    if (!is_own && !same_code)
        return past->takes_strays && project_may_own(job->project, past->home, record) ? STRAY : 0;
    return OWN * is_own + SAME_CODE * same_code +
           OWN_FILE * (record < past->records + past->own_count);
}

/* An earlier layer's record counts; of the run's own, the one that a merge would keep. */
const Record *past_record(const Past *past, const Job *job, bool any_layer) {
    const SitePast *site = find_site(past, job);
    const Record *best = NULL;
    int best_rating = 0;
    for (size_t i = 0; site && i < site->record_count; i++) {
        const Record *record = site->records[i];
        bool in_own_file = record < past->records + past->own_count;
        int rating = in_own_file || any_layer ? rate_record(past, job, record) : 0;
        if (rating > best_rating ||
            (best && rating == best_rating && in_own_file && record_outranks(record, best))) {
            best = record;
            best_rating = rating;
        }
    }
    return best;
}

bool past_has_twin(const Past *past, const Job *job, const Record *record) {
    const SitePast *site = find_site(past, job);
    for (size_t i = 0; site && i < site->record_count; i++)
        if (site->records[i] != record && site->records[i]->fingerprint == record->fingerprint)
            return true;
    return false;
}

size_t past_trials(const Past *past, const Job *job, const Trial *const **trials) {
    const SitePast *site = find_site(past, job);
    *trials = site ? site->trials : NULL;
    return site ? site->trial_count : 0;
}

static bool read_bounds(const Op *op, const Gpu *gpu, const Record *record, Bucket *bucket) {
    Env env = {.gpu = gpu};
    if (!record->exact)
        return bucket_parse(op, record->bucket, bucket);
    if (shape_parse(op, record->bucket, &env))
        return false;
    *bucket = bucket_around(op, &env);
    return true;
}

static void learn_op(Past *past, const Op *op, const Gpu *gpu) {
    for (size_t i = 0; i < past->record_count; i++) {
        const Record *record = &past->records[i];
        Hint hint = {.op = op};
        if (strcmp(record->op, op->name) != 0 || !read_bounds(op, gpu, record, &hint.bucket) ||
            config_from_settings(op, record->params, record->param_count, &hint.config))
            continue;
        hint.gpu = record->sms == gpu->sms && strcmp(record->gpu, gpu->name) == 0 ? gpu : NULL;
        *PUSH(past->hints, past->hint_count) = hint;
    }
}

void past_learn(Past *past, const JobList *list) {
    for (int space = 0; space < list->spaces->count; space++)
        for (int op = 0; op < list->spaces->all[space].space->op_count; op++)
            learn_op(past, &list->spaces->all[space].space->ops[op], &list->gpu);
}

void past_add_hint(Past *past, const Site *site, const Config *config) {
    pthread_mutex_lock(&past->lock);
    *PUSH(past->hints, past->hint_count) = (Hint){site->op, site->gpu, site->bucket, *config};
    pthread_mutex_unlock(&past->lock);
}

int past_hints(Past *past, const Site *site, Config *configs, int most) {
    pthread_mutex_lock(&past->lock);
    const Hint *hints = past->hints;
    double *distances = must_alloc(past->hint_count, sizeof *distances);
    for (size_t i = 0; i < past->hint_count; i++)
        distances[i] = hints[i].op != site->op
                           ? INFINITY
                           : bucket_distance(site->op, &site->bucket, &hints[i].bucket) +
                                 (hints[i].gpu == site->gpu ? 0 : OTHER_MODEL_DISTANCE);
    int count = 0;
    while (count < most && past->hint_count) {
        size_t nearest = 0;
        for (size_t i = 1; i < past->hint_count; i++)
            nearest = distances[i] < distances[nearest] ? i : nearest;
        if (isinf(distances[nearest]))
            break;
        configs[count++] = hints[nearest].config;
        for (size_t i = 0; i < past->hint_count; i++)
            if (config_equal(&hints[i].config, &hints[nearest].config))
                distances[i] = INFINITY;
    }
    pthread_mutex_unlock(&past->lock);
    free(distances);
    return count;
}
