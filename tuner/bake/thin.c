#include "tuner/bake/thin.h"

#include "base/file.h"
#include "runtime/plan/config.h"
#include "runtime/plan/coverage.h"
#include "tuner/bake/cover.h"
#include "tuner/process/child.h"
#include "tuner/process/system.h"
#include "tuner/report/study.h"
#include "tuner/segtune.h"
#include "tuner/store/freshness.h"

#include <stdio.h>
#include <string.h>

/* The buckets of one op on one GPU, and what each could take. */
typedef struct {
    const Op *op;
    const char *space;
    double most_loss;
    Config *configs;
    Offer *offers;
    const Trial **trials; /* of each offer; NULL for the bucket's winner */
    size_t config_count, offer_count, trial_count;
} Group;

static bool read_config(const Op *op, const Setting *params, size_t count, Config *config) {
    return !config_from_settings(op, params, count, config);
}

static int add_offer(Group *group, size_t bucket, const Config *config, const Trial *trial) {
    size_t index = 0;
    while (index < group->config_count && !config_equal(&group->configs[index], config))
        index++;
    if (index == group->config_count)
        TRY(PUSH(group->configs, group->config_count, *config));
    TRY(PUSH(group->trials, group->trial_count, trial));
    return PUSH(group->offers, group->offer_count, (Offer){bucket, index});
}

static bool is_comparable(const Study *study, const Trial *trial) {
    return trial->verdict == VERDICT_OK && !trial->partial &&
           (!trial->fingerprint || trial->fingerprint == study->winner->fingerprint);
}

/* On the data set where it is furthest behind the best trial. */
static double loss_of(const Study *study, const Trial *trial) {
    return study_worst_ratio(study, trial) - 1;
}

static int add_offers(Group *group, size_t bucket, const Study *study, const Config *winner) {
    TRY(add_offer(group, bucket, winner, NULL));
    for (size_t i = 0; i < study->trial_count; i++) {
        const Trial *trial = study->trials[i];
        Config config;
        if (is_comparable(study, trial) && loss_of(study, trial) >= 0 &&
            loss_of(study, trial) <= group->most_loss &&
            read_config(group->op, trial->params, trial->param_count, &config) &&
            !config_equal(&config, winner))
            TRY(add_offer(group, bucket, &config, trial));
    }
    return SEGOPS_OK;
}

static int substitute(Thinning *thinning, const Group *group, const Study *study,
                      const Trial *trial) {
    Record *record = (Record *)study->winner;
    TRY(PUSH(thinning->substitutions, thinning->count,
             (Substitution){record, *record, group->op->always_right ? NULL : group->space,
                            loss_of(study, trial)}));
    record->params = trial->params;
    record->param_count = trial->param_count;
    record->time_us = study_time_us(study, trial);
    record->registers = trial->resources.registers;
    record->local_bytes = trial->resources.local_bytes;
    record->shared_bytes = trial->resources.shared_bytes;
    record->occupancy = trial->resources.occupancy;
    record->verified = group->op->always_right ? record->verified : VERIFIED_NOWHERE;
    return SEGOPS_OK;
}

/* A bucket keeps its winner if that is chosen, and else takes the fastest that is. */
static int apply_choice(Thinning *thinning, const Group *group, const Study *studies,
                        const bool *is_chosen) {
    for (size_t first = 0, end; first < group->offer_count; first = end) {
        const Study *study = &studies[group->offers[first].bucket];
        const Trial *best = NULL;
        for (end = first + 1; end < group->offer_count && group->trials[end]; end++)
            if (is_chosen[group->offers[end].config] &&
                (!best || loss_of(study, group->trials[end]) < loss_of(study, best)))
                best = group->trials[end];
        if (best && !is_chosen[group->offers[first].config])
            TRY(substitute(thinning, group, study, best));
    }
    return SEGOPS_OK;
}

static int thin_group(Thinning *thinning, Group *group, const Study *studies, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const Record *record = studies[i].winner;
        Config winner;
        if (record && freshness_for(group->op, record) == FRESHNESS_FRESH &&
            read_config(group->op, record->params, record->param_count, &winner))
            TRY(add_offers(group, i, &studies[i], &winner));
    }
    bool *is_chosen = arena_alloc(&thinning->memory, group->config_count + 1, sizeof *is_chosen);
    if (!is_chosen)
        return FAIL_MEMORY();
    TRY(cover_choose(group->offers, group->offer_count, group->config_count, is_chosen));
    return apply_choice(thinning, group, studies, is_chosen);
}

static bool share_group(const Study *a, const Study *b) {
    return a->sms == b->sms && a->project == b->project && strcmp(a->gpu, b->gpu) == 0 &&
           strcmp(a->op, b->op) == 0;
}

static int choose_substitutes(const char *path, const SpaceList *spaces, double most_loss,
                              Listing *listing, Thinning *thinning) {
    Study *studies;
    size_t count;
    TRY(studies_gather(path, listing->records, listing->count, &thinning->memory, &studies,
                       &count));
    bool has_trials = false;
    for (size_t first = 0, end; first < count; first = end) {
        int space, op;
        for (end = first; end < count && share_group(&studies[first], &studies[end]); end++)
            has_trials |= studies[end].trial_count > 0;
        if (!spaces_find_op(spaces, studies[first].op, &space, &op))
            continue;
        Group group = {.op = &spaces->all[space].space->ops[op],
                       .space = spaces->all[space].name,
                       .most_loss = most_loss};
        int error = thin_group(thinning, &group, studies + first, end - first);
        free(group.configs);
        free(group.offers);
        free((void *)group.trials);
        TRY(error);
    }
    return has_trials ? SEGOPS_OK
                      : FAIL(SEGOPS_ERR_NOT_FOUND, "--loss needs the trial log, %s.trials", path);
}

/* With the notes and baked spaces of the listing's cache. */
static int write_cache(const char *path, const Listing *listing, const Record *records,
                       size_t count) {
    CacheChange change = {.records = records, .record_count = count};
    change.blob_count = cache_blobs(listing->cache, "", &change.blobs);
    return cache_update(path, &change);
}

static bool have_same_params(const Record *a, const Record *b) {
    bool same = a->param_count == b->param_count;
    for (size_t i = 0; same && i < a->param_count; i++) {
        const char *other = setting_value(b->params, b->param_count, a->params[i].name);
        same = other && strcmp(other, a->params[i].value) == 0;
    }
    return same;
}

/* A bucket whose substitute has failed its checks gets its winner back. */
static int take_checked(Thinning *thinning, const char *path, Substitution *substitution) {
    Cache *cache;
    Record *records;
    size_t count = 0;
    TRY(cache_open(path, &cache));
    int error = cache_records(cache, substitution->record->op, &thinning->memory, &records, &count);
    cache_close(cache);
    for (size_t i = 0; !error && i < count; i++)
        if (records_share_site(&records[i], substitution->record) &&
            strcmp(records[i].verified, VERIFIED_NOWHERE) == 0)
            error = FAIL(SEGOPS_ERR_NO_GPU,
                         "--loss gives %s %s another configuration, which must be checked on the "
                         "%s as its winner was: run this there, or make the space always_right",
                         records[i].op, records[i].bucket, records[i].gpu);
        else if (records_share_site(&records[i], substitution->record) &&
                 records[i].verified[0] == '[' &&
                 have_same_params(&records[i], substitution->record))
            *substitution->record = records[i];
    if (strcmp(substitution->record->verified, VERIFIED_NOWHERE) == 0) {
        *substitution->record = substitution->before;
        substitution->record = NULL;
    }
    return error;
}

/* A refresh checks whichever of the cache's records are for this machine's GPUs. */
static int check_substitutes(const SpaceList *spaces, const Listing *listing, Thinning *thinning) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/checks.lmdb", thinning->folder.data);
    Record *records = arena_alloc(&thinning->memory, thinning->count + 1, sizeof *records);
    size_t count = 0, kept = 0;
    if (!records)
        return FAIL_MEMORY();
    for (size_t i = 0; i < thinning->count; i++)
        if (thinning->substitutions[i].space)
            records[count++] = *thinning->substitutions[i].record;
    TRY(write_cache(path, listing, records, count));
    for (int i = 0; count && i < spaces->count; i++)
        segtune_space(&(segtune_options){.size = sizeof(segtune_options),
                                         .space = spaces->all[i].name,
                                         .cache = path,
                                         .devices = "all",
                                         .refresh = true,
                                         .worker = OWN_EXECUTABLE},
                      NULL);
    for (size_t i = 0; i < thinning->count; i++) {
        Substitution *substitution = &thinning->substitutions[i];
        if (substitution->space)
            TRY(take_checked(thinning, path, substitution));
        if (substitution->record)
            thinning->substitutions[kept++] = *substitution;
    }
    thinning->count = kept;
    return SEGOPS_OK;
}

/* Of the spaces' ops, with each GPU's apart. */
static size_t count_configs(const SpaceList *spaces, const Listing *listing, size_t *buckets) {
    size_t count = *buckets = 0;
    for (const Record *record = listing->records; record < listing->records + listing->count;
         record++) {
        const Record *twin = listing->records;
        if (!spaces_have_op(spaces, record->op))
            continue;
        while (strcmp(twin->op, record->op) != 0 || strcmp(twin->gpu, record->gpu) != 0 ||
               !have_same_params(twin, record))
            twin++;
        count += twin == record;
        ++*buckets;
    }
    return count;
}

int thinning_run(const char *path, const SpaceList *spaces, double most_loss, Listing *listing,
                 Thinning *thinning) {
    TRY(file_make_temporary_folder(&thinning->folder));
    snprintf(thinning->path, sizeof thinning->path, "%s/thinned.lmdb", thinning->folder.data);
    thinning->configs_before = count_configs(spaces, listing, &thinning->buckets);
    TRY(choose_substitutes(path, spaces, most_loss, listing, thinning));
    TRY(check_substitutes(spaces, listing, thinning));
    thinning->configs_after = count_configs(spaces, listing, &thinning->buckets);
    return write_cache(thinning->path, listing, listing->records, listing->count);
}

void thinning_close(Thinning *thinning) {
    if (thinning->folder.length)
        file_remove_folder(thinning->folder.data);
    buffer_free(&thinning->folder);
    free(thinning->substitutions);
    arena_free(&thinning->memory);
}
