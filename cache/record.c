#include "cache/record.h"

#include "base/json.h"
#include "base/text.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { SIGNIFICANT_DIGITS = 6, HASH_DIGITS = 16, MOST_SETTINGS = 256, LONGEST_OP = 255 };

typedef enum { FORMAT, TEXT, FLAG, INT, INT64, REAL, HASH, SETTINGS } FieldKind;

static const char *const kind_needs[] = {
    [FORMAT] = "a format version",
    [TEXT] = "UTF-8 text",
    [FLAG] = "true or false",
    [INT] = "a whole number from 0 to 2147483647",
    [INT64] = "a whole number that is not negative",
    [REAL] = "a finite number that is not negative",
    [HASH] = "up to 16 hexadecimal digits",
    [SETTINGS] = "at most 256 different names, with values in UTF-8",
};

typedef struct {
    const char *name;
    size_t offset;
    FieldKind kind;
    bool required;
    int since; /* the format that added it */
} Field;

#define REQUIRED(name, kind)                                                                       \
    { #name, offsetof(Record, name), kind, true, 1 }
#define OPTIONAL(name, kind) SINCE(1, name, kind)
#define SINCE(format, name, kind)                                                                  \
    { #name, offsetof(Record, name), kind, false, format }

/* In the order of the line. A new field needs a new RECORD_FORMAT. */
static const Field fields[] = {
    {"format", 0, FORMAT, true, 1},
    REQUIRED(op, TEXT),
    REQUIRED(gpu, TEXT),
    REQUIRED(cc, INT),
    REQUIRED(sms, INT),
    REQUIRED(bucket, TEXT),
    OPTIONAL(exact, FLAG),
    REQUIRED(params, SETTINGS),
    REQUIRED(fingerprint, HASH),
    REQUIRED(space_version, INT),
    OPTIONAL(tuned_at, TEXT),
    OPTIONAL(time_us, REAL),
    OPTIONAL(default_us, REAL),
    OPTIONAL(baseline_us, REAL),
    OPTIONAL(noise, REAL),
    OPTIONAL(joules, REAL),
    OPTIONAL(bytes, INT64),
    OPTIONAL(trials, INT),
    OPTIONAL(search_id, HASH),
    OPTIONAL(budget, INT),
    OPTIONAL(budget_ms, INT64),
    OPTIONAL(objective, TEXT),
    OPTIONAL(timer, TEXT),
    OPTIONAL(l2, TEXT),
    OPTIONAL(checked, TEXT),
    OPTIONAL(warning, TEXT),
    OPTIONAL(driver, TEXT),
    OPTIONAL(compiler, TEXT),
    OPTIONAL(date, TEXT),
    SINCE(2, project, HASH),
    SINCE(2, verified, TEXT),
    SINCE(2, assumes, TEXT),
    SINCE(2, reference_id, HASH),
    SINCE(2, wrong_default, HASH),
    SINCE(2, error, REAL),
    SINCE(2, domain_id, HASH),
    SINCE(2, untried, INT),
    SINCE(3, limits, TEXT),
    SINCE(3, launch, TEXT),
    SINCE(3, gpu_us, REAL),
    SINCE(3, host_us, REAL),
    SINCE(3, stopped, TEXT),
    SINCE(3, flops, REAL),
    SINCE(3, registers, INT),
    SINCE(3, local_bytes, INT),
    SINCE(3, shared_bytes, INT),
    SINCE(3, occupancy, REAL),
    SINCE(3, compiler_trials, INT),
};

static const char *or_empty(const char *text) { return text ? text : ""; }

static int check_key(const Record *record, int code) {
    if (!*or_empty(record->op) || strlen(record->op) > LONGEST_OP)
        return FAIL(code, "a record's 'op' must have 1 to %d bytes", LONGEST_OP);
    return *or_empty(record->gpu) ? SEGOPS_OK : FAIL(code, "a record's 'gpu' must not be empty");
}

/* ---- Encoding ---- */

static int compare_field(const Field *field, const Record *a, const Record *b);

static int oldest_format(const Record *record) {
    int format = 1;
    for (const Field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (field->since > format && compare_field(field, record, &(Record){0}))
            format = field->since;
    return format;
}

static json_t *settings_json(const Record *record) {
    json_t *object = json_object();
    for (size_t i = 0; i < record->param_count && i < MOST_SETTINGS; i++)
        json_object_set_new(object, or_empty(record->params[i].name),
                            json_string(or_empty(record->params[i].value)));
    if (json_object_size(object) == record->param_count)
        return object;
    json_decref(object);
    return NULL;
}

/* NULL for a value that could not be read back. */
static json_t *field_json(const Field *field, const Record *record) {
    const void *value = (const char *)record + field->offset;
    switch (field->kind) {
    case FORMAT:
        return json_integer(oldest_format(record));
    case TEXT:
        return json_string(or_empty(*(const char *const *)value));
    case FLAG:
        return json_boolean(*(const bool *)value);
    case INT:
        return *(const int *)value < 0 ? NULL : json_integer(*(const int *)value);
    case INT64:
        return *(const int64_t *)value < 0 ? NULL : json_integer(*(const int64_t *)value);
    case REAL:
        return *(const double *)value < 0 ? NULL : json_real(*(const double *)value);
    case HASH:
        return json_sprintf("%016" PRIx64, *(const uint64_t *)value);
    case SETTINGS:
        return settings_json(record);
    }
    return NULL;
}

int record_to_json(const Record *record, json_t **object) {
    *object = NULL;
    TRY(check_key(record, SEGOPS_ERR_ARGUMENT));
    json_t *built = json_object();
    if (!built)
        return FAIL_MEMORY();
    int format = oldest_format(record);
    errno = 0;
    for (const Field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (field->since <= format &&
            json_object_set_new_nocheck(built, field->name, field_json(field, record)) != 0) {
            json_decref(built);
            return FAIL_ENCODING("a record's '%s' must be %s", field->name,
                                 kind_needs[field->kind]);
        }
    *object = built;
    return SEGOPS_OK;
}

static int append_piece(const char *piece, size_t length, void *line) {
    buffer_append(line, piece, length);
    return 0;
}

int record_encode(const Record *record, Buffer *line) {
    json_t *object;
    TRY(record_to_json(record, &object));
    int failed = json_dump_callback(object, append_piece, line,
                                    JSON_COMPACT | JSON_ENSURE_ASCII |
                                        JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    json_decref(object);
    return failed ? FAIL_MEMORY() : buffer_check(line);
}

/* ---- Decoding ---- */

/* Leaves `text` NULL for a value that is not a string, a number, true or false. */
static int keep_text(const json_t *value, Arena *arena, const char **text) {
    Buffer printed = {0};
    const char *found = json_string_value(value);
    if (!found && json_print_scalar(value, &printed))
        found = buffer_text(&printed);
    *text = found ? arena_string(arena, found) : NULL;
    bool failed = printed.failed || (found && !*text);
    buffer_free(&printed);
    return failed ? FAIL_MEMORY() : SEGOPS_OK;
}

static int read_settings(json_t *object, Arena *arena, Record *record) {
    if (!json_is_object(object) || json_object_size(object) > MOST_SETTINGS)
        return FAIL(SEGOPS_ERR_CACHE, "'params' must be an object of %d names at most",
                    MOST_SETTINGS);
    Setting *setting = arena_alloc(arena, json_object_size(object), sizeof *setting);
    if (!setting)
        return FAIL_MEMORY();
    record->params = setting;
    record->param_count = json_object_size(object);
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        if (!(setting->name = arena_string(arena, name)))
            return FAIL_MEMORY();
        TRY(keep_text(value, arena, &setting->value));
        if (!setting++->value)
            return FAIL(SEGOPS_ERR_CACHE, "the parameter '%s' must be a string or a number", name);
    }
    return SEGOPS_OK;
}

/* A number may stand in quotes. */
static bool parse_real(const json_t *value, double *real) {
    *real = json_number_value(value);
    return (json_is_string(value) ? text_to_real(json_string_value(value), real)
                                  : json_is_number(value)) &&
           *real >= 0;
}

/* Tools that hold every number as a double write 90 as 90.0. */
static bool parse_count(const json_t *value, int64_t most, int64_t *count) {
    double real;
    *count = json_integer_value(value);
    if (json_is_integer(value) ||
        (json_is_string(value) && text_to_int(json_string_value(value), count)))
        return *count >= 0 && *count <= most;
    if (!parse_real(value, &real) || real > 0x1p53)
        return false;
    *count = (int64_t)real;
    return (double)*count == real && *count <= most;
}

/* `text` is the value's, for the kinds that are read as text. */
static bool parse_value(FieldKind kind, const json_t *value, const char *text, void *place) {
    int64_t whole = 0;
    switch (kind) {
    case FORMAT:
        return parse_count(value, INT_MAX, &whole) && whole >= 1;
    case TEXT:
        *(const char **)place = text;
        return text;
    case FLAG:
        *(bool *)place = text && strcmp(text, "true") == 0;
        return *(bool *)place || (text && strcmp(text, "false") == 0);
    case INT:
        if (!parse_count(value, INT_MAX, &whole))
            return false;
        *(int *)place = (int)whole;
        return true;
    case INT64:
        return parse_count(value, INT64_MAX, place);
    case REAL:
        return parse_real(value, place);
    case HASH:
        *(uint64_t *)place = text ? strtoull(text, NULL, 16) : 0;
        return text && *text && strlen(text) <= HASH_DIGITS &&
               !text[strspn(text, "0123456789abcdefABCDEF")];
    case SETTINGS:
        break;
    }
    return false;
}

static int find_field(const char *name, size_t likeliest, size_t *position) {
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        *position = (likeliest + i) % COUNT_OF(fields);
        if (strcmp(fields[*position].name, name) == 0)
            return SEGOPS_OK;
    }
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        suggestion_offer(&suggestion, fields[i].name);
    if (suggestion.best)
        return FAIL(SEGOPS_ERR_CACHE, "unknown field '%s'; did you mean '%s'?", name,
                    suggestion.best);
    return FAIL(SEGOPS_ERR_CACHE, "unknown field '%s'", name);
}

static int fail_value(const Field *field, const json_t *value) {
    char *found = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    int error = found ? FAIL(SEGOPS_ERR_CACHE, "'%s' must be %s, not %s", field->name,
                             kind_needs[field->kind], found)
                      : FAIL_MEMORY();
    free(found);
    return error;
}

static int read_field(const Field *field, json_t *value, Arena *arena, Record *record) {
    if (field->kind == SETTINGS)
        return read_settings(value, arena, record);
    if (!field->required && json_is_null(value))
        return SEGOPS_OK;
    const char *text = NULL;
    if (field->kind == TEXT || field->kind == FLAG || field->kind == HASH)
        TRY(keep_text(value, arena, &text));
    bool parsed = parse_value(field->kind, value, text, (char *)record + field->offset);
    return parsed ? SEGOPS_OK : fail_value(field, value);
}

static int read_fields(json_t *object, Arena *arena, Record *record) {
    int64_t format = 0;
    if (!json_is_object(object))
        return FAIL(SEGOPS_ERR_CACHE, "expected a JSON object");
    if (parse_count(json_object_get(object, "format"), INT_MAX, &format) && format > RECORD_FORMAT)
        return FAIL(SEGOPS_ERR_CACHE, "the record has the newer format %" PRId64 "; upgrade segops",
                    format);
    size_t position = 0;
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        TRY(find_field(name, position, &position));
        TRY(read_field(&fields[position++], value, arena, record));
    }
    for (const Field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (field->required && !json_object_get(object, field->name))
            return FAIL(SEGOPS_ERR_CACHE, "the field '%s' is missing", field->name);
    return check_key(record, SEGOPS_ERR_CACHE);
}

int record_decode(const char *line, size_t length, Arena *arena, Record *record) {
    *record = (Record){0};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].kind == TEXT)
            parse_value(TEXT, NULL, "", (char *)record + fields[i].offset);
    record->objective = "time";

    json_t *object;
    json_error_t fault;
    int error = json_parse(line, length, JSON_REJECT_DUPLICATES, SEGOPS_ERR_CACHE, &fault, &object);
    if (error == SEGOPS_ERR_CACHE)
        return FAIL(error, "column %d: %s; a record is one line of JSON", fault.column, fault.text);
    if (!error)
        error = read_fields(object, arena, record);
    json_decref(object);
    return error;
}

/* ---- Comparing ---- */

static int compare_settings(const Record *a, const Record *b) {
    int order = (int)a->param_count - (int)b->param_count;
    for (size_t i = 0; !order && i < a->param_count; i++) {
        order = strcmp(a->params[i].name, b->params[i].name);
        order = order ? order : strcmp(a->params[i].value, b->params[i].value);
    }
    return order;
}

static int compare_field(const Field *field, const Record *a, const Record *b) {
    const void *left = (const char *)a + field->offset, *right = (const char *)b + field->offset;
    switch (field->kind) {
    case TEXT:
        return strcmp(or_empty(*(const char *const *)left), or_empty(*(const char *const *)right));
    case FLAG:
        return *(const bool *)left - *(const bool *)right;
    case INT:
        return *(const int *)left - *(const int *)right;
    case INT64:
    case REAL: /* by their bits, so that 0.0 and -0.0 differ as their lines do */
    case HASH:
        return memcmp(left, right, sizeof(uint64_t));
    case SETTINGS:
        return compare_settings(a, b);
    case FORMAT:
        break;
    }
    return 0;
}

bool record_is_for_graphs(const Record *record) {
    return strcmp(or_empty(record->launch), "graph") == 0;
}

bool records_share_site(const Record *a, const Record *b) {
    return strcmp(a->bucket, b->bucket) == 0 && strcmp(a->op, b->op) == 0 && a->exact == b->exact &&
           strcmp(a->gpu, b->gpu) == 0 && a->cc == b->cc && a->sms == b->sms;
}

int record_compare(const Record *a, const Record *b) {
    int order = 0;
    for (size_t i = 0; !order && i < COUNT_OF(fields); i++)
        order = compare_field(&fields[i], a, b);
    return order;
}
