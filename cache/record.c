#include "cache/record.h"

#include "base/text.h"
#include "cache/scan.h"

#include <inttypes.h>
#include <jansson.h>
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
    for (const Field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (field->since <= format &&
            json_object_set_new_nocheck(built, field->name, field_json(field, record)) != 0) {
            json_decref(built);
            return FAIL(SEGOPS_ERR_ARGUMENT, "a record's '%s' must be %s", field->name,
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

typedef struct {
    Record *record;
    uint64_t seen;     /* a bit for each field */
    size_t next_field; /* the likeliest to follow */
    Setting settings[MOST_SETTINGS];
} Decoding;

static int read_setting(Scanner *in, const char *name, void *user) {
    Decoding *decoding = user;
    size_t *count = &decoding->record->param_count;
    if (*count == MOST_SETTINGS)
        return FAIL(SEGOPS_ERR_CACHE, "a record may have %d parameters at most", MOST_SETTINGS);
    for (size_t i = 0; i < *count; i++)
        if (strcmp(decoding->settings[i].name, name) == 0)
            return FAIL(SEGOPS_ERR_CACHE, "the parameter '%s' is given twice", name);
    Setting *setting = &decoding->settings[(*count)++];
    setting->name = name;
    return scan_text(in, &setting->value);
}

static int read_settings(Scanner *in, Decoding *decoding) {
    Record *record = decoding->record;
    TRY(scan_object(in, read_setting, decoding));
    record->params =
        (void *)arena_copy(in->arena, decoding->settings, record->param_count * sizeof(Setting));
    return record->params ? SEGOPS_OK : FAIL_MEMORY();
}

/* Tools that hold every number as a double write 90 as 90.0. */
static bool parse_count(const char *text, int64_t most, int64_t *count) {
    double real;
    if (text_to_int(text, count))
        return *count >= 0 && *count <= most;
    if (!text_to_real(text, &real) || real < 0 || real > 0x1p53)
        return false;
    *count = (int64_t)real;
    return (double)*count == real && *count <= most;
}

static bool parse_value(FieldKind kind, const char *text, void *value) {
    int64_t whole = 0;
    switch (kind) {
    case FORMAT:
        return parse_count(text, INT_MAX, &whole) && whole >= 1;
    case TEXT:
        *(const char **)value = text;
        return true;
    case FLAG:
        *(bool *)value = strcmp(text, "true") == 0;
        return *(bool *)value || strcmp(text, "false") == 0;
    case INT:
        if (!parse_count(text, INT_MAX, &whole))
            return false;
        *(int *)value = (int)whole;
        return true;
    case INT64:
        return parse_count(text, INT64_MAX, value);
    case REAL:
        return text_to_real(text, value) && *(double *)value >= 0;
    case HASH:
        *(uint64_t *)value = strtoull(text, NULL, 16);
        return *text && strlen(text) <= HASH_DIGITS &&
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

static int read_field(Scanner *in, const char *name, void *user) {
    Decoding *decoding = user;
    size_t position = 0;
    TRY(find_field(name, decoding->next_field, &position));
    if (decoding->seen >> position & 1)
        return FAIL(SEGOPS_ERR_CACHE, "the field '%s' is given twice", name);
    decoding->seen |= UINT64_C(1) << position;
    decoding->next_field = position + 1;

    const Field *field = &fields[position];
    if (field->kind == SETTINGS)
        return read_settings(in, decoding);
    if (!field->required && scan_null(in))
        return SEGOPS_OK;
    const char *text = NULL;
    TRY(scan_text(in, &text));
    if (!parse_value(field->kind, text, (char *)decoding->record + field->offset))
        return FAIL(SEGOPS_ERR_CACHE, "'%s' must be %s, not '%s'", name, kind_needs[field->kind],
                    text);
    int64_t format = 0;
    if (field->kind == FORMAT && !parse_count(text, RECORD_FORMAT, &format))
        return FAIL(SEGOPS_ERR_CACHE, "the record has the newer format %s; upgrade segops", text);
    return SEGOPS_OK;
}

int record_decode(const char *line, size_t length, Arena *arena, Record *record) {
    *record = (Record){0};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].kind == TEXT)
            parse_value(TEXT, "", (char *)record + fields[i].offset);
    record->objective = "time";

    Scanner in;
    Decoding decoding = {.record = record};
    TRY(scan_start(&in, line, length, arena));
    TRY(scan_object(&in, read_field, &decoding));
    TRY(scan_end(&in));
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].required && !(decoding.seen >> i & 1))
            return FAIL(SEGOPS_ERR_CACHE, "the field '%s' is missing", fields[i].name);
    return check_key(record, SEGOPS_ERR_CACHE);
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
