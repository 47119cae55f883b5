/* Whether records still describe their ops. */
#ifndef TUNER_MANAGE_FRESHNESS_H
#define TUNER_MANAGE_FRESHNESS_H

#include "cache/record.h"
#include "runtime/space/space.h"

/* From worst to best. */
typedef enum {
    FRESHNESS_UNKNOWN, /* no space at hand has the op */
    FRESHNESS_RETIRED, /* tuned for an earlier `version` of the space */
    FRESHNESS_STALE,   /* its fingerprint differs */
    FRESHNESS_NEWER,   /* tuned for a later `version`, which another installation may still use */
    FRESHNESS_FRESH
} Freshness;

const char *freshness_name(Freshness freshness);

typedef struct {
    Space **spaces;
    size_t count;
} SpaceSet;

/* Reads the shipped spaces and those named. Call space_set_free() even after a failure. */
int space_set_read(char *const *names, int name_count, SpaceSet *set);
void space_set_free(SpaceSet *set);
/* Where several spaces have an op of that name, the best verdict counts. */
Freshness freshness_of(const SpaceSet *set, const Record *record);

#endif
