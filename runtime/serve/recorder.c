#include "runtime/serve/recorder.h"

#include "base/hash.h"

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
    char *line; /* JSON that lacks the count and its closing brace */
};

static _Atomic(MapNode *) tally_heads[4096];
static Map tallies = MAP_OVER(tally_heads);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int log_fd = -1;
static pid_t owner;

/* One write on an appending descriptor, so lines of several processes never mix. */
static void write_tally(void *node) {
    Tally *tally = node;
    int64_t count = atomic_exchange(&tally->unwritten, 0);
    char end[48];
    int length = snprintf(end, sizeof end, ",\"count\":%" PRId64 "}\n", count);
    struct iovec parts[] = {{tally->line, strlen(tally->line)}, {end, (size_t)length}};
    if (count && writev(log_fd, parts, COUNT_OF(parts)) < 0)
        tally->unwritten += count;
}

static void write_all(void) {
    if (getpid() == owner)
        map_each(&tallies, write_tally);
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
}

static char *make_line(const segops_op *op, const Choice *choice, const Plan *plan) {
    Buffer shape = {0};
    shape_print(op->op, &plan->env, &shape);
    bool hit = choice->advice.match == SEGOPS_MATCH_SHAPE;
    json_t *fields =
        json_pack("{si,ss,ss,so*,ss,sb}", "format", WORKLOAD_FORMAT, "op", op->op->name, "shape",
                  buffer_text(&shape), "space", json_string(op->origin), "match",
                  match_name(choice->advice.match), "hit", hit);
    char *line = fields ? json_dumps(fields, JSON_COMPACT) : NULL;
    if (line)
        line[strlen(line) - 1] = '\0';
    json_decref(fields);
    buffer_free(&shape);
    return line;
}

static Tally *add_tally(const segops_op *op, const Choice *choice, const Plan *plan, uint64_t key) {
    Tally *tally = calloc(1, sizeof *tally);
    char *line = make_line(op, choice, plan);
    if (!tally || !line) {
        free(tally);
        free(line);
        return NULL;
    }
    tally->line = line;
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
