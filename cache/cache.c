/* Opening and reading caches. */
#include "cache/entry.h"

#include <stdlib.h>
#include <string.h>

/* The first entry whose key, cut to the prefix's length, compares as at least `order` with it. */
static size_t first_entry(const Cache *cache, Bytes prefix, int order) {
    size_t low = 0, high = cache->image.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        Bytes start = cache->image.entries[middle].key;
        if (start.length > prefix.length)
            start.length = prefix.length;
        if (bytes_compare(start, prefix) < order)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t entries_with(const Cache *cache, Bytes prefix, const Entry **entries) {
    size_t first = first_entry(cache, prefix, 0);
    *entries = cache->image.entries + first;
    return first_entry(cache, prefix, 1) - first;
}

static Bytes bytes_of(const char *text) { return (Bytes){text, strlen(text)}; }

static int by_name(const void *a, const void *b) {
    return strcmp(((const Blob *)a)->name, ((const Blob *)b)->name);
}

static int index_blobs(Cache *cache) {
    const Entry *entries;
    cache->blob_count = entries_with(cache, bytes_of(BLOB_PREFIX), &entries);
    cache->blobs = arena_alloc(&cache->memory, cache->blob_count, sizeof(Blob));
    if (!cache->blobs)
        return FAIL_MEMORY();
    for (size_t i = 0; i < cache->blob_count; i++)
        if (!entry_to_blob(&entries[i], &cache->blobs[i]))
            return FAIL(SEGOPS_ERR_CACHE, "%s is damaged: a blob has no name", cache->origin);
    qsort(cache->blobs, cache->blob_count, sizeof(Blob), by_name); /* long names are out of order */
    return SEGOPS_OK;
}

/* From `bytes` if that is set, else from the file `origin`. */
static int fill_cache(Cache *cache, const char *origin, const Bytes *bytes) {
    cache->origin = arena_string(&cache->memory, origin);
    if (!cache->origin)
        return FAIL_MEMORY();
    TRY(bytes ? image_open_memory(origin, *bytes, &cache->memory, &cache->image)
              : image_open(origin, &cache->memory, &cache->image));
    return index_blobs(cache);
}

static int open_cache(const char *origin, const Bytes *bytes, Cache **cache) {
    *cache = calloc(1, sizeof **cache);
    int error = *cache ? fill_cache(*cache, origin, bytes) : FAIL_MEMORY();
    if (error) {
        cache_close(*cache);
        *cache = NULL;
    }
    return error;
}

int cache_open(const char *path, Cache **cache) { return open_cache(path, NULL, cache); }

int cache_open_memory(const void *bytes, size_t length, Cache **cache) {
    return open_cache("the cache in memory", &(Bytes){bytes, bytes ? length : 0}, cache);
}

void cache_close(Cache *cache) {
    if (!cache)
        return;
    image_close(&cache->image);
    arena_free(&cache->memory);
    free(cache);
}

uint64_t cache_checksum(const Cache *cache) { return cache->image.checksum; }

static int find_records(const Cache *cache, const char *op, const Entry **entries, size_t *count) {
    Buffer prefix = {0};
    buffer_printf(&prefix, RECORD_PREFIX "%s", op ? op : "");
    int error = buffer_check(&prefix);
    if (!error) /* an op's prefix includes its NUL */
        *count = entries_with(cache, (Bytes){prefix.data, prefix.length + (op != NULL)}, entries);
    buffer_free(&prefix);
    return error;
}

int cache_some_records(const Cache *cache, const char *op, BucketTest wants, const void *user,
                       Arena *arena, Record **records, size_t *count) {
    const Entry *entries = NULL;
    size_t found = *count = 0, kept = 0;
    TRY(find_records(cache, op, &entries, &found));
    *records = arena_alloc(arena, found, sizeof **records);
    if (!*records)
        return FAIL_MEMORY();
    for (size_t i = 0; i < found; i++) {
        const char *bucket = wants ? entry_bucket(&entries[i]) : NULL;
        if (!bucket || wants(bucket, user))
            TRY(entry_to_record(cache->origin, &entries[i], arena, &(*records)[kept++]));
    }
    *count = kept;
    return SEGOPS_OK;
}

int cache_records(const Cache *cache, const char *op, Arena *arena, Record **records,
                  size_t *count) {
    return cache_some_records(cache, op, NULL, NULL, arena, records, count);
}

static int verify_record(const Cache *cache, const Entry *entry) {
    Arena arena = {0};
    Buffer key = {0};
    Record record;
    int error = entry_to_record(cache->origin, entry, &arena, &record);
    if (!error)
        error = entry_record_key(&record, &key);
    if (!error && bytes_compare(entry->key, (Bytes){key.data, key.length}) != 0)
        error = FAIL(SEGOPS_ERR_CACHE, "%s is damaged: a record of %s is filed under another key",
                     cache->origin, record.op);
    buffer_free(&key);
    arena_free(&arena);
    return error;
}

int cache_verify(const Cache *cache, size_t *record_count) {
    const Entry *entries;
    *record_count = entries_with(cache, bytes_of(RECORD_PREFIX), &entries);
    for (size_t i = 0; i < *record_count; i++)
        TRY(verify_record(cache, &entries[i]));
    return SEGOPS_OK;
}

/* The first blob whose name, cut to the prefix's length, compares as at least `order` with it. */
static size_t first_blob(const Cache *cache, const char *prefix, int order) {
    size_t low = 0, high = cache->blob_count, length = strlen(prefix);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strncmp(cache->blobs[middle].name, prefix, length) < order)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t cache_blobs(const Cache *cache, const char *prefix, const Blob **blobs) {
    size_t first = first_blob(cache, prefix, 0);
    *blobs = cache->blobs + first;
    return first_blob(cache, prefix, 1) - first;
}
