#include "tuner/store/history.h"

#include "base/hash.h"
#include "runtime/plan/assumptions.h"
#include "tuner/process/system.h"
#include "tuner/store/merge.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    MapNode node;
    const Record **records; /* in the order of their layers */
    size_t record_count;
    const Trial **trials;
    size_t trial_count;
} SiteHistory;

static uint64_t site_key(const char *op, const char *gpu, int cc, int sms, const char *bucket,
                         bool exact) {
    uint64_t hash = hash_word(hash_word(exact, (uint64_t)cc), (uint64_t)sms);
    return hash_string(hash_string(hash_string(hash, op), gpu), bucket);
}
#define KEY_OF(item)                                                                               \
    site_key((item)->op, (item)->gpu, (item)->cc, (item)->sms, (item)->bucket, (item)->exact)

static int add_site(History *history, uint64_t key, SiteHistory **known) {
    *known = map_find(&history->by_site, key);
    if (*known)
        return SEGOPS_OK;
    *known = arena_alloc(&history->memory, 1, sizeof **known);
    if (!*known)
        return FAIL_MEMORY();
    map_insert(&history->by_site, &(*known)->node, key);
    return SEGOPS_OK;
}

/* A missing file has none. Leaves the cache in `kept`, if that is set. */
static int add_records(History *history, const char *path, Cache **kept) {
    Cache *cache;
    Record *records;
    size_t count = 0;
    int error = cache_open(path, &cache);
    if (error)
        return error == SEGOPS_ERR_NOT_FOUND ? SEGOPS_OK : error;
    error = cache_records(cache, NULL, &history->memory, &records, &count);
    for (size_t i = 0; !error && i < count; i++)
        error = PUSH(history->records, history->record_count, records[i]);
    if (kept)
        *kept = cache;
    else
        cache_close(cache);
    return error;
}

static void add_other_layers(History *history, const char *home) {
    Buffer paths = {0};
    if (!cache_layer_paths(&paths))
        for (size_t at = 0; at < paths.length; at += strlen(paths.data + at) + 1)
            if (strcmp(paths.data + at, home) != 0)
                add_records(history, paths.data + at, NULL);
    buffer_free(&paths);
}

static int index_by_site(History *history) {
    SiteHistory *known;
    TRY(map_init(&history->by_site, history->record_count + history->trial_count / 16));
    for (size_t i = 0; i < history->record_count; i++) {
        TRY(add_site(history, KEY_OF(&history->records[i]), &known));
        TRY(PUSH(known->records, known->record_count, &history->records[i]));
    }
    for (size_t i = 0; i < history->trial_count; i++) {
        TRY(add_site(history, KEY_OF(&history->trials[i]), &known));
        TRY(PUSH(known->trials, known->trial_count, &history->trials[i]));
    }
    return SEGOPS_OK;
}

int history_read(const char *home, const char *cache, const char *trials_of, History *history) {
    *history = (History){0};

    TRY(add_records(history, home, &history->home));
    history->first_count = history->record_count;
    if (strcmp(cache, home) != 0)
        TRY(add_records(history, cache, NULL));
    history->own_count = history->record_count;
    add_other_layers(history, home);
    if (trials_of)
        TRY(trial_log_read(trials_of, &history->memory, &history->trials, &history->trial_count));
    return index_by_site(history);
}

static void release_site(void *node) {
    const SiteHistory *known = node;
    free((void *)known->records);
    free((void *)known->trials);
}

void history_free(History *history) {
    map_free(&history->by_site, release_site);
    arena_free(&history->memory);
    cache_close(history->home);
    free(history->records);
}

static const SiteHistory *find_site(const History *history, const Site *site) {
    return map_find(&history->by_site, site_key(site->op->name, site->gpu->name, site->gpu->cc,
                                                site->gpu->sms, site->key, site->exact));
}

/* How well the record stands for the project's op; 0 where it does not. */
static int rate_record(const History *history, const Project *project, const Record *record) {
    enum { STRAY = 1, OWN = 2, SAME_CODE = 4, OWN_FILE = 8 };
    const Op *op = project->op;
    bool is_own = project_owns(project, record);
    bool same_checks = !record->reference_id || record->reference_id == op_reference_id(op);
    bool same_code =
        record->fingerprint == op->fingerprint && (is_own || same_checks || op->always_right);
    if (!is_own && !same_code)
        return history->takes_strays && project_may_own(project, history->home, record) ? STRAY : 0;
    return OWN * is_own + SAME_CODE * same_code +
           OWN_FILE * (record < history->records + history->own_count);
}

/* An earlier layer's record counts; of the run's own, the one that a merge would keep. */
const Record *history_record(const History *history, const Site *site, const Project *project,
                             bool any_layer) {
    const SiteHistory *known = find_site(history, site);
    const Record *best = NULL;
    int best_rating = 0;
    for (size_t i = 0; known && i < known->record_count; i++) {
        const Record *record = known->records[i];
        bool in_own_file = record < history->records + history->own_count;
        int rating = in_own_file || any_layer ? rate_record(history, project, record) : 0;
        if (rating > best_rating ||
            (best && rating == best_rating && in_own_file && record_outranks(record, best))) {
            best = record;
            best_rating = rating;
        }
    }
    return best;
}

bool history_has_twin(const History *history, const Site *site, const Record *record) {
    const SiteHistory *known = find_site(history, site);
    for (size_t i = 0; known && i < known->record_count; i++)
        if (known->records[i] != record && known->records[i]->fingerprint == record->fingerprint)
            return true;
    return false;
}

bool record_is_of_gpu(const Record *record, const Gpu *gpu) {
    return record->sms == gpu->sms && strcmp(record->gpu, gpu->name) == 0;
}

size_t history_trials(const History *history, const Site *site, const Trial *const **trials) {
    const SiteHistory *known = find_site(history, site);
    *trials = known ? known->trials : NULL;
    return known ? known->trial_count : 0;
}
