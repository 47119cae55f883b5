/* Memory and time for the tuner, which unlike the library may exit. */
#ifndef TUNER_PROCESS_SYSTEM_H
#define TUNER_PROCESS_SYSTEM_H

#include <limits.h>
#include <stddef.h>

/* Returns `pointer`, or exits if it is NULL. */
void *must(const void *pointer) __attribute__((returns_nonnull));
/* Zeroed. */
void *must_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
char *must_copy(const char *text) __attribute__((returns_nonnull));

/* Makes room for one more item in an array that holds `count` and has only grown by this. */
void *must_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
#define PUSH(items, count)                                                                         \
    ((items) = must_grow(items, (size_t)(count), sizeof *(items)), &(items)[(count)++])

double now_seconds(void);
void sleep_seconds(double seconds);

enum { DATE_BYTES = 24 };
void utc_date(char date[DATE_BYTES]);
/* The cores that this process may use. */
int usable_cores(void);
/* The path of `name` in the folder of `file`. */
void path_beside(const char *file, const char *name, char path[PATH_MAX]);

#endif
