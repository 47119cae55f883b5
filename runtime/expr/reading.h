/* What reading a space needs everywhere: memory with one lifetime, a bound on effort, and failure
 * that unwinds to reading_try(), so that readers need no error paths. */
#ifndef RUNTIME_EXPR_READING_H
#define RUNTIME_EXPR_READING_H

#include "base/arena.h"
#include "base/map.h"
#include "base/text.h"
#include "runtime/expr/expr.h"

#include <setjmp.h>

enum { MAX_READING_BYTES = 96 << 20 };

/* From strings to pointers, in the order of their arrival. Start from {0}. */
typedef struct {
    struct string_map_slot {
        MapNode node;
        const char *key;
        void *value;
    } * slots;
    size_t count;
    Map map; /* with a head for each slot that there is room for */
} StringMap;

/* Start from {.file = ...}. */
typedef struct {
    const char *file;
    Arena arena;
    size_t spent;
    Buffer scratch; /* for any function, until it calls another that takes the Reading */
    StringMap symbols;
    jmp_buf *escape;
    int error;
} Reading;

/* Runs `work`, and returns 0 or the code that it failed with. */
int reading_try(Reading *reading, void (*work)(void *context), void *context);
void reading_free(Reading *reading);

/* Fails with `error`, keeping the thread's last message. */
_Noreturn void reading_escape(Reading *reading, int error);
/* Fails with SEGOPS_ERR_SPACE and "file:line:column: cause". */
_Noreturn void reading_fail(Reading *reading, Place place, const char *format, ...) PRINTF_LIKE(3);

/* Counts bytes kept or looked at towards MAX_READING_BYTES. */
void reading_spend(Reading *reading, size_t bytes);
/* None of these returns NULL. Memory is zeroed. */
void *reading_alloc(Reading *reading, size_t count, size_t size);
char *reading_copy(Reading *reading, const char *text, size_t length);
char *reading_format(Reading *reading, const char *format, ...) PRINTF_LIKE(2);
/* Copies the scratch buffer, and clears it. */
char *reading_take_scratch(Reading *reading);
const char *reading_value_text(Reading *reading, Value value);
/* "; did you mean 'x'?", or "". */
const char *reading_hint(Reading *reading, const Suggestion *suggestion);
/* Returns `items`, or a longer copy, with room for one more. The array must start out as NULL. */
void *reading_grow(Reading *reading, void *items, size_t count, size_t size);

#define NEW_ARRAY(reading, type, count) ((type *)reading_alloc(reading, count, sizeof(type)))
#define NEW(reading, type) NEW_ARRAY(reading, type, 1)
#define APPEND(reading, type, items, count, item)                                                  \
    do {                                                                                           \
        type appended_ = (item);                                                                   \
        (items) = (type *)reading_grow(reading, (void *)(items), count, sizeof(type));             \
        (items)[(count)++] = appended_;                                                            \
    } while (0)

/* Finds the key, or adds a copy of it with a NULL value. The slot moves at the next call. */
struct string_map_slot *string_map_slot(Reading *reading, StringMap *map, const char *key,
                                        size_t length);
/* The key's value, or NULL. */
void *string_map_find(const StringMap *map, const char *key);

#endif
