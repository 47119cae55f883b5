#include "tuner/report/json_text.h"

#include <string.h>

static int append_escaped(const char *bytes, size_t length, void *text) {
    const char *end = bytes + length;
    for (const char *bracket; (bracket = memchr(bytes, '<', (size_t)(end - bytes)));) {
        buffer_append(text, bytes, (size_t)(bracket - bytes));
        buffer_printf(text, "\\u003c");
        bytes = bracket + 1;
    }
    buffer_append(text, bytes, (size_t)(end - bytes));
    return 0;
}

void json_text_append(Buffer *text, json_t *value, int digits) {
    size_t flags = JSON_COMPACT | (size_t)JSON_REAL_PRECISION(digits);
    if (json_dump_callback(value, append_escaped, text, flags) != 0)
        text->failed = true;
    json_decref(value);
}
