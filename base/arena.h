/* Many allocations with one lifetime. Start from {0}. Not thread-safe. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

typedef struct {
    struct arena_block *blocks;
} Arena;

/* Zeroed and aligned for any type. These return NULL when memory runs out. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
/* Copies `length` bytes and appends a NUL. */
char *arena_copy(Arena *arena, const void *bytes, size_t length);
char *arena_string(Arena *arena, const char *string);
void arena_free(Arena *arena);

#endif
