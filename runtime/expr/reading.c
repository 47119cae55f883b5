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

static struct string_map_slot *probe(const StringMap *map, const char *key, size_t length) {
    for (size_t i = hash_bytes(0, key, length);; i++) {
        struct string_map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->key || (strncmp(slot->key, key, length) == 0 && !slot->key[length]))
            return slot;
    }
}

struct string_map_slot *string_map_slot(Reading *reading, StringMap *map, const char *key,
                                        size_t length) {
    if (2 * map->count >= map->capacity) {
        StringMap grown = {.count = map->count, .capacity = map->count ? 4 * map->count : 16};
        grown.slots = NEW_ARRAY(reading, struct string_map_slot, grown.capacity);
        for (size_t i = 0; i < map->capacity; i++)
            if (map->slots[i].key)
                *probe(&grown, map->slots[i].key, strlen(map->slots[i].key)) = map->slots[i];
        *map = grown;
    }
    struct string_map_slot *slot = probe(map, key, length);
    if (!slot->key) {
        slot->key = reading_copy(reading, key, length);
        map->count++;
    }
    return slot;
}

void *string_map_find(const StringMap *map, const char *key) {
    return map->count ? probe(map, key, strlen(key))->value : NULL;
}
