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

static bool sets_dialect(const CompileRequest *request) {
    for (size_t i = 0; i < request_option_count(request); i++) {
        const char *option = request_option(request, i);
        option += strspn(option, "-");
        if (strncmp(option, "std", strlen("std")) == 0 && strchr("= ", option[strlen("std")]))
            return true;
    }
    return false;
}

/* With -arch, nvcc would also put PTX in a library, and for the target without its suffix. */
void words_add_defaults(Words *words, const Compilation *job) {
    if (job->request->call_types)
        words_add(words, "-gencode=arch=compute_%d%s,code=sm_%d%s", job->target, job->target_suffix,
                  job->target, job->target_suffix);
    else
        words_add(words, TARGET_OPTION "%d%s", job->target, job->target_suffix);
    if (!sets_dialect(job->request))
        words_add(words, "-std=c++17");
    words_add(words, "-w"); /* a log is only shown for its errors */
}
