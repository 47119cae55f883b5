#include "tests/double/state.h"

#include "base/arena.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Settings settings;
DoubleCounters counters;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool settings_read;

/* ThreadSanitizer must not see the lock, or it would order the callers and hide their races. */
__attribute__((weak, visibility("default"))) void AnnotateIgnoreSyncBegin(const char *, int),
    AnnotateIgnoreSyncEnd(const char *, int), AnnotateIgnoreWritesBegin(const char *, int),
    AnnotateIgnoreWritesEnd(const char *, int);

void report(const char *format, ...) {
    char line[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    fprintf(stderr, "double: %s\n", line);
}

void *allocate(size_t bytes) {
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        abort();
    return memory;
}

void *allocate_handle(size_t bytes) {
    static Arena handles;
    void *handle = arena_alloc(&handles, 1, bytes);
    if (!handle)
        abort();
    return handle;
}

/* "name=number", or a bare name for "always". */
static void apply_setting(char *item) {
    char *number = strchr(item, '=');
    if (number)
        *number++ = '\0';
#define APPLY(name, initial)                                                                       \
    if (!strcmp(item, #name)) {                                                                    \
        settings.name = number ? strtoll(number, NULL, 10) : INT64_MAX;                            \
        return;                                                                                    \
    }
    SETTINGS(APPLY)
#undef APPLY
    report("SEGOPS_DOUBLE has an unknown setting, \"%s\"", item);
    abort();
}

static void parse_settings(void) {
#define RESET(name, initial) settings.name = (initial);
    SETTINGS(RESET)
#undef RESET
    const char *variable = getenv("SEGOPS_DOUBLE");
    char text[1024], *rest = text;
    snprintf(text, sizeof text, "%s", variable ? variable : "");
    for (char *item; (item = strsep(&rest, ", "));)
        if (*item)
            apply_setting(item);
    if (settings.old_driver)
        settings.driver = 11080;
    settings_read = true;
}

int double_lock(void) {
    if (AnnotateIgnoreSyncBegin) {
        AnnotateIgnoreSyncBegin(__FILE__, __LINE__);
        AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    }
    pthread_mutex_lock(&mutex);
    if (!settings_read)
        parse_settings();
    return 1;
}

void double_unlock(const int *held) {
    (void)held;
    pthread_mutex_unlock(&mutex);
    if (AnnotateIgnoreSyncBegin) {
        AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
        AnnotateIgnoreSyncEnd(__FILE__, __LINE__);
    }
}

/* Aligned, since LeakSanitizer misreads thread data that starts 16 bytes into a page. */
static _Thread_local _Alignas(64) DoubleLaunch launch;

DoubleLaunch *last_launch(void) { return &launch; }

static DoubleLaunch copy_last_launch(void) { return launch; }

static DoubleCounters copy_counters(void) {
    LOCK();
    return counters;
}

static void read_settings(void) {
    LOCK();
    parse_settings();
}

SEGOPS_API const DoubleControl double_control = {read_settings, copy_counters, copy_last_launch};

/* A thread that held the lock at a fork does not exist in the child. */
static void reset_lock(void) { mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER; }

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, reset_lock);
}
