/* Whether records still describe their ops. */
#ifndef TUNER_STORE_FRESHNESS_H
#define TUNER_STORE_FRESHNESS_H

#include "tuner/store/project.h"

/* From worst to best. */
typedef enum {
    FRESHNESS_UNKNOWN,   /* it belongs to no space at hand */
    FRESHNESS_RETIRED,   /* tuned for an earlier `version` of the space */
    FRESHNESS_STALE,     /* for other code, or for a space that accepted fewer calls */
    FRESHNESS_NEWER,     /* tuned for a later `version`, which another installation may still use */
    FRESHNESS_WITHDRAWN, /* it marks a winner that proved wrong */
    FRESHNESS_FRESH
} Freshness;

const char *freshness_name(Freshness freshness);
static inline bool freshness_is_outgrown(Freshness freshness) {
    return freshness == FRESHNESS_STALE || freshness == FRESHNESS_RETIRED;
}
/* Of a record that is the op's own. */
Freshness freshness_for(const Op *op, const Record *record);

/* The ops of the spaces at hand, as projects of one cache. */
typedef struct {
    Project *all;
    size_t count;
} Projects;

/* Call projects_free() even after a failure. */
int projects_find(const SpaceList *spaces, const Cache *cache, const char *cache_path,
                  Projects *projects);
void projects_free(Projects *projects);
/* Where several have an op of that name, the best verdict counts. */
Freshness freshness_of(const Projects *projects, const Record *record);

#endif
