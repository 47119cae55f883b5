/* Distinct configurations, numbered in the order of their arrival. Start from {.width = N}. */
#ifndef TUNER_SEARCH_CONFIG_SET_H
#define TUNER_SEARCH_CONFIG_SET_H

#include "base/map.h"
#include "runtime/space/space.h"

#include <stddef.h>

typedef struct {
    int width; /* parameters */
    size_t count, capacity;
    void *members;
    Map map;
} ConfigSet;

/* The member's number, or -1. */
ptrdiff_t config_set_find(const ConfigSet *set, const Config *config);
/* The number of the new or present member; -1 when memory runs out. */
ptrdiff_t config_set_add(ConfigSet *set, const Config *config);
Config config_set_get(const ConfigSet *set, size_t number);
/* Leaves an empty set of the same width. */
void config_set_free(ConfigSet *set);

static inline bool config_set_has(const ConfigSet *set, const Config *config) {
    return config_set_find(set, config) >= 0;
}

#endif
