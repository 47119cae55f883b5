#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *buffer_extend(Buffer *buffer, size_t length) {
    if (buffer->failed || length > SIZE_MAX / 4 - buffer->length) {
        buffer->failed = true;
        return NULL;
    }
    size_t needed = buffer->length + length + 1;
    if (needed > buffer->capacity) {
        size_t capacity = needed + buffer->capacity + 64;
        char *data = realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = true;
            return NULL;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
    return buffer->data + buffer->length - length;
}

void buffer_append(Buffer *buffer, const void *bytes, size_t length) {
    char *end = buffer_extend(buffer, length);
    if (end && length)
        memcpy(end, bytes, length);
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, args);
    char *end = buffer_extend(buffer, length < 0 ? SIZE_MAX : (size_t)length);
    if (end)
        vsnprintf(end, (size_t)length + 1, format, again);
    va_end(again);
    va_end(args);
}

const char *buffer_text(const Buffer *buffer) { return buffer->data ? buffer->data : ""; }

int buffer_check(const Buffer *buffer) { return buffer->failed ? FAIL_MEMORY() : SEGOPS_OK; }

void buffer_clear(Buffer *buffer) {
    buffer->length = 0;
    buffer->failed = false;
    if (buffer->data)
        buffer->data[0] = '\0';
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}
