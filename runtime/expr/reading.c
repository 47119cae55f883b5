#include "runtime/expr/reading.h"

#include "base/hash.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int reading_try(Reading *reading, void (*work)(void *context), void *context) {
    jmp_buf escape, *outer = reading->escape;
    reading->escape = &escape;
    reading->error = SEGOPS_OK;
    if (!setjmp(escape))
        work(context);
    reading->escape = outer;
    return reading->error;
}

void reading_free(Reading *reading) {
    arena_free(&reading->arena);
    buffer_free(&reading->scratch);
}

void reading_escape(Reading *reading, int error) {
    reading->error = error;
    buffer_clear(&reading->scratch);
    longjmp(*reading->escape, 1);
}

void reading_fail(Reading *reading, Place place, const char *format, ...) {
    char cause[ERROR_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    reading_escape(reading, FAIL_AT(place, "%s", cause));
}

void reading_spend(Reading *reading, size_t bytes) {
    if (bytes > MAX_READING_BYTES - reading->spent)
        reading_fail(reading, (Place){reading->file, 1, 1},
                     "the space and its sources expand past the limit of %d MiB",
                     MAX_READING_BYTES >> 20);
    reading->spent += bytes;
}

void *reading_alloc(Reading *reading, size_t count, size_t size) {
    reading_spend(reading, count < MAX_READING_BYTES ? count * size + 16 : SIZE_MAX);
    void *memory = arena_alloc(&reading->arena, count, size);
    if (!memory)
        reading_escape(reading, FAIL_MEMORY());
    return memory;
}

char *reading_copy(Reading *reading, const char *text, size_t length) {
    return memcpy(reading_alloc(reading, length + 1, 1), text, length);
}

char *reading_format(Reading *reading, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = reading_alloc(reading, size, 1);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

char *reading_take_scratch(Reading *reading) {
    if (reading->scratch.failed)
        reading_escape(reading, FAIL_MEMORY());
    char *text = reading_copy(reading, buffer_text(&reading->scratch), reading->scratch.length);
    buffer_clear(&reading->scratch);
    return text;
}

const char *reading_value_text(Reading *reading, Value value) {
    value_print(value, &reading->scratch);
    return reading_take_scratch(reading);
}

const char *reading_hint(Reading *reading, const Suggestion *suggestion) {
    return suggestion->best ? reading_format(reading, "; did you mean '%s'?", suggestion->best)
                            : "";
}

void *reading_grow(Reading *reading, void *items, size_t count, size_t size) {
    enum { FIRST_CAPACITY = 4 };
    if (count == 0)
        return reading_alloc(reading, FIRST_CAPACITY, size);
    bool full = count >= FIRST_CAPACITY && (count & (count - 1)) == 0;
    return full ? memcpy(reading_alloc(reading, 2 * count, size), items, count * size) : items;
}

static struct string_map_slot *find_slot(const StringMap *map, uint64_t hash, const char *key,
                                         size_t length) {
    struct string_map_slot *slot = map->count ? map_find(&map->map, hash) : NULL;
    while (slot && (strncmp(slot->key, key, length) != 0 || slot->key[length]))
        slot = map_find_hidden(&slot->node);
    return slot;
}

static void grow_map(Reading *reading, StringMap *map) {
    size_t room = map->count ? 2 * map->count : 16;
    struct string_map_slot *slots = NEW_ARRAY(reading, struct string_map_slot, room);
    map->map = (Map){NEW_ARRAY(reading, _Atomic(MapNode *), room), room - 1};
    map->slots = map->count ? memcpy(slots, map->slots, map->count * sizeof *slots) : slots;
    map_insert_array(&map->map, slots, map->count, sizeof *slots);
}

struct string_map_slot *string_map_slot(Reading *reading, StringMap *map, const char *key,
                                        size_t length) {
    uint64_t hash = hash_bytes(0, key, length);
    struct string_map_slot *slot = find_slot(map, hash, key, length);
    if (slot)
        return slot;
    key = reading_copy(reading, key, length);
    if (!map->count || map->count > map->map.mask)
        grow_map(reading, map);
    slot = &map->slots[map->count++];
    slot->key = key;
    map_insert(&map->map, &slot->node, hash);
    return slot;
}

void *string_map_find(const StringMap *map, const char *key) {
    size_t length = strlen(key);
    const struct string_map_slot *slot = find_slot(map, hash_bytes(0, key, length), key, length);
    return slot ? slot->value : NULL;
}
