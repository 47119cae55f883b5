#include "tuner/search/config_set.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 64, MAX_CAPACITY = 1 << 30 };

static size_t member_bytes(const ConfigSet *set) { return (size_t)set->width * sizeof(uint16_t); }

static uint16_t *member(const ConfigSet *set, size_t number) {
    return set->values + number * (size_t)set->width;
}

/* The slot that holds these values, or the empty one where they belong. */
static uint32_t *find_slot(const ConfigSet *set, const uint16_t *values) {
    size_t bytes = member_bytes(set), mask = 2 * set->capacity - 1;
    size_t at = hash_bytes(0, values, bytes) & mask;
    while (set->slots[at] && memcmp(member(set, set->slots[at] - 1), values, bytes) != 0)
        at = (at + 1) & mask;
    return &set->slots[at];
}

static bool grow(ConfigSet *set) {
    if (set->capacity >= MAX_CAPACITY)
        return false;
    size_t capacity = set->capacity ? 2 * set->capacity : FIRST_CAPACITY;
    uint16_t *values = realloc(set->values, capacity * member_bytes(set) + 1);
    if (!values)
        return false;
    set->values = values;
    uint32_t *slots = calloc(2 * capacity, sizeof *slots);
    if (!slots)
        return false;
    free(set->slots);
    set->slots = slots;
    set->capacity = capacity;
    for (size_t i = 0; i < set->count; i++)
        *find_slot(set, member(set, i)) = (uint32_t)i + 1;
    return true;
}

ptrdiff_t config_set_find(const ConfigSet *set, const Config *config) {
    return set->count ? (ptrdiff_t)*find_slot(set, config->at) - 1 : -1;
}

ptrdiff_t config_set_add(ConfigSet *set, const Config *config) {
    if (set->count == set->capacity && !grow(set))
        return -1;
    uint32_t *slot = find_slot(set, config->at);
    if (!*slot) {
        memcpy(member(set, set->count), config->at, member_bytes(set));
        *slot = (uint32_t)++set->count;
    }
    return (ptrdiff_t)*slot - 1;
}

Config config_set_get(const ConfigSet *set, size_t number) {
    Config config = {{0}};
    memcpy(config.at, member(set, number), member_bytes(set));
    return config;
}

void config_set_free(ConfigSet *set) {
    free(set->values);
    free(set->slots);
    *set = (ConfigSet){.width = set->width};
}
