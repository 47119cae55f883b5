#include "tuner/report/study.h"

#include "runtime/plan/coverage.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double MAX_SLOWDOWN = 1e9;

/* A record or a trial, under its key. */
typedef struct {
    Study key;
    const Trial *trial;
} Keyed;

#define KEY_OF(item)                                                                               \
    (Study) {                                                                                      \
        .op = (item)->op, .gpu = (item)->gpu, .bucket = (item)->bucket, .cc = (item)->cc,          \
        .sms = (item)->sms, .exact = (item)->exact, .project = (item)->project                     \
    }

static int compare_numbers(int a, int b) { return (a > b) - (a < b); }

static int compare_families(const Study *a, const Study *b) {
    int order = strcmp(a->gpu, b->gpu);
    order = order ? order : compare_numbers(a->cc, b->cc);
    order = order ? order : compare_numbers(a->sms, b->sms);
    order = order ? order : strcmp(a->op, b->op);
    return order ? order : compare_numbers(a->exact, b->exact);
}

static int compare_keys(const Study *a, const Study *b) {
    int order = compare_families(a, b);
    return order || a->bucket == b->bucket ? order : strverscmp(a->bucket, b->bucket);
}

bool studies_are_siblings(const Study *a, const Study *b) {
    return compare_families(a, b) == 0 && a->project == b->project;
}

static int by_family_then_project(const void *left, const void *right) {
    const Study *a = left, *b = right;
    int order = compare_families(a, b);
    order = order ? order : (a->project > b->project) - (a->project < b->project);
    return order ? order : compare_keys(a, b);
}

static int by_key_then_arrival(const void *left, const void *right) {
    const Keyed *a = left, *b = right;
    int order = compare_keys(&a->key, &b->key);
    if (order || !a->trial || !b->trial)
        return order ? order : compare_numbers(!a->trial, !b->trial);
    return (a->trial > b->trial) - (a->trial < b->trial);
}

const Timing *trial_slowest(const Trial *trial) {
    const Timing *slowest = NULL;
    for (size_t i = 0; i < trial->timing_count; i++)
        if (trial->timings[i].us > (slowest ? slowest->us : 0))
            slowest = &trial->timings[i];
    return trial->verdict == VERDICT_OK || trial->verdict == VERDICT_SCREENED ? slowest : NULL;
}

/* `ranking.count` for one that is not known. */
static int find_data_set(const Study *study, const char *name) {
    int set = 0;
    while (set < study->ranking.count && strcmp(study->data_sets[set], name) != 0)
        set++;
    return set;
}

static void list_data_sets(Study *study, const Trial *trial) {
    for (size_t i = 0; i < trial->timing_count && study->ranking.count < MAX_DATA_SETS; i++) {
        const Timing *timing = &trial->timings[i];
        int set = find_data_set(study, timing->data_set);
        study->ranking.count += set == study->ranking.count;
        study->data_sets[set] = timing->data_set;
        study->ranking.size_of[set] = timing->size;
    }
}

static Candidate candidate_of(const Study *study, const Trial *trial) {
    bool by_energy = study->winner && strcmp(study->winner->objective, "energy") == 0;
    Candidate candidate = {.verdict = trial->verdict, .is_settled = true};
    for (size_t i = 0; i < trial->timing_count; i++) {
        Timing timing = trial->timings[i];
        int set = find_data_set(study, timing.data_set);
        timing.gpu_us = timing.gpu_us > 0 ? timing.gpu_us : timing.us;
        timing.joules = by_energy ? timing.joules : 0;
        if (set < study->ranking.count && (by_energy ? timing.joules : timing.us) > 0)
            candidate.measures[set] = measure_of_timing(&timing);
    }
    return candidate;
}

static int rank_trials(Study *study, Arena *arena) {
    Ranking *ranking = &study->ranking;
    for (size_t i = 0; i < study->trial_count; i++)
        if (study->trials[i]->verdict == VERDICT_OK)
            list_data_sets(study, study->trials[i]);
    for (int set = 0; set < ranking->count; set++)
        ranking->size_of[set] %= ranking->count; /* a log may say anything */
    if (!ranking->count)
        return SEGOPS_OK;
    Candidate *kept = arena_alloc(arena, 2, sizeof *kept);
    if (!kept)
        return FAIL_MEMORY();
    for (size_t i = 0; i < study->trial_count; i++) {
        Candidate candidate = candidate_of(study, study->trials[i]);
        if (study->trials[i]->is_default && candidate_is_complete(&candidate, ranking))
            ranking->by_default = memcpy(&kept[0], &candidate, sizeof candidate);
    }
    for (size_t i = 0; i < study->trial_count; i++) {
        Candidate candidate = candidate_of(study, study->trials[i]);
        if (ranking_offer(ranking, &candidate))
            ranking->leader = memcpy(&kept[1], &candidate, sizeof candidate);
    }
    return SEGOPS_OK;
}

/* A trial that names no project may be of any. */
static bool is_of(const Trial *trial, const Study *study) {
    return !trial->project || !study->project || trial->project == study->project;
}

/* The items share the study's key, but for their projects. */
static int fill_study(const Keyed *items, size_t count, Arena *arena, Study *study) {
    const Trial **trials = arena_alloc(arena, count, sizeof(const Trial *)), *latest = NULL;
    if (!trials)
        return FAIL_MEMORY();
    for (size_t i = 0; i < count && items[i].trial; i++)
        if (is_of(items[i].trial, study) &&
            (!latest || strcmp(items[i].trial->date, latest->date) >= 0))
            latest = items[i].trial;
    for (size_t i = 0; latest && i < count && items[i].trial; i++)
        if (items[i].trial->setup == latest->setup)
            trials[study->trial_count++] = items[i].trial;
    study->trials = trials;
    return rank_trials(study, arena);
}

/* Records sort last, and each has a study. So has a key with none. */
static bool has_study(const Keyed *items, size_t total, size_t i) {
    return !items[i].trial || i + 1 == total || compare_keys(&items[i].key, &items[i + 1].key) != 0;
}

static int group(const Keyed *items, size_t total, Arena *arena, Study **studies, size_t *count) {
    size_t distinct = 0;
    for (size_t i = 0; i < total; i++)
        distinct += has_study(items, total, i);
    *studies = arena_alloc(arena, distinct, sizeof **studies);
    if (!*studies)
        return FAIL_MEMORY();
    for (size_t first = 0, i = 0; i < total; i++) {
        if (!has_study(items, total, i))
            continue;
        while (compare_keys(&items[first].key, &items[i].key) != 0)
            first++;
        (*studies)[*count] = items[i].key;
        TRY(fill_study(items + first, i + 1 - first, arena, &(*studies)[(*count)++]));
    }
    qsort(*studies, *count, sizeof **studies, by_family_then_project);
    return SEGOPS_OK;
}

int studies_gather(const char *cache_path, const Record *records, size_t record_count, Arena *arena,
                   Study **studies, size_t *count) {
    *count = 0;
    Trial *trials;
    size_t trial_count;
    TRY(trial_log_read(cache_path, arena, &trials, &trial_count));
    size_t total = trial_count + record_count;
    Keyed *items = calloc(total + 1, sizeof *items);
    if (!items)
        return FAIL_MEMORY();
    for (size_t i = 0; i < trial_count; i++)
        items[i] = (Keyed){KEY_OF(&trials[i]), &trials[i]};
    for (size_t i = 0; i < record_count; i++) {
        items[trial_count + i].key = KEY_OF(&records[i]);
        if (strcmp(records[i].verified, VERIFIED_WITHDRAWN) != 0)
            items[trial_count + i].key.winner = &records[i];
    }
    qsort(items, total, sizeof *items, by_key_then_arrival);
    int error = group(items, total, arena, studies, count);
    free(items);
    return error;
}

double study_slowdown(const Study *study, const Trial *trial) {
    Candidate candidate = candidate_of(study, trial);
    double score = candidate_score(&candidate, &study->ranking);
    return isinf(score) ? 0
                        : fmin(fmax(score / ranking_best_score(&study->ranking), 1), MAX_SLOWDOWN);
}

double study_worst_ratio(const Study *study, const Trial *trial) {
    const Candidate *leader = study->ranking.leader, candidate = candidate_of(study, trial);
    double worst = 0;
    for (int set = 0; leader && set < study->ranking.count; set++)
        if (candidate.measures[set].samples)
            worst = fmax(worst, measure_cost(&candidate.measures[set]) /
                                    measure_cost(&leader->measures[set]));
    return worst > 0 ? fmin(fmax(worst, 1), MAX_SLOWDOWN) : 0;
}

double study_time_us(const Study *study, const Trial *trial) {
    const Timing *slowest = trial_slowest(trial);
    const Candidate *leader = study->ranking.leader;
    if (!slowest || !leader || (!trial->partial && trial->verdict == VERDICT_OK))
        return slowest ? slowest->us : 0;
    return fmax(slowest->us,
                study_worst_ratio(study, trial) * candidate_worst_us(leader, &study->ranking));
}

int name_list_add(NameList *list, const char *name) {
    for (int i = 0; i < list->count; i++)
        if (list->names[i] == name || strcmp(list->names[i], name) == 0)
            return i;
    if (list->count == MAX_NAMES)
        return -1;
    list->names[list->count] = name;
    return list->count++;
}

const char *setting_value(const Setting *settings, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (settings[i].name == name || strcmp(settings[i].name, name) == 0)
            return settings[i].value;
    return NULL;
}
