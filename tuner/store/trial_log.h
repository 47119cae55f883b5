/* The trial log: CACHE.trials, a line of JSON for each trial, appended as the trial ends. */
#ifndef TUNER_STORE_TRIAL_LOG_H
#define TUNER_STORE_TRIAL_LOG_H

#include "cache/record.h"
#include "runtime/compile/cubin.h"

typedef enum {
    VERDICT_OK,
    VERDICT_SCREENED, /* right but far too slow on a small input; its times are extrapolated */
    VERDICT_CONSTRAINT,
    VERDICT_COMPILE_ERROR,
    VERDICT_OUT_OF_RESOURCES,
    VERDICT_WRONG_RESULT,
    VERDICT_FAULT,
    VERDICT_TIMEOUT,
    VERDICT_MACHINE, /* no memory, a full disk, a killed process: the next run tries it again */
    VERDICT_COUNT
} Verdict;

/* "ok", "screened", "constraint", "compile error", "out of resources", "wrong result", ... */
const char *verdict_name(Verdict verdict);
static inline bool verdict_is_right(Verdict verdict) {
    return verdict == VERDICT_OK || verdict == VERDICT_SCREENED;
}
static inline bool verdict_is_wrong(Verdict verdict) {
    return verdict == VERDICT_WRONG_RESULT || verdict == VERDICT_FAULT;
}

typedef struct {
    const char *data_set;
    double us;     /* the larger of GPU time and host time */
    double gpu_us; /* first start to last end */
    double joules; /* 0 unless the objective is energy */
    int samples;
    int size; /* 0 for the bucket's smallest data sets, 1 for the next larger, and so on */
} Timing;

typedef struct {
    const char *op, *gpu;
    int cc, sms;
    const char *bucket;
    bool exact;
    /* Of all that makes two trials comparable: fingerprint, shape, data, checks and method. */
    uint64_t setup;
    uint64_t project, fingerprint, domain_id; /* as in a record; 0 in the logs of release 0.1 */
    const Setting *params;
    size_t param_count;
    bool is_default, is_baseline;
    Verdict verdict;
    const char *reason;
    /* A clear loser is dropped before it has run on every timed data set: then it is `partial`. */
    const Timing *timings;
    size_t timing_count;
    bool partial;
    const char *warning; /* what disturbed the GPU while it was timed; or empty */
    double compile_ms;
    Resources resources;
    double timeout_s; /* the --timeout that it exceeded, or 0 */
    const char *date;
} Trial;

/* Each line carries it. Keys with plain values may be added within a version, as readers pass over
 * those that they do not know; they skip the lines of a later version. */
enum { TRIAL_LOG_VERSION = 1 };

/* Appends the path of the log that belongs to the cache. */
int trial_log_path(const char *cache_path, Buffer *path);
/* Appends the trial to the log of the cache at `cache_path`, in one write. Safe between threads
 * and processes, and after a line that a crash cut short. */
int trial_log_append(const char *cache_path, const Trial *trial);
/* Reads the trials in order; a later one with the same key, setup and parameters replaces the
 * earlier. A missing log is empty, and damaged lines are skipped. No string is NULL. */
int trial_log_read(const char *cache_path, Arena *arena, Trial **trials, size_t *count);
/* Visits each line, with NULL for the trial of one that is damaged or of a later version. */
typedef int LineVisitor(const char *line, size_t length, const Trial *trial, void *user);
int trial_log_each_line(const char *cache_path, Arena *arena, LineVisitor *visit, void *user);
/* Opens and locks the log at `path`, which a prune may replace meanwhile. Returns -1 and leaves
 * errno. */
int trial_log_lock(const char *path, int flags);
/* Also closes it. Returns whether that succeeded. */
bool trial_log_unlock(int fd);

#endif
