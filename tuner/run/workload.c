#include "tuner/run/workload.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "runtime/serve/recorder.h"
#include "tuner/process/system.h"

#include <inttypes.h>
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

/* Other fields are passed over, but "cuont" in place of "count" would be a silent loss. */
static int check_field_names(json_t *json) {
    for (void *field = json_object_iter(json); field; field = json_object_iter_next(json, field)) {
        Suggestion suggestion = {.typed = json_object_iter_key(field)};
        suggestion_offer(&suggestion, "count");
        if (suggestion.best && suggestion.distance <= 1 && !json_object_get(json, "count"))
            return FAIL(SEGOPS_ERR_ARGUMENT, "unknown field \"%s\"; did you mean \"count\"?",
                        suggestion.typed);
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
        version < WORKLOAD_FORMAT || version > WORKLOAD_DATA_FORMAT)
        return FAIL(SEGOPS_ERR_ARGUMENT, "this segtune reads workloads of formats %d to %d only",
                    WORKLOAD_FORMAT, WORKLOAD_DATA_FORMAT);
    /* In format 1, that name was free for the user's own notes. */
    json_t *data = version >= WORKLOAD_DATA_FORMAT ? json_object_get(json, "data") : NULL;
    if (data && !json_is_null(data) && !json_is_string(data))
        return FAIL(SEGOPS_ERR_ARGUMENT, "\"data\" must be the path of a folder");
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
    entry->data = keep_text(workload, json_string_value(data));
    buffer_free(&shape);
    return error || (entry->op && entry->shape && entry->space && entry->data) ? error
                                                                               : FAIL_MEMORY();
}

/* Parses the object at the start of `text`, and sets `length` to its own. */
static int parse_object(const char *text, size_t *length, json_t **json) {
    if (*text != '{')
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "expected an object such as {\"op\": \"saxpy\", \"shape\": \"n=1000\"}");
    json_error_t problem;
    int error = json_parse(text, *length < MAX_ENTRY_BYTES ? *length : MAX_ENTRY_BYTES,
                           JSON_REJECT_DUPLICATES | JSON_DISABLE_EOF_CHECK, SEGOPS_ERR_ARGUMENT,
                           &problem, json);
    *length = (size_t)problem.position;
    if (error != SEGOPS_ERR_ARGUMENT)
        return error;
    return problem.position >= MAX_ENTRY_BYTES
               ? FAIL(error, "an entry is over the limit of %d bytes", MAX_ENTRY_BYTES)
               : FAIL(error, "this is not a whole JSON object: %s", problem.text);
}

/* A torn entry ends with its line, or where another process began its own. */
static size_t torn_length(const char *text) {
    const char *at = text + 1;
    while (*(at += strcspn(at, "\n{")) == '{' && strncmp(at, "{\"format\"", 9) != 0 &&
           strncmp(at, "{\"op\"", 5) != 0)
        at++;
    return (size_t)(at - text);
}

typedef struct {
    const char *origin;
    Workload *workload;
    size_t line;
    bool spans_lines; /* some entry does, so this is no log */
} Reader;

/* Sets `length`, which starts as that of all the text, to what was taken. */
static int read_object(Reader *reader, const char *text, size_t *length) {
    Workload *workload = reader->workload;
    json_t *json = NULL;
    int error = parse_object(text, length, &json);
    if (error == SEGOPS_ERR_ARGUMENT) {
        *length = torn_length(text);
        if (workload->torn_count++ == 0)
            buffer_printf(&workload->first_torn, "%s:%zu: %s", reader->origin, reader->line,
                          segops_last_error());
        return buffer_check(&workload->first_torn);
    }
    TRY(error);
    reader->spans_lines |= memchr(text, '\n', *length) != NULL;
    WorkloadEntry entry = {.line = reader->line};
    error = read_entry(json, workload, &entry);
    json_decref(json);
    if (error == SEGOPS_ERR_ARGUMENT && workload->torn_count && reader->spans_lines)
        return FAIL(error, "%s", workload->first_torn.data);
    if (error == SEGOPS_ERR_ARGUMENT)
        return FAIL(error, "%s:%zu: %s", reader->origin, reader->line, segops_last_error());
    return error ? error : PUSH(workload->entries, workload->count, entry);
}

/* Objects may span lines or stand in an array, as JSON tools leave them. */
static int read_objects(const char *origin, const Buffer *text, Workload *workload) {
    Reader reader = {origin, workload, 1, false};
    for (size_t at = 0, length; at < text->length; at += length) {
        const char *start = text->data + at;
        bool is_comment = *start == '#' || strncmp(start, "//", 2) == 0;
        length = is_comment ? strcspn(start, "\n") : strspn(start, " \t\n,[]");
        if (length == 0) {
            length = text->length - at;
            TRY(read_object(&reader, start, &length));
        }
        for (size_t i = 0; i < length; i++)
            reader.line += start[i] == '\n';
    }
    if (workload->torn_count && (reader.spans_lines || !workload->count))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s", workload->first_torn.data);
    return workload->count ? SEGOPS_OK : FAIL(SEGOPS_ERR_ARGUMENT, "%s lists no launch", origin);
}

/* Appends that cross on NFS leave runs of NULs, and may cut a character in two. So Jansson checks
 * the UTF-8 of each entry. */
int workload_parse(const char *origin, const void *bytes, size_t length, Workload *workload) {
    *workload = (Workload){0};
    Buffer copy = {0}, text = {0};
    buffer_append(&copy, bytes, length);
    for (size_t i = 0; i < copy.length && !text_is_utf16(bytes, length); i++)
        copy.data[i] = (char)(copy.data[i] ? copy.data[i] : '\1');
    int error = buffer_check(&copy);
    if (!error)
        error = text_of_source(origin, buffer_text(&copy), length, &text);
    if (!error)
        error = read_objects(origin, &text, workload);
    buffer_free(&copy);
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
    buffer_free(&workload->first_torn);
    free(workload->entries);
}
