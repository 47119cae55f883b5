/* Replacing a file whole, one writer at a time. Readers take no lock: they see the old or the new.
 */
#ifndef CACHE_PUBLISH_H
#define CACHE_PUBLISH_H

#include "base/error.h"

#include <limits.h>
#include <stdbool.h>

typedef struct {
    char path[PATH_MAX]; /* the target, after any symbolic links */
    int lock;
    int seen; /* the target as it was at the start, or -1; while open, its inode stays its own */
} Publisher;

/* Makes the target's folders and waits for its lock, PATH.lock. Call publish_end() on success. */
int publish_begin(const char *path, Publisher *publisher);
/* Writes a new file and renames it, durably. A new target is private; an old one keeps its mode.
 * The lock may cover one node only. If another writer has replaced the target since the start, this
 * only sets `is_overtaken`: end, and begin again. */
int publish(const Publisher *publisher, const void *bytes, size_t length, bool *is_overtaken);
void publish_end(Publisher *publisher);

#endif
