#include "tuner/run/workload.h"

#include "base/file.h"
#include "base/text.h"
#include "runtime/serve/recorder.h"
#include "tuner/process/system.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WORKLOAD_BYTES = 128 << 20, MAX_ENTRY_BYTES = 1 << 16 };

/* A whole number, also where it is quoted or written as 3.0. */
static bool read_whole(const json_t *json, int64_t otherwise, int64_t *value) {
    *value = json_is_integer(json) ? json_integer_value(json) : otherwise;
    if (json_is_real(json) && fabs(json_real_value(json)) < 0x1p62) {
        *value = (int64_t)json_real_value(json);
        return (double)*value == json_real_value(json);
    }
    return !json || json_is_null(json) || json_is_integer(json) ||
           (json_is_string(json) && text_to_int(json_string_value(json), value));
}

/* Other fields are passed over, but one that is nearly "count" would be a silent loss. */
static int check_field_names(json_t *json) {
    static const char *const known[] = {"format", "op", "shape", "space", "count", "match", "hit"};
    for (void *field = json_object_iter(json); field; field = json_object_iter_next(json, field)) {
        Suggestion suggestion = {.typed = json_object_iter_key(field)};
        for (size_t i = 0; i < COUNT_OF(known); i++)
            suggestion_offer(&suggestion, known[i]);
        if (suggestion.best && strcmp(suggestion.best, suggestion.typed) != 0)
            return FAIL(SEGOPS_ERR_ARGUMENT, "unknown field \"%s\"; did you mean \"%s\"?",
                        suggestion.typed, suggestion.best);
    }
    return SEGOPS_OK;
}

/* "dtype=i32,n=1000", or the same as an object. */
static int read_shape(json_t *json, Buffer *shape) {
    if (json_is_string(json))
        buffer_printf(shape, "%s", json_string_value(json));
    else if (!json_is_object(json))
        return FAIL(SEGOPS_ERR_ARGUMENT, "\"shape\" must be a string such as \"n=1000,bins=7\"");
    for (void *axis = json_object_iter(json); axis; axis = json_object_iter_next(json, axis)) {
        const json_t *value = json_object_iter_value(axis);
        int64_t size;
        buffer_printf(shape, "%s%s=", shape->length ? "," : "", json_object_iter_key(axis));
        if (json_is_string(value))
            buffer_printf(shape, "%s", json_string_value(value));
        else if (json_is_number(value) && read_whole(value, 0, &size))
            buffer_printf(shape, "%" PRId64, size);
        else
            return FAIL(SEGOPS_ERR_ARGUMENT, "the axis \"%s\" must be a whole number or a string",
                        json_object_iter_key(axis));
    }
    return buffer_check(shape);
}

static const char *keep_text(Workload *workload, const char *text) {
    return arena_string(&workload->memory, text ? text : "");
}

static int read_entry(json_t *json, Workload *workload, WorkloadEntry *entry) {
    json_t *op = json_object_get(json, "op"), *space = json_object_get(json, "space");
    int64_t version;
    if (!read_whole(json_object_get(json, "format"), WORKLOAD_FORMAT, &version) ||
        version != WORKLOAD_FORMAT)
        return FAIL(SEGOPS_ERR_ARGUMENT, "this segtune reads workloads of format %d only",
                    WORKLOAD_FORMAT);
    TRY(check_field_names(json));
    if (!json_is_string(op))
        return FAIL(SEGOPS_ERR_ARGUMENT, "\"op\" must be the name of an op");
    if (space && !json_is_null(space) && !json_is_string(space))
        return FAIL(SEGOPS_ERR_ARGUMENT, "\"space\" must be a path, or a shipped space's name");
    if (!read_whole(json_object_get(json, "count"), 1, &entry->count) || entry->count < 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "\"count\" must be a whole number, 0 or more");
    Buffer shape = {0};
    int error = read_shape(json_object_get(json, "shape"), &shape);
    entry->op = keep_text(workload, json_string_value(op));
    entry->shape = keep_text(workload, shape.data);
    entry->space = keep_text(workload, json_string_value(space));
    buffer_free(&shape);
    return error || (entry->op && entry->shape && entry->space) ? error : FAIL_MEMORY();
}

/* Reads the object at the start of `text`, and sets `length` to its own. */
static int read_object(const char *text, size_t *length, size_t line, Workload *workload) {
    if (*text != '{')
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "expected an object such as {\"op\": \"saxpy\", \"shape\": \"n=1000\"}");
    json_error_t problem;
    json_t *json = json_loadb(text, *length < MAX_ENTRY_BYTES ? *length : MAX_ENTRY_BYTES,
                              JSON_REJECT_DUPLICATES | JSON_DISABLE_EOF_CHECK, &problem);
    if (!json && problem.position >= MAX_ENTRY_BYTES)
        return FAIL(SEGOPS_ERR_ARGUMENT, "an entry is over the limit of %d bytes", MAX_ENTRY_BYTES);
    if (!json)
        return FAIL(SEGOPS_ERR_ARGUMENT, "this is not a whole JSON object: %s", problem.text);
    *length = (size_t)problem.position;
    WorkloadEntry entry = {.line = line};
    int error = read_entry(json, workload, &entry);
    json_decref(json);
    return error ? error : PUSH(workload->entries, workload->count, entry);
}

/* Objects may span lines or stand in an array, as JSON tools leave them. */
static int read_objects(const char *origin, const Buffer *text, Workload *workload) {
    size_t line = 1;
    for (size_t at = 0, length; at < text->length; at += length) {
        const char *start = text->data + at;
        bool is_comment = *start == '#' || strncmp(start, "//", 2) == 0;
        length = is_comment ? strcspn(start, "\n") : strspn(start, " \t\n,[]");
        if (length == 0) {
            length = text->length - at;
            int error = read_object(start, &length, line, workload);
            if (error)
                return FAIL(error, "%s:%zu: %s", origin, line, segops_last_error());
        }
        for (size_t i = 0; i < length; i++)
            line += start[i] == '\n';
    }
    return workload->count ? SEGOPS_OK : FAIL(SEGOPS_ERR_ARGUMENT, "%s lists no launch", origin);
}

int workload_parse(const char *origin, const void *bytes, size_t length, Workload *workload) {
    *workload = (Workload){0};
    Buffer text = {0};
    int error = text_decode(origin, bytes, length, &text);
    if (!error)
        error = read_objects(origin, &text, workload);
    buffer_free(&text);
    return error;
}

int workload_read(const char *path, Workload *workload) {
    *workload = (Workload){0};
    Buffer bytes = {0};
    int error = file_read(path, MAX_WORKLOAD_BYTES, &bytes);
    if (!error)
        error = workload_parse(path, bytes.data, bytes.length, workload);
    buffer_free(&bytes);
    return error;
}

void workload_free(Workload *workload) {
    arena_free(&workload->memory);
    free(workload->entries);
}
