/* Reads the trial log. */
#include "base/hash.h"
#include "base/json.h"
#include "tuner/store/trial_log.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHARED_STRINGS = 4096, MAX_MEMBERS = 256 };

/* Any error but SEGOPS_ERR_MEMORY costs only its line. */
enum { DAMAGED = SEGOPS_ERR_CACHE };

typedef enum { VERSION, TEXT, FLAG, INT, REAL, HASH, VERDICT, PARAMS, TIMINGS } FieldKind;

/* A list of them ends with one that has no name. */
typedef struct {
    const char *name;
    size_t offset;
    FieldKind kind;
    bool required;
} Field;

static const Field trial_fields[] = {
    {"v", 0, VERSION, true},
    {"op", offsetof(Trial, op), TEXT, true},
    {"gpu", offsetof(Trial, gpu), TEXT, true},
    {"cc", offsetof(Trial, cc), INT, true},
    {"sms", offsetof(Trial, sms), INT, true},
    {"bucket", offsetof(Trial, bucket), TEXT, true},
    {"setup", offsetof(Trial, setup), HASH, true},
    {"params", 0, PARAMS, true},
    {"verdict", offsetof(Trial, verdict), VERDICT, true},
    {"timings", 0, TIMINGS, true},
    {"compile_ms", offsetof(Trial, compile_ms), REAL, false},
    {"registers", offsetof(Trial, resources.registers), INT, false},
    {"local_bytes", offsetof(Trial, resources.local_bytes), INT, false},
    {"shared_bytes", offsetof(Trial, resources.shared_bytes), INT, false},
    {"threads", offsetof(Trial, resources.threads), INT, false},
    {"blocks_per_sm", offsetof(Trial, resources.blocks_per_sm), INT, false},
    {"occupancy", offsetof(Trial, resources.occupancy), REAL, false},
    {"project", offsetof(Trial, project), HASH, false},
    {"fingerprint", offsetof(Trial, fingerprint), HASH, false},
    {"domain_id", offsetof(Trial, domain_id), HASH, false},
    {"timeout_s", offsetof(Trial, timeout_s), REAL, false},
    {"date", offsetof(Trial, date), TEXT, false},
    {"partial", offsetof(Trial, partial), FLAG, false},
    {"reason", offsetof(Trial, reason), TEXT, false},
    {"warning", offsetof(Trial, warning), TEXT, false},
    {"exact", offsetof(Trial, exact), FLAG, false},
    {"default", offsetof(Trial, is_default), FLAG, false},
    {"baseline", offsetof(Trial, is_baseline), FLAG, false},
    {0},
};

static const Field timing_fields[] = {
    {"us", offsetof(Timing, us), REAL, true},
    {"gpu_us", offsetof(Timing, gpu_us), REAL, false},
    {"samples", offsetof(Timing, samples), INT, false},
    {"joules", offsetof(Timing, joules), REAL, false},
    {"size", offsetof(Timing, size), INT, false},
    {0},
};

typedef struct {
    Arena *arena;
    const char *strings[SHARED_STRINGS]; /* by hash: names and values repeat on every line */
    LineVisitor *visit;
    void *user;
    Trial trial; /* of the current line */
} Reader;

static int keep(Reader *reader, const char *text, const char **kept) {
    if (!text)
        return DAMAGED;
    const char **shared = &reader->strings[hash_string(0, text) % SHARED_STRINGS];
    if (!*shared || strcmp(*shared, text) != 0)
        *shared = arena_string(reader->arena, text);
    *kept = *shared;
    return *kept ? SEGOPS_OK : FAIL_MEMORY();
}

static bool is_quantity(const json_t *value, double most) {
    return json_is_number(value) && json_number_value(value) >= 0 &&
           json_number_value(value) <= most;
}

static int read_params(Reader *reader, json_t *object);
static int read_timings(Reader *reader, json_t *object);

static int read_value(Reader *reader, FieldKind kind, json_t *value, void *place) {
    const char *text = json_string_value(value);
    switch (kind) {
    case VERSION:
        return json_integer_value(value) == TRIAL_LOG_VERSION ? SEGOPS_OK : DAMAGED;
    case FLAG:
        *(bool *)place = json_is_true(value);
        return SEGOPS_OK;
    case INT:
        *(int *)place = (int)json_integer_value(value);
        return json_is_integer(value) && is_quantity(value, INT_MAX) ? SEGOPS_OK : DAMAGED;
    case REAL:
        *(double *)place = json_number_value(value);
        return is_quantity(value, 1e18) ? SEGOPS_OK : DAMAGED;
    case HASH:
        *(uint64_t *)place = text ? strtoull(text, NULL, 16) : 0;
        return !text || text[strspn(text, "0123456789abcdef")] ? DAMAGED : SEGOPS_OK;
    case VERDICT:
        for (Verdict *verdict = place; text && *verdict < VERDICT_COUNT; ++*verdict)
            if (strcmp(verdict_name(*verdict), text) == 0)
                return SEGOPS_OK;
        return DAMAGED;
    case PARAMS:
    case TIMINGS:
        if (!json_is_object(value) || json_object_size(value) > MAX_MEMBERS)
            return DAMAGED;
        return kind == PARAMS ? read_params(reader, value) : read_timings(reader, value);
    default:
        return keep(reader, text, place);
    }
}

static int read_struct(Reader *reader, const json_t *object, const Field *fields, void *target) {
    for (const Field *field = fields; field->name; field++) {
        json_t *value = json_object_get(object, field->name);
        if (value)
            TRY(read_value(reader, field->kind, value, (char *)target + field->offset));
        else if (field->required)
            return DAMAGED;
    }
    return SEGOPS_OK;
}

static int read_params(Reader *reader, json_t *object) {
    Setting *params = arena_alloc(reader->arena, json_object_size(object), sizeof *params);
    if (!params)
        return FAIL_MEMORY();
    reader->trial.params = params;
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        Setting *setting = &params[reader->trial.param_count++];
        TRY(keep(reader, name, &setting->name));
        TRY(keep(reader, json_string_value(value), &setting->value));
    }
    return SEGOPS_OK;
}

static int read_timings(Reader *reader, json_t *object) {
    Timing *timings = arena_alloc(reader->arena, json_object_size(object), sizeof *timings);
    if (!timings)
        return FAIL_MEMORY();
    reader->trial.timings = timings;
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        Timing *timing = &timings[reader->trial.timing_count++];
        TRY(keep(reader, name, &timing->data_set));
        TRY(read_struct(reader, value, timing_fields, timing));
    }
    return SEGOPS_OK;
}

static int read_line(Reader *reader, const char *line, size_t length) {
    reader->trial = (Trial){.reason = "", .warning = "", .date = ""};
    json_t *object;
    json_error_t fault;
    TRY(json_parse(line, length, JSON_REJECT_DUPLICATES, DAMAGED, &fault, &object));
    int error = read_struct(reader, object, trial_fields, &reader->trial);
    json_decref(object);
    return error;
}

static int read_lines(Reader *reader, const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT ? SEGOPS_OK
                               : FAIL(SEGOPS_ERR_IO, "cannot read %s: %s", path, strerror(errno));
    char *line = NULL;
    size_t capacity = 0;
    int error = SEGOPS_OK;
    for (ssize_t length; !error && (length = getline(&line, &capacity, file)) > 0;) {
        error = read_line(reader, line, (size_t)length);
        if (error != SEGOPS_ERR_MEMORY)
            error =
                reader->visit(line, (size_t)length, error ? NULL : &reader->trial, reader->user);
    }
    if (!error && !feof(file))
        error = FAIL(SEGOPS_ERR_IO, "cannot read %s: %s", path, strerror(errno));
    free(line);
    fclose(file);
    return error;
}

int trial_log_each_line(const char *cache_path, Arena *arena, LineVisitor *visit, void *user) {
    Reader reader = {.arena = arena, .visit = visit, .user = user};
    Buffer path = {0};
    int error = trial_log_path(cache_path, &path);
    if (!error)
        error = read_lines(&reader, path.data);
    buffer_free(&path);
    return error;
}

static int gather(const char *line, size_t length, const Trial *trial, void *trials) {
    (void)line, (void)length;
    if (trial)
        buffer_append(trials, trial, sizeof *trial);
    return buffer_check(trials);
}

/* The order of the parameters does not count. */
static uint64_t identify(const Trial *trial) {
    uint64_t hash = hash_string(hash_string(trial->setup, trial->op), trial->gpu), params = 0;
    hash = hash_word(hash_word(hash, (uint64_t)trial->cc), (uint64_t)trial->sms);
    hash = hash_word(hash_string(hash, trial->bucket), trial->exact);
    for (size_t i = 0; i < trial->param_count; i++)
        params += hash_string(hash_string(0, trial->params[i].name), trial->params[i].value);
    return hash_word(hash, params);
}

/* A repeated trial takes the place of the first like it. */
static int keep_latest(const Buffer *gathered, Arena *arena, Trial **trials, size_t *count) {
    const Trial *all = (const Trial *)(const void *)gathered->data;
    size_t total = gathered->length / sizeof *all, slot_count = 2 * total + 1;
    *trials = arena_alloc(arena, total, sizeof *all);
    struct {
        uint64_t identity;
        Trial *trial;
    } *slots = calloc(slot_count, sizeof *slots);
    bool failed = !slots || !*trials;
    for (size_t i = 0; !failed && i < total; i++) {
        uint64_t identity = identify(&all[i]);
        size_t at = identity % slot_count;
        while (slots[at].trial && slots[at].identity != identity)
            at = (at + 1) % slot_count;
        if (!slots[at].trial)
            slots[at].trial = &(*trials)[(*count)++];
        slots[at].identity = identity;
        *slots[at].trial = all[i];
    }
    free(slots);
    return failed ? FAIL_MEMORY() : SEGOPS_OK;
}

int trial_log_read(const char *cache_path, Arena *arena, Trial **trials, size_t *count) {
    *trials = NULL;
    *count = 0;
    Buffer gathered = {0};
    int error = trial_log_each_line(cache_path, arena, gather, &gathered);
    if (!error)
        error = keep_latest(&gathered, arena, trials, count);
    buffer_free(&gathered);
    return error;
}
