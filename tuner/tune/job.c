#include "tuner/tune/job.h"

#include "base/hash.h"
#include "tuner/process/system.h"

#include <stdlib.h>
#include <string.h>

/* What a launch costs, as the bytes that would move in the same time. */
static const double LAUNCH_BYTES = 1e7;
/* The same for a trial's overhead, for each launch that is timed. */
static const double TRIAL_BYTES = 3e8;

const char *job_keep_text(Job *job, const char *text) {
    return must(arena_string(&job->memory, text));
}

void job_end(Job *job, JobState state, const char *note) {
    job->state = state;
    job->note = job_keep_text(job, note);
}

void job_reject(Job *job, Verdict verdict, const char *params, const char *reason) {
    *PUSH(job->rejections, job->rejection_count) =
        (Rejection){verdict, job_keep_text(job, params), job_keep_text(job, reason)};
}

static void job_free(Job *job) {
    arena_free(&job->memory);
    free(job->rejections);
}

bool spaces_find_op(const RunSpace *spaces, int count, const char *name, int *space, int *op) {
    for (*space = 0; *space < count; ++*space)
        for (*op = 0; *op < spaces[*space].space->op_count; ++*op)
            if (strcmp(spaces[*space].space->ops[*op].name, name) == 0)
                return true;
    return false;
}

void jobs_open(const Gpu *gpu, RunSpace *spaces, int space_count, JobList *list) {
    *list = (JobList){.gpu = *gpu, .spaces = spaces, .space_count = space_count};
    list->buckets = must_alloc((size_t)space_count, sizeof(Buckets *));
    for (int i = 0; i < space_count; i++)
        list->buckets[i] = must_alloc((size_t)spaces[i].space->op_count, sizeof(Buckets));
}

void jobs_free(JobList *list) {
    for (size_t i = 0; i < list->count; i++)
        job_free(&list->jobs[i]);
    for (int i = 0; i < list->space_count; i++)
        free(list->buckets[i]);
    free((void *)list->buckets);
    free(list->jobs);
}

static int find_buckets(JobList *list, int space, int op, const Buckets **found) {
    Buckets *buckets = &list->buckets[space][op];
    *found = buckets;
    return buckets->op ? SEGOPS_OK
                       : buckets_make(&list->spaces[space].space->ops[op], &list->gpu, buckets);
}

static Job *add_job(JobList *list, int space, int op, const Site *site) {
    Job *job = PUSH(list->jobs, list->count);
    job->site = *site;
    job->buckets = &list->buckets[space][op];
    job->space = space;
    job->op = op;
    job->note = "";
    Buffer key = {0};
    site_print(site, &key);
    job->key = job_keep_text(job, buffer_text(&key));
    buffer_free(&key);
    return job;
}

static int add_buckets_of(JobList *list, int space, int op) {
    const Buckets *buckets;
    TRY(find_buckets(list, space, op, &buckets));
    size_t before = list->count;
    for (size_t index = 0; index < buckets->count; index++) {
        Site site;
        int error = site_of_bucket(buckets, &list->gpu, index, &site);
        if (error == SEGOPS_ERR_NOT_FOUND)
            list->untuned_count++;
        else if (error)
            return error;
        else
            add_job(list, space, op, &site);
    }
    if (list->count == before)
        return FAIL(SEGOPS_ERR_SPACE, "%s has no bucket that can be tuned; of the last, %s",
                    buckets->op->name, segops_last_error());
    return SEGOPS_OK;
}

int jobs_add_buckets(JobList *list) {
    for (int space = 0; space < list->space_count; space++)
        for (int op = 0; op < list->spaces[space].space->op_count; op++)
            TRY(add_buckets_of(list, space, op));
    return SEGOPS_OK;
}

int jobs_add_shape(JobList *list, int space, int op, const char *shape, int64_t calls) {
    const Buckets *buckets;
    Env env = {.gpu = &list->gpu};
    Site site;
    TRY(find_buckets(list, space, op, &buckets));
    TRY(shape_parse(buckets->op, shape, &env));
    TRY(site_of_shape(buckets, &env, &site));
    Job *job = list->jobs;
    while (job < list->jobs + list->count &&
           !(job->site.exact && job->site.op == site.op &&
             memcmp(&job->site.shape, &site.shape, sizeof site.shape) == 0))
        job++;
    if (job == list->jobs + list->count)
        job = add_job(list, space, op, &site);
    if (__builtin_add_overflow(job->calls, calls, &job->calls))
        job->calls = INT64_MAX;
    return SEGOPS_OK;
}

void jobs_keep(JobList *list, bool (*keep)(const Job *job, void *user), void *user) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (keep(&list->jobs[i], user))
            memmove(&list->jobs[kept++], &list->jobs[i], sizeof(Job));
        else
            job_free(&list->jobs[i]);
    list->count = kept;
}

static bool is_waiting(const Job *job, void *unused) {
    (void)unused;
    return job->state == JOB_WAITING;
}

int jobs_filter(JobList *list, const char *condition) {
    const Op *parsed_for = NULL;
    const Expr *filter = NULL;
    bool understood = false;
    for (Job *job = list->jobs; job < list->jobs + list->count; job++) {
        if (job->site.op != parsed_for) {
            parsed_for = job->site.op;
            int error = op_parse_filter(list->spaces[job->space].space, parsed_for, condition,
                                        "--only", &filter);
            if (error && error != SEGOPS_ERR_NOT_FOUND)
                return error;
            filter = error ? NULL : filter;
            understood |= !error;
        }
        Plan plan;
        bool holds = false;
        if (filter) {
            TRY(site_bind(&job->site, &job->site.shape, &plan));
            TRY(expr_holds(filter, &plan.env, &holds));
        }
        job->state = holds ? JOB_WAITING : JOB_SKIPPED;
    }
    if (list->count && !understood)
        return SEGOPS_ERR_ARGUMENT; /* the message names the axis that no op has */
    jobs_keep(list, is_waiting, NULL);
    if (list->count == 0)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "--only '%s' is true of no bucket; it is asked of the shape that each is tuned "
                    "at, which segtune check lists",
                    condition);
    return SEGOPS_OK;
}

static double tuning_cost(const Job *job) {
    return ((double)job->site.bytes + TRIAL_BYTES) * job->site.op->budget *
           job->site.op->data_count;
}

static int dearest_to_tune_first(const void *left, const void *right) {
    const Job *a = *(Job *const *)left, *b = *(Job *const *)right;
    double difference = tuning_cost(b) - tuning_cost(a);
    return difference != 0 ? (difference > 0 ? 1 : -1) : (a > b) - (a < b);
}

uint64_t jobs_keep_shard(JobList *list, const Shard *shard) {
    uint64_t run = (uint64_t)shard->count;
    Job **order = must_alloc(list->count, sizeof(Job *));
    double *loads = must_alloc((size_t)shard->count, sizeof *loads);
    for (size_t i = 0; i < list->count; i++) {
        order[i] = &list->jobs[i];
        run = hash_string(hash_word(run, order[i]->site.op->fingerprint), order[i]->key);
    }
    qsort((void *)order, list->count, sizeof(Job *), dearest_to_tune_first);
    for (size_t i = 0; i < list->count; i++) {
        int lightest = 0;
        for (int other = 1; other < shard->count && loads[lightest] > 0; other++)
            lightest = loads[other] < loads[lightest] ? other : lightest;
        loads[lightest] += tuning_cost(order[i]);
        order[i]->state = lightest == shard->index ? JOB_WAITING : JOB_SKIPPED;
    }
    free((void *)order);
    free(loads);
    jobs_keep(list, is_waiting, NULL);
    return run;
}

static int costliest_first(const void *left, const void *right) {
    const Job *a = left, *b = right;
    double difference = (double)b->calls * ((double)b->site.bytes + LAUNCH_BYTES) -
                        (double)a->calls * ((double)a->site.bytes + LAUNCH_BYTES);
    return difference != 0 ? (difference > 0 ? 1 : -1) : strcmp(a->key, b->key);
}

void jobs_sort_costliest(JobList *list) {
    if (list->count)
        qsort(list->jobs, list->count, sizeof *list->jobs, costliest_first);
}
