#include "tuner/tune/journal.h"

#include "base/file.h"
#include "base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each line carries it. Keys may be added within a version, as readers ignore those that they do
 * not know; they skip the lines of a later version. */
enum { JOURNAL_VERSION = 1 };
enum { MAX_LINE_BYTES = 1 << 20, MAX_REASON_BYTES = 1 << 13, TIME_DIGITS = 9 };

static const char *const verdict_names[VERDICT_COUNT] = {
    "ok",           "screened", "constraint", "compile error", "out of resources",
    "wrong result", "fault",    "timeout"};

const char *verdict_name(Verdict verdict) {
    return (unsigned)verdict < VERDICT_COUNT ? verdict_names[verdict] : "unknown";
}

static int journal_path(const char *cache_path, Buffer *path) {
    buffer_printf(path, "%s.trials", cache_path);
    return buffer_check(path);
}

/* A compiler's log may be cut within a character, or not be UTF-8 at all. */
static json_t *encode_text(const char *text) {
    char copy[MAX_REASON_BYTES];
    snprintf(copy, sizeof copy, "%s", text ? text : "");
    json_t *string = json_string(copy);
    if (string)
        return string;
    for (char *at = copy; *at; at++)
        if ((unsigned char)*at >= 0x80)
            *at = '?';
    return json_string(copy);
}

/* NULL if a number is not finite, or memory ran out. What is false, zero or empty is left out. */
static json_t *encode_trial(const Trial *trial) {
    json_t *params = json_object(), *timings = json_array();
    int failed = 0;
    for (size_t i = 0; i < trial->param_count; i++)
        failed |=
            json_object_set_new(params, trial->params[i].name, encode_text(trial->params[i].value));
    for (size_t i = 0; i < trial->timing_count; i++) {
        const Timing *timing = &trial->timings[i];
        failed |= json_array_append_new(timings,
                                        json_pack(timing->joules != 0 ? "[offif]" : "[offi]",
                                                  encode_text(timing->data_set), timing->us,
                                                  timing->gpu_us, timing->samples, timing->joules));
    }
    char setup[17];
    snprintf(setup, sizeof setup, "%016" PRIx64, trial->setup);
    json_t *line = json_pack(
        "{si so so si si so so* ss so so* so* ss so* so so* sf so}", "v", JOURNAL_VERSION, "op",
        encode_text(trial->op), "gpu", encode_text(trial->gpu), "cc", trial->cc, "sms", trial->sms,
        "bucket", encode_text(trial->bucket), "exact", trial->exact ? json_true() : NULL, "setup",
        setup, "params", params, "default", trial->is_default ? json_true() : NULL, "baseline",
        trial->is_baseline ? json_true() : NULL, "verdict", verdict_name(trial->verdict), "reason",
        trial->reason && *trial->reason ? encode_text(trial->reason) : NULL, "timings", timings,
        "partial", trial->partial ? json_true() : NULL, "compile_ms", trial->compile_ms, "date",
        encode_text(trial->date));
    if (!failed)
        return line;
    json_decref(line);
    return NULL;
}

static int append_chunk(const char *bytes, size_t length, void *buffer) {
    buffer_append(buffer, bytes, length);
    return 0;
}

static bool ends_mid_line(int fd) {
    struct stat status;
    char last = '\n';
    return fstat(fd, &status) == 0 && status.st_size > 0 &&
           pread(fd, &last, 1, status.st_size - 1) == 1 && last != '\n';
}

/* `line` starts with a newline, which is only written after a line that was cut short. */
static int append_line(const char *path, const Buffer *line) {
    int flags = O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, fd = open(path, flags, 0600);
    if (fd < 0 && errno == ENOENT) {
        TRY(file_make_parents(path));
        fd = open(path, flags, 0600);
    }
    if (fd < 0)
        return FAIL(SEGOPS_ERR_IO, "cannot write %s: %s", path, strerror(errno));
    flock(fd, LOCK_EX); /* for NFS; where there are no locks, O_APPEND serves alone */
    size_t skipped = ends_mid_line(fd) ? 0 : 1;
    int cause = file_write_all(fd, line->data + skipped, line->length - skipped) ? 0 : errno;
    flock(fd, LOCK_UN); /* close() would leave it to a child that was forked meanwhile */
    if (close(fd) != 0 && !cause)
        cause = errno;
    return cause ? FAIL(SEGOPS_ERR_IO, "cannot write %s: %s", path, strerror(cause)) : SEGOPS_OK;
}

int journal_append(const char *cache_path, const Trial *trial) {
    json_t *object = encode_trial(trial);
    if (!object)
        return FAIL(SEGOPS_ERR_ARGUMENT, "cannot log a trial whose numbers are not finite");
    Buffer path = {0}, line = {0};
    buffer_append(&line, "\n", 1);
    line.failed |= json_dump_callback(object, append_chunk, &line,
                                      JSON_COMPACT | JSON_REAL_PRECISION(TIME_DIGITS)) != 0;
    buffer_append(&line, "\n", 1);
    json_decref(object);
    int error = buffer_check(&line);
    if (!error)
        error = journal_path(cache_path, &path);
    if (!error)
        error = append_line(path.data, &line);
    buffer_free(&path);
    buffer_free(&line);
    return error;
}

enum { SHARED_STRINGS = 4096 };

typedef struct {
    Arena *arena;
    bool out_of_memory;
    const char *strings[SHARED_STRINGS]; /* by hash: names and values repeat on every line */
    Buffer trials;
} Reader;

static void *allocate(Reader *reader, size_t count, size_t size) {
    void *memory = arena_alloc(reader->arena, count, size);
    reader->out_of_memory |= !memory;
    return memory;
}

static const char *keep(Reader *reader, const char *text) {
    if (!text)
        return "";
    const char **kept = &reader->strings[hash_string(0, text) % SHARED_STRINGS];
    if (!*kept || strcmp(*kept, text) != 0)
        *kept = arena_string(reader->arena, text);
    reader->out_of_memory |= !*kept;
    return *kept ? *kept : "";
}

static const char *keep_member(Reader *reader, const json_t *object, const char *key) {
    return keep(reader, json_string_value(json_object_get(object, key)));
}

static bool decode_params(Reader *reader, json_t *params, Trial *trial) {
    Setting *settings = allocate(reader, json_object_size(params), sizeof *settings);
    if (!settings || !json_is_object(params))
        return false;
    trial->params = settings;
    const char *name;
    json_t *value;
    json_object_foreach(params, name, value) {
        if (!json_is_string(value))
            return false;
        settings[trial->param_count++] =
            (Setting){keep(reader, name), keep(reader, json_string_value(value))};
    }
    return true;
}

static bool decode_timings(Reader *reader, const json_t *list, Trial *trial) {
    trial->timing_count = json_array_size(list);
    Timing *timings = allocate(reader, trial->timing_count, sizeof *timings);
    trial->timings = timings;
    for (size_t i = 0; timings && i < trial->timing_count; i++) {
        const json_t *entry = json_array_get(list, i), *us = json_array_get(entry, 1);
        if (!json_is_number(us) || json_number_value(us) < 0)
            return false;
        timings[i] = (Timing){.data_set = keep(reader, json_string_value(json_array_get(entry, 0))),
                              .us = json_number_value(us),
                              .gpu_us = json_number_value(json_array_get(entry, 2)),
                              .samples = (int)json_integer_value(json_array_get(entry, 3)),
                              .joules = json_number_value(json_array_get(entry, 4))};
    }
    return timings && json_is_array(list);
}

static bool decode_trial(Reader *reader, const json_t *line, Trial *trial) {
    const char *setup = json_string_value(json_object_get(line, "setup"));
    const char *verdict = json_string_value(json_object_get(line, "verdict"));
    if (json_integer_value(json_object_get(line, "v")) != JOURNAL_VERSION || !setup || !verdict ||
        !json_is_string(json_object_get(line, "bucket")))
        return false;
    *trial = (Trial){.op = keep_member(reader, line, "op"),
                     .gpu = keep_member(reader, line, "gpu"),
                     .cc = (int)json_integer_value(json_object_get(line, "cc")),
                     .sms = (int)json_integer_value(json_object_get(line, "sms")),
                     .bucket = keep_member(reader, line, "bucket"),
                     .exact = json_is_true(json_object_get(line, "exact")),
                     .setup = strtoull(setup, NULL, 16),
                     .is_default = json_is_true(json_object_get(line, "default")),
                     .is_baseline = json_is_true(json_object_get(line, "baseline")),
                     .reason = keep_member(reader, line, "reason"),
                     .partial = json_is_true(json_object_get(line, "partial")),
                     .compile_ms = json_number_value(json_object_get(line, "compile_ms")),
                     .date = keep_member(reader, line, "date")};
    while (trial->verdict < VERDICT_COUNT && strcmp(verdict_names[trial->verdict], verdict) != 0)
        trial->verdict++;
    return trial->verdict < VERDICT_COUNT && *trial->op &&
           decode_params(reader, json_object_get(line, "params"), trial) &&
           decode_timings(reader, json_object_get(line, "timings"), trial);
}

static void read_line(Reader *reader, const char *text, size_t length) {
    json_t *line = length <= MAX_LINE_BYTES ? json_loadb(text, length, 0, NULL) : NULL;
    Trial trial;
    if (decode_trial(reader, line, &trial))
        buffer_append(&reader->trials, &trial, sizeof trial);
    json_decref(line);
}

static int read_lines(Reader *reader, const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT ? SEGOPS_OK
                               : FAIL(SEGOPS_ERR_IO, "cannot read %s: %s", path, strerror(errno));
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, file)) > 0;)
        read_line(reader, line, (size_t)length);
    int error =
        feof(file) ? SEGOPS_OK : FAIL(SEGOPS_ERR_IO, "cannot read %s: %s", path, strerror(errno));
    free(line);
    fclose(file);
    return error;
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
static int keep_latest(Reader *reader, Trial **trials, size_t *count) {
    const Trial *all = (const Trial *)(const void *)reader->trials.data;
    size_t total = reader->trials.length / sizeof *all, slot_count = 2 * total + 1;
    *trials = allocate(reader, total, sizeof *all);
    struct {
        uint64_t identity;
        Trial *trial;
    } *slots = calloc(slot_count, sizeof *slots);
    bool failed = !slots || reader->out_of_memory || reader->trials.failed;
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

int journal_read(const char *cache_path, Arena *arena, Trial **trials, size_t *count) {
    *trials = NULL;
    *count = 0;
    Reader reader = {.arena = arena};
    Buffer path = {0};
    int error = journal_path(cache_path, &path);
    if (!error)
        error = read_lines(&reader, path.data);
    if (!error)
        error = keep_latest(&reader, trials, count);
    buffer_free(&reader.trials);
    buffer_free(&path);
    return error;
}
