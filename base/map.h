/* The one hash table: an insert-only map from 64-bit keys to nodes that the caller owns.
 * Finding takes no lock, and may run beside inserts. Inserts must not run beside each other. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* The first member of whatever is stored. */
typedef struct map_node {
    struct map_node *next;
    uint64_t key; /* well mixed, as from base/hash.h */
} MapNode;

typedef struct {
    _Atomic(MapNode *) *heads;
    size_t mask;
} Map;

/* A map on a static array of heads, whose length is a power of two. */
#define MAP_OVER(heads)                                                                            \
    { heads, sizeof(heads) / sizeof((heads)[0]) - 1 }

/* The map does not grow by itself: far more than `expected` nodes only make it slower. */
int map_init(Map *map, size_t expected);
/* Passes each node to `release`, unless that is NULL. Also takes a zeroed map. */
void map_free(Map *map, void (*release)(void *node));
/* A later node hides an earlier one with the same key. */
void map_insert(Map *map, MapNode *node, uint64_t key);
/* Inserts an array's nodes under the keys that they have: an owner that grows moves them to a
 * longer array, and passes that to a larger map. */
void map_insert_array(Map *map, void *nodes, size_t count, size_t node_bytes);
void map_each(const Map *map, void (*visit)(void *node));

static inline void *map_find_from(MapNode *node, uint64_t key) {
    while (node && node->key != key)
        node = node->next;
    return node;
}

static inline void *map_find(const Map *map, uint64_t key) {
    return map_find_from(atomic_load_explicit(&map->heads[key & map->mask], memory_order_acquire),
                         key);
}

/* The node that this one hides, for owners that tell equal hashes apart. */
static inline void *map_find_hidden(const MapNode *node) {
    return map_find_from(node->next, node->key);
}

#endif
