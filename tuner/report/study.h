/* What a cache and its trial log say about each bucket. */
#ifndef TUNER_REPORT_STUDY_H
#define TUNER_REPORT_STUDY_H

#include "runtime/space/space.h"
#include "tuner/engine/ranking.h"

typedef struct {
    const char *op, *gpu, *bucket;
    int cc, sms;
    bool exact;
    uint64_t project;
    const Record *winner; /* or NULL */
    /* Those of the latest setup, as no others are comparable, in their order. */
    const Trial *const *trials;
    size_t trial_count;
    const char *data_sets[MAX_DATA_SETS]; /* the names of the ranking's */
    Ranking ranking;
} Study;

/* Joins the records, which may be none, with the cache's log. Sorted by GPU, op and bucket. */
int studies_gather(const char *cache_path, const Record *records, size_t record_count, Arena *arena,
                   Study **studies, size_t *count);
/* Whether they are buckets of one op on one GPU, and both exact or neither. */
bool studies_are_siblings(const Study *a, const Study *b);

/* Its slowest timing; NULL if it failed or has none. */
const Timing *trial_slowest(const Trial *trial);
/* Its score over the leader's; 0 if it has no time. */
double study_slowdown(const Study *study, const Trial *trial);
/* Its cost over the leader's, on the data set where that is greatest, and at least 1; or 0. */
double study_worst_ratio(const Study *study, const Trial *trial);
/* One time for a trial: that of its slowest data set, or 0. A trial that was cut short may have
 * missed the slowest, so it is taken to be as far behind there as it was on the others. */
double study_time_us(const Study *study, const Trial *trial);

/* Distinct names in the order of their arrival. Start from {0}. */
enum { MAX_NAMES = 256 };
typedef struct {
    const char *names[MAX_NAMES];
    int count;
} NameList;

/* Adds the name if it is new. Its position, or -1 where the list is full. */
int name_list_add(NameList *list, const char *name);
/* The value, or NULL. */
const char *setting_value(const Setting *settings, size_t count, const char *name);

#endif
