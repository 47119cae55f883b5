/* What a cache and its trial log say about each bucket. */
#ifndef TUNER_REPORT_STUDY_H
#define TUNER_REPORT_STUDY_H

#include "runtime/space/space.h"
#include "tuner/store/trial_log.h"

/* The least that any right trial took on a data set. */
typedef struct {
    const char *data_set;
    double us, joules;
} Best;

typedef struct {
    const char *op, *gpu, *bucket;
    int cc, sms;
    bool exact;
    uint64_t project;
    const Record *winner; /* or NULL */
    /* Those of the latest setup, as no others are comparable, in their order. */
    const Trial *const *trials;
    size_t trial_count;
    const Best *bests;
    int best_count;
    double fastest_us; /* the least trial_slowest() of a whole, right trial, or 0 */
} Study;

/* Joins the records, which may be none, with the cache's log. Sorted by GPU, op and bucket. */
int studies_gather(const char *cache_path, const Record *records, size_t record_count, Arena *arena,
                   Study **studies, size_t *count);
/* Whether they are buckets of one op on one GPU, and both exact or neither. */
bool studies_are_siblings(const Study *a, const Study *b);

/* Its slowest timing; NULL if it failed or has none. */
const Timing *trial_slowest(const Trial *trial);
/* The greatest ratio, over the data sets, of its time or energy to the best; 0 if it has no time.
 */
double study_slowdown(const Study *study, const Trial *trial, bool by_energy);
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
