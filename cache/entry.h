/* Records and blobs as LMDB entries, and an open cache as a sorted array of them. */
#ifndef CACHE_ENTRY_H
#define CACHE_ENTRY_H

#include "cache/cache.h"
#include "cache/image.h"

#define RECORD_PREFIX "record/"
#define BLOB_PREFIX "blob/"

struct cache {
    Arena memory;
    const char *origin;
    Image image;
    Blob *blobs; /* sorted by name */
    size_t blob_count;
};

/* Fills an empty buffer with the key that the record is filed under. */
int entry_record_key(const Record *record, Buffer *key);
/* A record's bucket, from its key alone. NULL for an exact record, or a key that was shortened. */
const char *entry_bucket(const Entry *entry);
int entry_from_record(const Record *record, Arena *arena, Entry *entry);
int entry_from_blob(const Blob *blob, Arena *arena, Entry *entry);
bool entry_is_record(const Entry *entry);
/* Messages start with `origin`. */
int entry_to_record(const char *origin, const Entry *entry, Arena *arena, Record *record);
/* False for an entry of another kind. The blob points into the entry. */
bool entry_to_blob(const Entry *entry, Blob *blob);

#endif
