/* Arrays, time, cores and paths. */
#ifndef TUNER_PROCESS_SYSTEM_H
#define TUNER_PROCESS_SYSTEM_H

#include "base/error.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

/* Points `pointer` at zeroed memory for `count` items, or fails with SEGOPS_ERR_MEMORY. */
#define ALLOCATE(pointer, count)                                                                   \
    (((pointer) = array_new((size_t)(count), sizeof(__typeof__(*(pointer))))) ? SEGOPS_OK          \
                                                                              : FAIL_MEMORY())
void *array_new(size_t count, size_t size);

/* Appends an item to an array that has only grown by this, or fails with SEGOPS_ERR_MEMORY. */
#define PUSH(items, count, ...)                                                                    \
    (array_grow((void *)&(items), (size_t)(count), sizeof(__typeof__(*(items))))                   \
         ? SEGOPS_ERR_MEMORY                                                                       \
         : ((items)[(count)++] = (__VA_ARGS__), SEGOPS_OK))
int array_grow(void *address_of_items, size_t count, size_t size);

/* "s", unless the count is 1. */
static inline const char *plural(size_t count) { return count == 1 ? "" : "s"; }

double now_seconds(void);
void sleep_seconds(double seconds);
/* As pthread_cond_wait(), for less than a second. */
void wait_briefly(pthread_cond_t *condition, pthread_mutex_t *lock, long nanoseconds);

enum { DATE_BYTES = 24 };
void utc_date(char date[DATE_BYTES]);
/* The cores that this process may use. */
int usable_cores(void);
/* The path of `name` in the folder of `file`. */
void path_beside(const char *file, const char *name, char path[PATH_MAX]);

#endif
