/* Changing a cache: its entries and the change's are joined in key order, into a new file. */
#include "cache/entry.h"
#include "cache/publish.h"

#include <stdlib.h>

typedef struct {
    Entry entry;
    size_t position; /* in the change: of two with one key, the later counts */
} Addition;

typedef struct {
    const CacheChange *change;
    const char *path;
    Arena memory;
    Addition *additions;
    size_t addition_count;
    Entry *result;
    size_t result_count;
} Update;

static int by_key_then_position(const void *left, const void *right) {
    const Addition *a = left, *b = right;
    int order = bytes_compare(a->entry.key, b->entry.key);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

static int encode_additions(Update *update) {
    const CacheChange *change = update->change;
    size_t count = update->addition_count = change->record_count + change->blob_count;
    Addition *additions = update->additions = arena_alloc(&update->memory, count, sizeof(Addition));
    if (!additions)
        return FAIL_MEMORY();
    for (size_t i = 0; i < count; i++) {
        Entry *entry = &additions[i].entry;
        additions[i].position = i;
        if (i < change->record_count)
            TRY(entry_from_record(&change->records[i], &update->memory, entry));
        else
            TRY(entry_from_blob(&change->blobs[i - change->record_count], &update->memory, entry));
    }
    qsort(additions, count, sizeof *additions, by_key_then_position);
    return SEGOPS_OK;
}

static int keep_present(Update *update, const Entry *entry) {
    const CacheChange *change = update->change;
    bool stays = true;
    Blob blob;
    if (change->keep_blob && entry_to_blob(entry, &blob))
        stays = change->keep_blob(&blob, change->user);
    if (change->keep_record && entry_is_record(entry)) {
        Record record;
        TRY(entry_to_record(update->path, entry, &update->memory, &record));
        stays = change->keep_record(&record, change->user);
    }
    if (stays)
        update->result[update->result_count++] = *entry;
    return SEGOPS_OK;
}

static int settle_clash(Update *update, const Entry *added, Entry *held) {
    int order = bytes_compare(added->value, held->value);
    bool replaces = !update->change->outranks || order > 0;
    if (update->change->outranks && order && entry_is_record(added)) {
        Record record, rival;
        TRY(entry_to_record(update->path, added, &update->memory, &record));
        TRY(entry_to_record(update->path, held, &update->memory, &rival));
        replaces = update->change->outranks(&record, &rival);
    }
    if (replaces)
        *held = *added;
    return SEGOPS_OK;
}

static int add(Update *update, const Entry *entry) {
    Entry *end = update->result + update->result_count;
    if (update->result_count && bytes_compare(end[-1].key, entry->key) == 0)
        return settle_clash(update, entry, end - 1);
    update->result[update->result_count++] = *entry;
    return SEGOPS_OK;
}

static int join(Update *update, const Entry *present, size_t count) {
    update->result = arena_alloc(&update->memory, count + update->addition_count, sizeof(Entry));
    if (!update->result)
        return FAIL_MEMORY();
    size_t next = update->result_count = 0;
    for (size_t i = 0; i < update->addition_count; i++) {
        const Entry *added = &update->additions[i].entry;
        while (next < count && bytes_compare(present[next].key, added->key) <= 0)
            TRY(keep_present(update, &present[next++]));
        TRY(add(update, added));
    }
    while (next < count)
        TRY(keep_present(update, &present[next++]));
    return SEGOPS_OK;
}

static int rewrite(Update *update, const Publisher *publisher, bool *is_overtaken) {
    Cache *old;
    int error = cache_open(publisher->path, &old);
    if (error == SEGOPS_ERR_CACHE)
        return FAIL(error, "%s. It is left as it is: move it away, or name another cache",
                    segops_last_error());
    if (error && error != SEGOPS_ERR_NOT_FOUND)
        return error;
    Buffer image = {0};
    error = join(update, old ? old->image.entries : NULL, old ? old->image.count : 0);
    if (!error)
        error = image_build(update->result, update->result_count, &image);
    if (!error)
        error = publish(publisher, image.data, image.length, is_overtaken);
    buffer_free(&image);
    cache_close(old);
    return error;
}

int cache_update(const char *path, const CacheChange *change) {
    Update update = {.change = change, .path = path};
    Publisher publisher;
    int error = encode_additions(&update);
    for (bool is_overtaken = true; !error && is_overtaken;) {
        error = publish_begin(path, &publisher);
        if (!error) {
            error = rewrite(&update, &publisher, &is_overtaken);
            publish_end(&publisher);
        }
    }
    arena_free(&update.memory);
    return error;
}
