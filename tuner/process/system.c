#include "tuner/process/system.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void *array_new(size_t count, size_t size) { return calloc(count ? count : 1, size); }

int array_grow(void *address_of_items, size_t count, size_t size) {
    if (count & (count - 1))
        return SEGOPS_OK;
    void *items;
    memcpy((void *)&items, address_of_items, sizeof items);
    items = reallocarray(items, count ? 2 * count : 1, size);
    if (!items)
        return FAIL_MEMORY();
    memcpy(address_of_items, (void *)&items, sizeof items);
    return SEGOPS_OK;
}

double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void sleep_seconds(double seconds) { usleep((useconds_t)(seconds * 1e6)); }

void wait_briefly(pthread_cond_t *condition, pthread_mutex_t *lock, long nanoseconds) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += nanoseconds;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(condition, lock, &until);
}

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
