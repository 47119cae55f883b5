#include "tuner/store/trial_log.h"

#include "base/file.h"
#include "base/json.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TIME_DIGITS = 9 };

static const char *const verdict_names[VERDICT_COUNT] = {
    "ok",           "screened", "constraint", "compile error",  "out of resources",
    "wrong result", "fault",    "timeout",    "machine failure"};

const char *verdict_name(Verdict verdict) {
    return (unsigned)verdict < VERDICT_COUNT ? verdict_names[verdict] : "unknown";
}

int trial_log_path(const char *cache_path, Buffer *path) {
    buffer_printf(path, "%s.trials", cache_path);
    return buffer_check(path);
}

/* A compiler's log may be cut within a character, or not be UTF-8 at all. */
static json_t *encode_text(const char *text) { return json_of_bytes(text ? text : ""); }

static json_t *encode_timing(const Timing *timing) {
    json_t *json =
        json_pack(timing->joules != 0 ? "{sf sf si sf}" : "{sf sf si}", "us", timing->us, "gpu_us",
                  timing->gpu_us, "samples", timing->samples, "joules", timing->joules);
    if (!timing->size || !json_object_set_new(json, "size", json_integer(timing->size)))
        return json;
    json_decref(json);
    return NULL;
}

static json_t *encode_hash(uint64_t hash) { return json_sprintf("%016" PRIx64, hash); }

/* NULL if a number is not finite, or memory ran out. False flags are left out. */
static json_t *encode_trial(const Trial *trial) {
    json_t *params = json_object(), *timings = json_object();
    int failed = 0;
    for (size_t i = 0; i < trial->param_count; i++)
        failed |=
            json_object_set_new(params, trial->params[i].name, encode_text(trial->params[i].value));
    for (size_t i = 0; i < trial->timing_count; i++) {
        const char *data_set = trial->timings[i].data_set;
        failed |= json_object_set_new(timings, data_set ? data_set : "",
                                      encode_timing(&trial->timings[i]));
    }
    json_t *line =
        json_pack("{si so so si si so so* so so so* so* ss so* so so* sf so}", "v",
                  TRIAL_LOG_VERSION, "op", encode_text(trial->op), "gpu", encode_text(trial->gpu),
                  "cc", trial->cc, "sms", trial->sms, "bucket", encode_text(trial->bucket), "exact",
                  trial->exact ? json_true() : NULL, "setup", encode_hash(trial->setup), "params",
                  params, "default", trial->is_default ? json_true() : NULL, "baseline",
                  trial->is_baseline ? json_true() : NULL, "verdict", verdict_name(trial->verdict),
                  "reason", trial->reason && *trial->reason ? encode_text(trial->reason) : NULL,
                  "timings", timings, "partial", trial->partial ? json_true() : NULL, "compile_ms",
                  trial->compile_ms, "date", encode_text(trial->date));
    if (!failed && trial->project)
        failed = json_object_update_new(
            line,
            json_pack("{so so so}", "project", encode_hash(trial->project), "fingerprint",
                      encode_hash(trial->fingerprint), "domain_id", encode_hash(trial->domain_id)));
    const Resources *used = &trial->resources;
    if (!failed && used->threads)
        failed = json_object_update_new(
            line, json_pack("{si si si si si sf}", "registers", used->registers, "local_bytes",
                            used->local_bytes, "shared_bytes", used->shared_bytes, "threads",
                            used->threads, "blocks_per_sm", used->blocks_per_sm, "occupancy",
                            used->occupancy));
    if (!failed && trial->timeout_s > 0)
        failed = json_object_set_new(line, "timeout_s", json_real(trial->timeout_s));
    if (!failed && trial->warning && *trial->warning)
        failed = json_object_set_new(line, "warning", encode_text(trial->warning));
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

int trial_log_lock(const char *path, int flags) {
    for (;;) {
        struct stat opened, named;
        int fd = open(path, O_RDWR | O_CLOEXEC | flags, 0600);
        /* Where there are no locks, O_APPEND serves alone. */
        if (fd < 0 || flock(fd, LOCK_EX) != 0 || fstat(fd, &opened) != 0 ||
            (stat(path, &named) == 0 && named.st_ino == opened.st_ino))
            return fd;
        trial_log_unlock(fd);
    }
}

bool trial_log_unlock(int fd) {
    flock(fd, LOCK_UN); /* close() would leave it to a child that was forked meanwhile */
    return close(fd) == 0;
}

/* `line` starts with a newline, which is only written after a line that was cut short. */
static int append_line(const char *path, const Buffer *line) {
    int fd = trial_log_lock(path, O_APPEND | O_CREAT);
    if (fd < 0 && errno == ENOENT) {
        TRY(file_make_parents(path));
        fd = trial_log_lock(path, O_APPEND | O_CREAT);
    }
    if (fd < 0)
        return FAIL(SEGOPS_ERR_IO, "cannot write %s: %s", path, strerror(errno));
    size_t skipped = ends_mid_line(fd) ? 0 : 1;
    int cause = file_write_all(fd, line->data + skipped, line->length - skipped) ? 0 : errno;
    if (!trial_log_unlock(fd) && !cause)
        cause = errno;
    return cause ? FAIL(SEGOPS_ERR_IO, "cannot write %s: %s", path, strerror(cause)) : SEGOPS_OK;
}

int trial_log_append(const char *cache_path, const Trial *trial) {
    errno = 0;
    json_t *object = encode_trial(trial);
    if (!object)
        return FAIL_ENCODING("cannot log a trial whose numbers are not finite");
    Buffer path = {0}, line = {0};
    buffer_append(&line, "\n", 1);
    line.failed |= json_dump_callback(object, append_chunk, &line,
                                      JSON_COMPACT | JSON_REAL_PRECISION(TIME_DIGITS)) != 0;
    buffer_append(&line, "\n", 1);
    json_decref(object);
    int error = buffer_check(&line);
    if (!error)
        error = trial_log_path(cache_path, &path);
    if (!error)
        error = append_line(path.data, &line);
    buffer_free(&path);
    buffer_free(&line);
    return error;
}
