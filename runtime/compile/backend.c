#include "runtime/compile/backend.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool words_make_room(Words *words) {
    if (words->count + 2 <= words->capacity)
        return true;
    size_t capacity = 2 * words->capacity + 32;
    const char **items = arena_alloc(words->arena, capacity, sizeof *items);
    if (!items)
        return false;
    if (words->count)
        memcpy(items, words->items, words->count * sizeof *items);
    words->items = items;
    words->capacity = capacity;
    return true;
}

void words_add(Words *words, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *word = length < 0 ? NULL : arena_alloc(words->arena, (size_t)length + 1, 1);
    if (!word || !words_make_room(words)) {
        words->failed = true;
        return;
    }
    va_start(args, format);
    vsnprintf(word, (size_t)length + 1, format, args);
    va_end(args);
    words->items[words->count++] = word;
}

/* `name` has no dashes in front. */
static bool has_option(const Source *source, const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < source->option_count; i++) {
        const char *option = source->options[i] + strspn(source->options[i], "-");
        if (strncmp(option, name, length) == 0 && strchr("= ", option[length]))
            return true;
    }
    return false;
}

void words_add_defaults(Words *words, const Compilation *job) {
    const Source *source = job->request->source;
    if (!has_option(source, "arch") && !has_option(source, "gpu-architecture"))
        words_add(words, "-arch=sm_%d", job->target);
    if (!has_option(source, "std"))
        words_add(words, "-std=c++17");
    words_add(words, "-w"); /* a log is only shown for its errors */
}
