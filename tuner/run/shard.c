#include "tuner/run/shard.h"

#include "base/hash.h"
#include "tuner/process/system.h"

#include <stdlib.h>
#include <string.h>

/* A trial's overhead for each launch that is timed, as the bytes that would move in that time. */
static const double TRIAL_BYTES = 3e8;

static double tuning_cost(const Job *job) {
    return ((double)job->site.bytes + TRIAL_BYTES) * job->site.op->budget *
           job->site.op->data_count;
}

static int costliest_first(const void *left, const void *right) {
    const Job *a = *(Job *const *)left, *b = *(Job *const *)right;
    double difference = tuning_cost(b) - tuning_cost(a);
    return difference != 0 ? (difference > 0 ? 1 : -1) : (a > b) - (a < b);
}

/* The GPU is part of the name: shards on two models leave each model's buckets incomplete. */
static void name_run(const segtune_options *given, const JobList *list, ShardRun *run) {
    const char *what = given->workload  ? "workload"
                       : given->refresh ? "refresh"
                                        : list->spaces->all[0].space->ops[0].name;
    uint64_t task = hash_string(0, given->only ? given->only : ""), jobs = 0;
    FOR_EACH_JOB (job, list) {
        jobs = hash_string(hash_word(jobs, job->site.op->fingerprint), job->site.key);
    }
    run->task_length =
        (size_t)snprintf(run->name, sizeof run->name, "%s %04x-", what, (uint16_t)task);
    snprintf(run->name + run->task_length, sizeof run->name - run->task_length, "%08x on %.128s",
             (uint32_t)hash_word(jobs, (uint64_t)list->gpu.sms), list->gpu.name);
    for (char *slash; (slash = strchr(run->name, '/'));)
        *slash = ' ';
}

/* The costliest job that is left goes to the shard that has least to do. */
int shard_keep_share(const Settings *settings, JobList *list, ShardRun *run) {
    const Shard *shard = &settings->shard;
    name_run(&settings->given, list, run);
    Job **order;
    double *loads;
    TRY(ALLOCATE(order, list->count));
    if (ALLOCATE(loads, shard->count)) {
        free((void *)order);
        return SEGOPS_ERR_MEMORY;
    }
    for (size_t i = 0; i < list->count; i++)
        order[i] = &list->jobs[i];
    qsort((void *)order, list->count, sizeof(Job *), costliest_first);
    for (size_t i = 0; i < list->count; i++) {
        int lightest = 0;
        for (int other = 1; other < shard->count && loads[lightest] > 0; other++)
            lightest = loads[other] < loads[lightest] ? other : lightest;
        loads[lightest] += tuning_cost(order[i]);
        order[i]->state = lightest == shard->index ? JOB_WAITING : JOB_SKIPPED;
    }
    free((void *)order);
    free(loads);
    jobs_keep_waiting(list);
    return SEGOPS_OK;
}

int shard_mark(const Shard *shard, const ShardRun *run, bool is_done, Arena *arena, Blob *blob) {
    char name[2 * SHARD_RUN_BYTES];
    snprintf(name, sizeof name, SHARD_PREFIX "%s/%d/%d%s", run->name, shard->index, shard->count,
             is_done ? "" : SHARD_BEGUN);
    *blob = (Blob){arena_string(arena, name), "", 0};
    return blob->name ? SEGOPS_OK : FAIL_MEMORY();
}

bool shard_mark_is_superseded(const Shard *shard, const ShardRun *run, const char *name) {
    ShardMark mark;
    return run->name[0] && shard_mark_parse(name, &mark) && mark.index == shard->index &&
           mark.count == shard->count && strncmp(mark.run, run->name, run->task_length) == 0;
}
