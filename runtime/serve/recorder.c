#include "runtime/serve/recorder.h"

#include "base/hash.h"
#include "runtime/serve/recording.h"

#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

struct tally {
    MapNode node;
    _Atomic int64_t count, unwritten;
    atomic_bool wants_data;
    char *line; /* JSON that lacks the count and its closing brace */
};

static _Atomic(MapNode *) tally_heads[4096];
static Map tallies = MAP_OVER(tally_heads);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int log_fd = -1;
static pid_t owner;
static Recordings recordings;
static bool keeps_data;

/* One write on an appending descriptor, so lines of several processes never mix. */
static bool write_line(char *line, int64_t count) {
    char end[48];
    int length = snprintf(end, sizeof end, ",\"count\":%" PRId64 "}\n", count);
    struct iovec parts[] = {{line, strlen(line)}, {end, (size_t)length}};
    return writev(log_fd, parts, COUNT_OF(parts)) >= 0;
}

static void write_tally(void *node) {
    Tally *tally = node;
    int64_t count = atomic_exchange(&tally->unwritten, 0);
    if (count && !write_line(tally->line, count))
        tally->unwritten += count;
}

static void write_all(void) {
    if (getpid() == owner)
        map_each(&tallies, write_tally);
}

static void open_recordings(const char *path) {
    const char *wanted = secure_getenv("SEGOPS_RECORD_DATA");
    if (!wanted || !*wanted || strcmp(wanted, "0") == 0)
        return;
    int error = strcmp(wanted, "1") != 0
                    ? FAIL(SEGOPS_ERR_ARGUMENT, "SEGOPS_RECORD_DATA must be 0 or 1")
                    : recordings_open(path, secure_getenv("SEGOPS_RECORD_MIB"), &recordings);
    keeps_data = !error;
    if (error)
        fprintf(stderr, "segops: no data is recorded: %s\n", segops_last_error());
}

static void open_log(void) {
    const char *path = secure_getenv("SEGOPS_RECORD");
    if (!path || !*path)
        return;
    log_fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (log_fd < 0) {
        fprintf(stderr, "segops: cannot write SEGOPS_RECORD=%s: %m\n", path);
        return;
    }
    owner = getpid();
    atexit(write_all);
    open_recordings(path);
}

static json_t *describe_call(int format, const segops_op *op, const Plan *plan) {
    Buffer shape = {0};
    shape_print(op->op, &plan->env, &shape);
    json_t *call = json_pack("{si,ss,ss,so*}", "format", format, "op", op->op->name, "shape",
                             buffer_text(&shape), "space", json_string(op->origin));
    buffer_free(&shape);
    return call;
}

/* The call and more fields, as a tally's line. Takes both. */
static char *make_line(json_t *call, json_t *more) {
    char *line = json_object_update(call, more) ? NULL : json_dumps(call, JSON_COMPACT);
    if (line)
        line[strlen(line) - 1] = '\0';
    json_decref(call);
    json_decref(more);
    return line;
}

static Tally *add_tally(const segops_op *op, const Choice *choice, const Plan *plan, uint64_t key) {
    Tally *tally = calloc(1, sizeof *tally);
    char *line = make_line(describe_call(WORKLOAD_FORMAT, op, plan),
                           json_pack("{ss,sb}", "match", match_name(choice->advice.match), "hit",
                                     choice->advice.match == SEGOPS_MATCH_SHAPE));
    if (!tally || !line) {
        free(tally);
        free(line);
        return NULL;
    }
    tally->line = line;
    tally->wants_data = keeps_data;
    map_insert(&tallies, &tally->node, key);
    return tally;
}

Tally *recorder_find(const segops_op *op, const Shape *shape, const Choice *choice,
                     const Plan *plan) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_log);
    if (log_fd < 0)
        return NULL;
    uint64_t key = hash_bytes(hash_word(op->serial, choice->advice.match), shape->at,
                              (size_t)op->op->call_axis_count * sizeof shape->at[0]);
    Tally *tally = map_find(&tallies, key);
    if (tally)
        return tally;
    pthread_mutex_lock(&lock);
    tally = map_find(&tallies, key);
    if (!tally)
        tally = add_tally(op, choice, plan, key);
    pthread_mutex_unlock(&lock);
    return tally;
}

void recorder_count(Tally *tally) {
    tally->unwritten++;
    int64_t count = ++tally->count;
    if ((count & (count - 1)) == 0)
        write_tally(tally);
}

static int keep_data(const segops_op *op, const Plan *plan, const void *const *args,
                     CUstream stream) {
    Buffer call = {0}, folder = {0};
    buffer_printf(&call, "%s\n%s\n", op->origin, op->op->name);
    shape_print(op->op, &plan->env, &call);
    int error = buffer_check(&call);
    if (!error)
        error = recording_keep(&recordings, call.data, plan, args, stream, &folder);
    char *line = error ? NULL
                       : make_line(describe_call(WORKLOAD_DATA_FORMAT, op, plan),
                                   json_pack("{ss}", "data", folder.data));
    if (!error && (!line || !write_line(line, 0)))
        error = FAIL(SEGOPS_ERR_IO, "cannot name %s in the workload", folder.data);
    free(line);
    buffer_free(&call);
    buffer_free(&folder);
    return error;
}

/* Once for each op and kind of failure, as thousands of shapes may meet the cap. */
static void tell_failure(const segops_op *op, int error) {
    static _Atomic(MapNode *) heads[16];
    static Map told = MAP_OVER(heads);
    uint64_t key = hash_string((uint64_t)error, op->op->name);
    pthread_mutex_lock(&lock);
    MapNode *node = map_find(&told, key) ? NULL : calloc(1, sizeof *node);
    if (node) {
        map_insert(&told, node, key);
        fprintf(stderr, "segops: not all data of %s is recorded: %s\n", op->op->name,
                segops_last_error());
    }
    pthread_mutex_unlock(&lock);
}

void recorder_keep_data(Tally *tally, const segops_op *op, const Plan *plan,
                        const void *const *args, CUstream stream) {
    CUstreamCaptureStatus status;
    if (!tally->wants_data || cu.StreamIsCapturing(stream, &status) != CUDA_SUCCESS ||
        status != CU_STREAM_CAPTURE_STATUS_NONE || !atomic_exchange(&tally->wants_data, false))
        return;
    int error = keep_data(op, plan, args, stream);
    if (error)
        tell_failure(op, error);
}
