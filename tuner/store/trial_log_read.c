/* Reads the trial log. A long one has too many lines to build a JSON tree for each. */
#include "base/hash.h"
#include "base/text.h"
#include "cache/scan.h"
#include "tuner/store/trial_log.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHARED_STRINGS = 4096, MAX_MEMBERS = 256, LINES_PER_SWEEP = 1024 };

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
    {0},
};

typedef struct {
    Arena *arena, scratch;
    const char *strings[SHARED_STRINGS]; /* by hash: names and values repeat on every line */
    LineVisitor *visit;
    void *user;
    /* The current line. */
    Trial trial;
    Setting params[MAX_MEMBERS];
    Timing timings[MAX_MEMBERS];
} Reader;

/* A struct that is being filled from an object. */
typedef struct {
    Reader *reader;
    const Field *fields;
    char *target;
    uint32_t seen; /* a bit for each field */
} Filling;

static int keep(Reader *reader, const char *text, const char **kept) {
    const char **shared = &reader->strings[hash_string(0, text) % SHARED_STRINGS];
    if (!*shared || strcmp(*shared, text) != 0)
        *shared = arena_string(reader->arena, text);
    *kept = *shared;
    return *kept ? SEGOPS_OK : FAIL_MEMORY();
}

static bool is_plausible(double quantity) { return quantity >= 0 && quantity < 1e18; }

static int parse_value(Reader *reader, FieldKind kind, const char *text, void *value) {
    int64_t integer;
    switch (kind) {
    case VERSION:
        return text_to_int(text, &integer) && integer == TRIAL_LOG_VERSION ? SEGOPS_OK : DAMAGED;
    case FLAG:
        *(bool *)value = strcmp(text, "true") == 0;
        return SEGOPS_OK;
    case INT:
        if (!text_to_int(text, &integer) || integer < 0 || integer > INT_MAX)
            return DAMAGED;
        *(int *)value = (int)integer;
        return SEGOPS_OK;
    case REAL:
        return text_to_real(text, value) && is_plausible(*(double *)value) ? SEGOPS_OK : DAMAGED;
    case HASH:
        *(uint64_t *)value = strtoull(text, NULL, 16);
        return text[strspn(text, "0123456789abcdef")] ? DAMAGED : SEGOPS_OK;
    case VERDICT:
        for (Verdict *verdict = value; *verdict < VERDICT_COUNT; ++*verdict)
            if (strcmp(verdict_name(*verdict), text) == 0)
                return SEGOPS_OK;
        return DAMAGED;
    default:
        return keep(reader, text, value);
    }
}

static int read_param(Scanner *in, const char *name, void *user) {
    Reader *reader = user;
    if (reader->trial.param_count == MAX_MEMBERS)
        return DAMAGED;
    Setting *setting = &reader->params[reader->trial.param_count++];
    const char *text;
    TRY(scan_text(in, &text));
    TRY(keep(reader, name, &setting->name));
    return keep(reader, text, &setting->value);
}

static int read_timing(Scanner *in, const char *name, void *user);

static int read_member(Scanner *in, const char *name, void *user) {
    Filling *filling = user;
    const Field *field = filling->fields;
    while (field->name && (*field->name != *name || strcmp(field->name, name) != 0))
        field++;
    const char *text;
    if (!field->name)
        return scan_text(in, &text);
    uint32_t bit = UINT32_C(1) << (field - filling->fields);
    if (filling->seen & bit)
        return DAMAGED;
    filling->seen |= bit;
    if (field->kind == PARAMS || field->kind == TIMINGS)
        return scan_object(in, field->kind == PARAMS ? read_param : read_timing, filling->reader);
    TRY(scan_text(in, &text));
    return parse_value(filling->reader, field->kind, text, filling->target + field->offset);
}

static int read_struct(Scanner *in, Reader *reader, const Field *fields, void *target) {
    Filling filling = {reader, fields, target, 0};
    TRY(scan_object(in, read_member, &filling));
    for (int i = 0; fields[i].name; i++)
        if (fields[i].required && !(filling.seen >> i & 1))
            return DAMAGED;
    return SEGOPS_OK;
}

static int read_timing(Scanner *in, const char *name, void *user) {
    Reader *reader = user;
    if (reader->trial.timing_count == MAX_MEMBERS)
        return DAMAGED;
    Timing *timing = &reader->timings[reader->trial.timing_count++];
    *timing = (Timing){0};
    TRY(keep(reader, name, &timing->data_set));
    return read_struct(in, reader, timing_fields, timing);
}

static int read_line(Reader *reader, const char *line, size_t length) {
    Trial *trial = &reader->trial;
    *trial = (Trial){.reason = "", .warning = "", .date = ""};
    Scanner in;
    TRY(scan_start(&in, line, length, &reader->scratch));
    TRY(read_struct(&in, reader, trial_fields, trial));
    TRY(scan_end(&in));
    Setting *params = arena_alloc(reader->arena, trial->param_count, sizeof *params);
    Timing *timings = arena_alloc(reader->arena, trial->timing_count, sizeof *timings);
    if (!params || !timings)
        return FAIL_MEMORY();
    trial->params = memcpy(params, reader->params, trial->param_count * sizeof *params);
    trial->timings = memcpy(timings, reader->timings, trial->timing_count * sizeof *timings);
    return SEGOPS_OK;
}

static int read_lines(Reader *reader, const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT ? SEGOPS_OK
                               : FAIL(SEGOPS_ERR_IO, "cannot read %s: %s", path, strerror(errno));
    char *line = NULL;
    size_t capacity = 0, lines = 0;
    int error = SEGOPS_OK;
    for (ssize_t length; !error && (length = getline(&line, &capacity, file)) > 0;) {
        error = read_line(reader, line, (size_t)length);
        if (error != SEGOPS_ERR_MEMORY)
            error =
                reader->visit(line, (size_t)length, error ? NULL : &reader->trial, reader->user);
        if (++lines % LINES_PER_SWEEP == 0)
            arena_free(&reader->scratch);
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
    arena_free(&reader.scratch);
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
