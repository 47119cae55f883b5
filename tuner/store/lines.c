#include "tuner/store/lines.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static int by_bytes(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int encode_all(const Record *records, size_t count, Buffer *lines) {
    for (size_t i = 0; i < count; i++) {
        TRY(record_encode(&records[i], lines));
        buffer_append(lines, "", 1);
    }
    return buffer_check(lines);
}

int lines_write(const Record *records, size_t count, Buffer *text) {
    Buffer lines = {0};
    char **sorted = (char **)calloc(count + 1, sizeof *sorted);
    int error = sorted ? encode_all(records, count, &lines) : FAIL_MEMORY();
    if (!error) {
        for (size_t i = 0; i < count; i++)
            sorted[i] = i ? strchr(sorted[i - 1], '\0') + 1 : lines.data;
        qsort((void *)sorted, count, sizeof *sorted, by_bytes);
        for (size_t i = 0; i < count; i++)
            buffer_printf(text, "%s\n", sorted[i]);
    }
    free((void *)sorted);
    buffer_free(&lines);
    return error ? error : buffer_check(text);
}

size_t lines_records(const LineReader *reader, const Record **records) {
    *records = (const Record *)reader->records.data;
    return reader->records.length / sizeof(Record);
}

/* A line may be repeated, but two winners for one key would leave the meaning open. */
static int check_repeat(const LineReader *reader, const Record *record, const json_t *earlier) {
    const Record *records;
    lines_records(reader, &records);
    if (record_compare(&records[json_integer_value(json_array_get(earlier, 0))], record) == 0)
        return SEGOPS_OK;
    return FAIL(SEGOPS_ERR_ARGUMENT,
                "another record for this op, GPU and bucket is at %s:%lld; keep one of them",
                json_string_value(json_array_get(earlier, 1)),
                (long long)json_integer_value(json_array_get(earlier, 2)));
}

/* With `by_code`, the fingerprint stands in place of the project. */
static const char *print_key(const Record *record, bool by_code, Buffer *key) {
    buffer_clear(key);
    buffer_printf(key, "%d %llx %d %d %d %zu %zu %s%s%s", by_code,
                  (unsigned long long)(by_code ? record->fingerprint : record->project), record->cc,
                  record->sms, record->exact, strlen(record->op), strlen(record->gpu), record->op,
                  record->gpu, record->bucket);
    return buffer_text(key);
}

static int add_record(LineReader *reader, const Record *record, const char *origin, size_t line) {
    const json_t *earlier = json_object_get(reader->seen, print_key(record, false, &reader->key));
    if (earlier)
        return check_repeat(reader, record, earlier);
    json_int_t position = (json_int_t)(reader->records.length / sizeof *record);
    json_t *place = json_pack("[IoI]", position, json_string_nocheck(origin), (json_int_t)line);
    if (json_object_set_new_nocheck(reader->seen, buffer_text(&reader->key), place) != 0 ||
        json_object_set_nocheck(reader->seen, print_key(record, true, &reader->key), place) != 0)
        return FAIL_MEMORY();
    buffer_append(&reader->records, record, sizeof *record);
    TRY(buffer_check(&reader->key));
    return buffer_check(&reader->records);
}

const Record *lines_find_successor(LineReader *reader, const Record *stored) {
    const Record *records;
    lines_records(reader, &records);
    for (int by_code = 0; by_code <= 1; by_code++) {
        const json_t *place =
            json_object_get(reader->seen, print_key(stored, by_code, &reader->key));
        const Record *read = place ? &records[json_integer_value(json_array_get(place, 0))] : NULL;
        if (read && (!by_code || !read->project || !stored->project))
            return read;
    }
    return NULL;
}

static int read_line(LineReader *reader, const char *text, const char *origin, size_t line) {
    char first = text[strspn(text, " \t")];
    if (!first || first == '#')
        return SEGOPS_OK;
    Record record;
    TRY(record_decode(text, strlen(text), &reader->memory, &record));
    return add_record(reader, &record, origin, line);
}

int lines_read(LineReader *reader, const char *origin, const void *bytes, size_t length) {
    if (!reader->seen)
        reader->seen = json_object();
    Buffer text = {0};
    int error = text_decode(origin, bytes, length, &text);
    char *rest = text.data;
    for (size_t line = 1; !error && rest; line++) {
        error = read_line(reader, strsep(&rest, "\n"), origin, line);
        if (error && error != SEGOPS_ERR_MEMORY)
            error = FAIL(SEGOPS_ERR_ARGUMENT, "%s:%zu: %s", origin, line, segops_last_error());
    }
    buffer_free(&text);
    return error;
}

void lines_free(LineReader *reader) {
    arena_free(&reader->memory);
    buffer_free(&reader->records);
    buffer_free(&reader->key);
    json_decref(reader->seen);
}
