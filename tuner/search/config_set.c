#include "tuner/search/config_set.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 64, MAX_CAPACITY = 1 << 30 };

typedef struct {
    MapNode node;
    uint32_t number;
    uint16_t at[];
} Member;

static size_t value_bytes(const ConfigSet *set) { return (size_t)set->width * sizeof(uint16_t); }

static size_t member_bytes(const ConfigSet *set) {
    size_t step = _Alignof(Member);
    return (offsetof(Member, at) + value_bytes(set) + step - 1) / step * step;
}

static Member *member_at(const ConfigSet *set, size_t number) {
    return (Member *)((char *)set->members + number * member_bytes(set));
}

static ptrdiff_t find(const ConfigSet *set, uint64_t key, const Config *config) {
    const Member *member = set->count ? map_find(&set->map, key) : NULL;
    while (member && memcmp(member->at, config->at, value_bytes(set)) != 0)
        member = map_find_hidden(&member->node);
    return member ? (ptrdiff_t)member->number : -1;
}

static bool grow(ConfigSet *set) {
    size_t capacity = set->capacity ? 2 * set->capacity : FIRST_CAPACITY;
    Map map;
    if (capacity > MAX_CAPACITY || map_init(&map, 2 * capacity))
        return false;
    void *members = realloc(set->members, capacity * member_bytes(set));
    map_free(members ? &set->map : &map, NULL);
    if (!members)
        return false;
    *set = (ConfigSet){set->width, set->count, capacity, members, map};
    map_insert_array(&set->map, members, set->count, member_bytes(set));
    return true;
}

ptrdiff_t config_set_find(const ConfigSet *set, const Config *config) {
    return find(set, hash_bytes(0, config->at, value_bytes(set)), config);
}

ptrdiff_t config_set_add(ConfigSet *set, const Config *config) {
    uint64_t key = hash_bytes(0, config->at, value_bytes(set));
    ptrdiff_t number = find(set, key, config);
    if (number >= 0 || (set->count == set->capacity && !grow(set)))
        return number;
    Member *member = member_at(set, set->count);
    member->number = (uint32_t)set->count++;
    memcpy(member->at, config->at, value_bytes(set));
    map_insert(&set->map, &member->node, key);
    return member->number;
}

Config config_set_get(const ConfigSet *set, size_t number) {
    Config config = {0};
    memcpy(config.at, member_at(set, number)->at, value_bytes(set));
    return config;
}

void config_set_free(ConfigSet *set) {
    free(set->members);
    map_free(&set->map, NULL);
    *set = (ConfigSet){.width = set->width};
}
