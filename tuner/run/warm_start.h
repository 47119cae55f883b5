/* What earlier runs left: stored winners and logged trials, and the winners of this run so far. */
#ifndef TUNER_RUN_WARM_START_H
#define TUNER_RUN_WARM_START_H

#include "base/map.h"
#include "tuner/run/jobs.h"

#include <pthread.h>

typedef struct {
    const Op *op;
    const Gpu *gpu; /* NULL for another model than any in this run */
    Bucket bucket;
    Config config;
} Hint;

typedef struct {
    Arena memory;
    Cache *home; /* NULL if it is missing */
    /* The first are the home's. With those of a shard's file after them, they are the run's own. */
    Record *records;
    size_t first_count, own_count, record_count;
    bool takes_strays; /* a record whose space is gone may stand for a job that has none */
    Map by_site;
    Trial *trials;
    size_t trial_count;
    pthread_mutex_t lock; /* for the hints */
    Hint *hints;
    size_t hint_count;
} Past;

/* Call past_free() even after a failure. Fails where `home` or `cache` (see Settings) exists but
 * cannot be read; other layers that cannot be read are left out. `trials_of` names a cache whose
 * log is read, or is NULL. */
int past_read(const char *home, const char *cache, const char *trials_of, Past *past);
void past_free(Past *past);

/* The job's record in the run's own cache; with `any_layer`, else in another. Or NULL. It is that
 * of the job's project, or one that the library would serve to it. */
const Record *past_record(const Past *past, const Job *job, bool any_layer);
/* Whether a record for the same code and site stays in any file, once `record` has gone. */
bool past_has_twin(const Past *past, const Job *job, const Record *record);
/* The job's trials, in order. */
size_t past_trials(const Past *past, const Job *job, const Trial *const **trials);

/* Turns the stored winners for the list's ops into hints. */
void past_learn(Past *past, const JobList *list);
void past_add_hint(Past *past, const Site *site, const Config *config);
/* Distinct winners, the nearest first. Safe from any thread. */
int past_hints(Past *past, const Site *site, Config *configs, int most);

#endif
