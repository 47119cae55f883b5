/* What earlier runs left: the records of every cache, and one trial log, by site. */
#ifndef TUNER_STORE_HISTORY_H
#define TUNER_STORE_HISTORY_H

#include "base/map.h"
#include "cache/cache.h"
#include "tuner/problem/site.h"
#include "tuner/store/project.h"
#include "tuner/store/trial_log.h"

typedef struct {
    Arena memory;
    Cache *home; /* NULL if it is missing */
    /* The first are the home's. With those of a shard's file after them, they are the run's own. */
    Record *records;
    size_t first_count, own_count, record_count;
    bool takes_strays; /* a record whose space is gone may stand for a site that has none */
    Map by_site;
    Trial *trials;
    size_t trial_count;
} History;

/* Call history_free() even after a failure. Fails where `home` or `cache` (see Settings) exists but
 * cannot be read; other layers that cannot be read are left out. `trials_of` names a cache whose
 * log is read, or is NULL. */
int history_read(const char *home, const char *cache, const char *trials_of, History *history);
void history_free(History *history);

/* The site's record in the run's own cache; with `any_layer`, else in another. Or NULL. It is that
 * of the project, or one that the library would serve to it. */
const Record *history_record(const History *history, const Site *site, const Project *project,
                             bool any_layer);
/* Whether a record for the same code and site stays in any file, once `record` has gone. */
bool history_has_twin(const History *history, const Site *site, const Record *record);
bool record_is_of_gpu(const Record *record, const Gpu *gpu);
/* The site's trials, in order. */
size_t history_trials(const History *history, const Site *site, const Trial *const **trials);

#endif
