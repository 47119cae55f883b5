/* An archive: compiled binaries in one file (docs/formats.md). Unlike a cache it is not read whole,
 * so a call pays only for its own binaries. */
#ifndef CACHE_ARCHIVE_H
#define CACHE_ARCHIVE_H

#include "base/buffer.h"

typedef struct {
    uint64_t key;
    int compiler_version; /* as 1000 * major + 10 * minor */
    const void *data;
    size_t length;
} Archived;

/* Replaces the file atomically. */
int archive_write(const char *path, const Archived *binaries, size_t count);
/* Fills an empty buffer. SEGOPS_ERR_NOT_FOUND if the file or the key is missing; SEGOPS_ERR_CACHE
 * for a damaged binary, and for a foreign or newer file. */
int archive_read(const char *path, uint64_t key, Buffer *binary, int *compiler_version);

#endif
