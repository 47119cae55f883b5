#include "tuner/process/system.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void *must(const void *pointer) {
    if (!pointer) {
        fputs("segtune: out of memory\n", stderr);
        _exit(EXIT_FAILURE);
    }
    return (void *)pointer;
}

void *must_alloc(size_t count, size_t size) { return must(calloc(count ? count : 1, size)); }

char *must_copy(const char *text) { return must(strdup(text)); }

void *must_grow(void *items, size_t count, size_t size) {
    if ((count & (count - 1)) == 0)
        items = reallocarray(items, count ? 2 * count : 1, size);
    memset((char *)must(items) + count * size, 0, size);
    return items;
}

double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void sleep_seconds(double seconds) { usleep((useconds_t)(seconds * 1e6)); }

void utc_date(char date[DATE_BYTES]) {
    time_t now = time(NULL);
    struct tm parts;
    strftime(date, DATE_BYTES, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
}

int usable_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void path_beside(const char *file, const char *name, char path[PATH_MAX]) {
    const char *slash = strrchr(file, '/');
    snprintf(path, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - file) : 0, file, name);
}
