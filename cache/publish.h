/* Replacing a file whole, one writer at a time. Readers take no lock: they see the old or the new.
 */
#ifndef CACHE_PUBLISH_H
#define CACHE_PUBLISH_H

#include "base/error.h"

#include <limits.h>

typedef struct {
    char path[PATH_MAX]; /* the target, after any symbolic links */
    int lock;
} Publisher;

/* Makes the target's folders and waits for its lock, PATH.lock. Call publish_end() on success. */
int publish_begin(const char *path, Publisher *publisher);
/* Writes PATH.tmp and renames it, durably. A new file is private; an old one keeps its mode. */
int publish(const Publisher *publisher, const void *bytes, size_t length);
void publish_end(Publisher *publisher);

#endif
