#include "cache/entry.h"

#include "base/hash.h"

#include <inttypes.h>
#include <string.h>

/* A key too long for LMDB keeps its start, which holds the op, and ends in a hash of the whole. */
static int shorten_key(Buffer *key) {
    enum { HASH_DIGITS = 32 };
    TRY(buffer_check(key));
    if (key->length < IMAGE_KEY_BYTES)
        return SEGOPS_OK;
    uint64_t high = hash_bytes(1, key->data, key->length);
    uint64_t low = hash_bytes(2, key->data, key->length);
    key->length = IMAGE_KEY_BYTES - HASH_DIGITS;
    buffer_printf(key, "%016" PRIx64 "%016" PRIx64, high, low);
    return buffer_check(key);
}

/* NULs part the fields, since no name can hold one. */
int entry_record_key(const Record *record, Buffer *key) {
    buffer_printf(key, RECORD_PREFIX "%s%c%s%c%03d%c%03d%c%s%c%s", record->op, 0, record->gpu, 0,
                  record->cc, 0, record->sms, 0, record->exact ? "exact" : "bucket", 0,
                  record->bucket ? record->bucket : "");
    if (record->project)
        buffer_printf(key, "%c%016" PRIx64, 0, record->project);
    return shorten_key(key);
}

const char *entry_bucket(const Entry *entry) {
    enum { PARTS_BEFORE_KIND = 4 };
    const char *part = entry->key.data, *end = part + entry->key.length;
    for (int i = 0; i < PARTS_BEFORE_KIND && part < end; i++)
        part += strlen(part) + 1;
    bool is_whole = entry->key.length < IMAGE_KEY_BYTES && end - part >= (ptrdiff_t)sizeof "bucket";
    return is_whole && strcmp(part, "bucket") == 0 ? part + sizeof "bucket" : NULL;
}

static int keep_bytes(const Buffer *from, Arena *arena, Bytes *to) {
    TRY(buffer_check(from));
    *to = (Bytes){arena_copy(arena, from->data, from->length), from->length};
    return to->data ? SEGOPS_OK : FAIL_MEMORY();
}

/* Moves both buffers into the entry, unless filling them gave an error. */
static int finish_entry(int error, Buffer *key, Buffer *value, Arena *arena, Entry *entry) {
    if (!error)
        error = keep_bytes(key, arena, &entry->key);
    if (!error)
        error = keep_bytes(value, arena, &entry->value);
    buffer_free(key);
    buffer_free(value);
    return error;
}

int entry_from_record(const Record *record, Arena *arena, Entry *entry) {
    Buffer key = {0}, value = {0};
    int error = record_encode(record, &value);
    if (!error)
        error = entry_record_key(record, &key);
    return finish_entry(error, &key, &value, arena, entry);
}

/* The value is the data, a NUL and the whole name, which the key may be too short for. */
int entry_from_blob(const Blob *blob, Arena *arena, Entry *entry) {
    Buffer key = {0}, value = {0};
    buffer_printf(&key, BLOB_PREFIX "%s", blob->name);
    buffer_append(&value, blob->data, blob->length);
    buffer_printf(&value, "%c%s", 0, blob->name);
    return finish_entry(shorten_key(&key), &key, &value, arena, entry);
}

bool entry_is_record(const Entry *entry) {
    return strncmp(entry->key.data, RECORD_PREFIX, strlen(RECORD_PREFIX)) == 0;
}

int entry_to_record(const char *origin, const Entry *entry, Arena *arena, Record *record) {
    int error = record_decode(entry->value.data, entry->value.length, arena, record);
    if (error == SEGOPS_ERR_CACHE)
        error_set("%s has an unreadable record of %s: %s", origin,
                  entry->key.data + strlen(RECORD_PREFIX), segops_last_error());
    return error;
}

bool entry_to_blob(const Entry *entry, Blob *blob) {
    if (strncmp(entry->key.data, BLOB_PREFIX, strlen(BLOB_PREFIX)) != 0)
        return false;
    const char *end = memrchr(entry->value.data, '\0', entry->value.length);
    if (end)
        *blob = (Blob){end + 1, entry->value.data, (size_t)(end - entry->value.data)};
    return end;
}
