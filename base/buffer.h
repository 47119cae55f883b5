/* Growing bytes or text, always followed by a NUL. Start from {0}.
 * An append that runs out of memory sets `failed`, so one check at the end is enough. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/error.h"

#include <stdbool.h>

typedef struct {
    char *data;
    size_t length, capacity;
    bool failed;
} Buffer;

void buffer_append(Buffer *buffer, const void *bytes, size_t length);
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Lengthens the buffer and returns the new, unset bytes, or NULL. */
char *buffer_extend(Buffer *buffer, size_t length);
/* Never NULL. */
const char *buffer_text(const Buffer *buffer);
/* SEGOPS_ERR_MEMORY if an append failed. */
int buffer_check(const Buffer *buffer);
void buffer_clear(Buffer *buffer);
void buffer_free(Buffer *buffer);

#endif
