/* Cache files: LMDB with a checksum, read whole and replaced whole (docs/caches.md). */
#ifndef CACHE_CACHE_H
#define CACHE_CACHE_H

#include "cache/record.h"

/* A verified copy in memory. It never changes, so threads may share it. */
typedef struct cache Cache;

/* SEGOPS_ERR_NOT_FOUND for a missing file; SEGOPS_ERR_CACHE for a damaged, foreign or newer one.
 * Decodes no record, and needs no writable folder. */
int cache_open(const char *path, Cache **cache);
int cache_open_memory(const void *bytes, size_t length, Cache **cache);
void cache_close(Cache *cache);
/* Equal for caches that were read from the same bytes. */
uint64_t cache_checksum(const Cache *cache);

/* Decodes the records of one op (NULL: all) into `arena`, in key order. */
int cache_records(const Cache *cache, const char *op, Arena *arena, Record **records,
                  size_t *count);
/* The same, but may leave out the records of a bucket that `wants` refuses, unless it is NULL. */
typedef bool (*BucketTest)(const char *bucket, const void *user);
int cache_some_records(const Cache *cache, const char *op, BucketTest wants, const void *user,
                       Arena *arena, Record **records, size_t *count);
/* Decodes every record, and checks that each is filed under its own key. */
int cache_verify(const Cache *cache, size_t *record_count);

/* Named bytes beside the records. `data` is 8-byte aligned and followed by a NUL.
 *   space/ID          the path of a baked space's own file, among...
 *   file/ID/PATH      ...its files
 *   binary/KEY        a baked binary; KEY is 16 hex digits
 *   shard/RUN/I/N     this file holds all of shard I of N of that run
 *   origin/...        where a project's space lies (cache/origin.h) */
#define ORIGIN_PREFIX "origin/"

typedef struct {
    const char *name;
    const void *data;
    size_t length;
} Blob;

/* The blobs whose names start with `prefix`, sorted. They live as long as the cache. */
size_t cache_blobs(const Cache *cache, const char *prefix, const Blob **blobs);

typedef struct {
    const Record *records; /* each replaces the one with its key */
    size_t record_count;
    const Blob *blobs;
    size_t blob_count;
    /* If set, these decide which of the file's present entries stay. They are asked again
     * if a writer on another node comes first. */
    bool (*keep_record)(const Record *record, void *user);
    bool (*keep_blob)(const Blob *blob, void *user);
    void *user;
    /* If set, a record replaces the one with its key only where it outranks it, and of two blobs
     * with one name the greater bytes stay: the order of changes then makes no difference. */
    bool (*outranks)(const Record *record, const Record *rival);
} CacheChange;

/* Applies the change under a lock and publishes the file atomically; makes it, and its folders, if
 * missing. Never replaces a file that it cannot read. Safe between threads and processes. */
int cache_update(const char *path, const CacheChange *change);

/* Appends paths, each with its NUL: the files in SEGOPS_CACHE, else the user's cache; then the
 * shipped ones. */
int cache_layer_paths(Buffer *paths);
/* Appends only the shipped ones. */
int cache_shipped_paths(Buffer *paths);
/* Appends their folder, and a slash. SEGOPS_ERR_NOT_FOUND if there is none. */
int cache_shipped_folder(Buffer *folder);
/* Appends the file that segtune writes without --cache: the first layer, never a shipped one. */
int cache_default_path(Buffer *path);

#endif
