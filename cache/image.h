/* The bytes of a cache file: an LMDB database, then a trailer with a version and a checksum. */
#ifndef CACHE_IMAGE_H
#define CACHE_IMAGE_H

#include "base/arena.h"
#include "base/buffer.h"

enum { IMAGE_FORMAT = 1, IMAGE_TRAILER_BYTES = 32, IMAGE_KEY_BYTES = 511 };

typedef struct {
    const char *data;
    size_t length;
} Bytes;

typedef struct {
    Bytes key, value;
} Entry;

/* LMDB's order of keys. */
int bytes_compare(Bytes a, Bytes b);

/* Fills an empty buffer with the image of these entries, which are sorted and have different keys.
 */
int image_build(const Entry *entries, size_t count, Buffer *image);
/* Appends the trailer to a bare database. */
int image_seal(Buffer *image, uint32_t format);
/* Verifies the image and copies its entries out, in order. Each value is aligned for any type and
 * followed by a NUL. Messages start with `origin`. */
int image_read(const char *origin, Bytes image, Arena *arena, Entry **entries, size_t *count);
/* Appends the file. One that does not end in a trailer is refused before the rest is read. */
int image_load(const char *path, Buffer *image);

#endif
