#include "base/map.h"

#include "base/error.h"

#include <stdlib.h>

int map_init(Map *map, size_t expected) {
    size_t count = 16;
    while (count < expected)
        count *= 2;
    map->heads = calloc(count, sizeof *map->heads);
    map->mask = count - 1;
    return map->heads ? SEGOPS_OK : FAIL_MEMORY();
}

void map_each(const Map *map, void (*visit)(void *node)) {
    for (size_t i = 0; map->heads && i <= map->mask; i++)
        for (MapNode *node = map->heads[i], *next; node; node = next) {
            next = node->next;
            visit(node);
        }
}

void map_free(Map *map, void (*release)(void *node)) {
    if (release)
        map_each(map, release);
    free((void *)map->heads);
    *map = (Map){0};
}

void map_insert(Map *map, MapNode *node, uint64_t key) {
    _Atomic(MapNode *) *head = &map->heads[key & map->mask];
    node->key = key;
    node->next = atomic_load_explicit(head, memory_order_relaxed);
    atomic_store_explicit(head, node, memory_order_release);
}

void map_insert_array(Map *map, void *nodes, size_t count, size_t node_bytes) {
    for (size_t i = 0; i < count; i++) {
        MapNode *node = (MapNode *)((char *)nodes + i * node_bytes);
        map_insert(map, node, node->key);
    }
}
