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

/* The entries of a verified image, in order. Each value is 8-byte aligned and followed by a NUL.
 * Large values stay in the private copy that LMDB has mapped; the rest are in the arena. */
typedef struct {
    Entry *entries;
    size_t count;
    uint64_t checksum;
    struct MDB_env *mapped; /* NULL where no value is large */
} Image;

/* Call image_close() even after a failure. Messages start with the path, or `origin`. A file that
 * does not end in a trailer is refused before the rest is read. */
int image_open(const char *path, Arena *arena, Image *image);
int image_open_memory(const char *origin, Bytes bytes, Arena *arena, Image *image);
void image_close(Image *image);

#endif
