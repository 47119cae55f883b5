#include "tuner/tune/workload.h"

#include "base/file.h"
#include "base/text.h"
#include "runtime/serve/recorder.h"
#include "tuner/process/system.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WORKLOAD_BYTES = 128 << 20, MAX_LINE_BYTES = 1 << 16 };

/* A whole number, also where it is quoted or written as 3.0. */
static bool read_whole(const json_t *json, int64_t otherwise, int64_t *value) {
    *value = json_is_integer(json) ? json_integer_value(json) : otherwise;
    if (json_is_real(json) && fabs(json_real_value(json)) < 0x1p62) {
        *value = (int64_t)json_real_value(json);
        return (double)*value == json_real_value(json);
    }
    return !json || json_is_integer(json) ||
           (json_is_string(json) && text_to_int(json_string_value(json), value));
}

static int read_entry(json_t *json, Workload *workload, WorkloadEntry *entry) {
    json_error_t problem;
    json_t *format = NULL, *count = NULL, *space = NULL;
    const char *op, *shape;
    int64_t version;
    if (json_unpack_ex(json, &problem, 0, "{s?o,ss,ss,s?o,s?o}", "format", &format, "op", &op,
                       "shape", &shape, "space", &space, "count", &count))
        return FAIL(SEGOPS_ERR_ARGUMENT, "a line needs the strings \"op\" and \"shape\": %s",
                    problem.text);
    if (!read_whole(format, WORKLOAD_FORMAT, &version) || version != WORKLOAD_FORMAT)
        return FAIL(SEGOPS_ERR_ARGUMENT, "this segtune reads workloads of format %d only",
                    WORKLOAD_FORMAT);
    if (!read_whole(count, 1, &entry->count) || entry->count < 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "\"count\" must be a whole number, 0 or more");
    entry->op = must(arena_string(&workload->memory, op));
    entry->shape = must(arena_string(&workload->memory, shape));
    entry->space = must(
        arena_string(&workload->memory, json_is_string(space) ? json_string_value(space) : ""));
    return SEGOPS_OK;
}

static int read_line(const char *start, size_t length, size_t line, Workload *workload) {
    if (strspn(start, " \t") >= length)
        return SEGOPS_OK;
    if (length > MAX_LINE_BYTES)
        return FAIL(SEGOPS_ERR_ARGUMENT, "a line is over the limit of %d bytes", MAX_LINE_BYTES);
    json_error_t problem;
    json_t *json = json_loadb(start, length, JSON_REJECT_DUPLICATES, &problem);
    if (!json)
        return FAIL(SEGOPS_ERR_ARGUMENT, "this is not one JSON object: %s", problem.text);
    WorkloadEntry entry = {.line = line};
    int error = read_entry(json, workload, &entry);
    json_decref(json);
    if (!error)
        *PUSH(workload->entries, workload->count) = entry;
    return error;
}

int workload_parse(const char *origin, const void *bytes, size_t length, Workload *workload) {
    *workload = (Workload){0};
    Buffer text = {0};
    int error = text_decode(origin, bytes, length, &text);
    size_t line = 1;
    for (const char *at = text.data, *end; !error && *at; at = *end ? end + 1 : end, line++) {
        end = strchrnul(at, '\n');
        error = read_line(at, (size_t)(end - at), line, workload);
        if (error)
            error_set("%s:%zu: %s", origin, line, segops_last_error());
    }
    buffer_free(&text);
    if (!error && workload->count == 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s lists no launch", origin);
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
