#include "tuner/run/jobs.h"

#include "base/hash.h"
#include "tuner/problem/recorded_op.h"
#include "tuner/process/system.h"

#include <stdlib.h>
#include <string.h>

/* What a launch costs, as the bytes that would move in the same time. */
static const double LAUNCH_BYTES = 1e7;

enum { EXPECTED_SHAPES = 1 << 14 };

typedef struct {
    MapNode node;
    size_t position;
} ShapeJob;

void job_skip(Job *job, const char *note) {
    job->state = JOB_SKIPPED;
    job->outcome.note = outcome_keep(&job->outcome, note);
}

int jobs_open(const Gpu *gpu, const SpaceList *spaces, JobList *list) {
    *list = (JobList){.gpu = *gpu, .spaces = spaces};
    Arena *memory = &list->memory;
    list->buckets = arena_alloc(memory, (size_t)spaces->count, sizeof(Buckets *));
    list->projects = arena_alloc(memory, (size_t)spaces->count, sizeof(Project *));
    bool is_whole = list->buckets && list->projects;
    for (int i = 0; i < spaces->count && is_whole; i++) {
        size_t ops = (size_t)spaces->all[i].space->op_count;
        list->buckets[i] = arena_alloc(memory, ops, sizeof(Buckets));
        list->projects[i] = arena_alloc(memory, ops, sizeof(Project));
        is_whole = list->buckets[i] && list->projects[i];
    }
    return is_whole ? SEGOPS_OK : FAIL_MEMORY();
}

void jobs_find_projects(JobList *list, const Cache *cache, const char *cache_path) {
    for (int i = 0; i < list->spaces->count; i++) {
        const NamedSpace *named = &list->spaces->all[i];
        for (int op = 0; op < named->space->op_count; op++)
            project_find(named, &named->space->ops[op], cache, cache_path, &list->projects[i][op]);
    }
}

void jobs_free(JobList *list) {
    for (size_t i = 0; i < list->count; i++)
        outcome_free(&list->jobs[i].outcome);
    free(list->jobs);
    map_free(&list->shapes, NULL);
    map_free(&list->tuned_buckets, NULL);
    arena_free(&list->memory);
}

static int find_buckets(JobList *list, int space, int op, const Buckets **found) {
    Buckets *buckets = &list->buckets[space][op];
    *found = buckets;
    return buckets->op
               ? SEGOPS_OK
               : buckets_make(&list->spaces->all[space].space->ops[op], &list->gpu, buckets);
}

static int add_job(JobList *list, int space, int op, const Site *site) {
    Job job = {.site = *site,
               .list = list,
               .buckets = &list->buckets[space][op],
               .project = &list->projects[space][op],
               .space = space,
               .op = op};
    Buffer key = {0};
    site_print(site, &key);
    job.site.key = key.failed ? NULL : arena_string(&list->memory, buffer_text(&key));
    buffer_free(&key);
    return job.site.key ? PUSH(list->jobs, list->count, job) : FAIL_MEMORY();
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
            TRY(add_job(list, space, op, &site));
    }
    if (list->count == before)
        return FAIL(SEGOPS_ERR_SPACE, "%s has no bucket that can be tuned; of the last, %s",
                    buckets->op->name, segops_last_error());
    return SEGOPS_OK;
}

int jobs_add_buckets(JobList *list) {
    for (int space = 0; space < list->spaces->count; space++)
        for (int op = 0; op < list->spaces->all[space].space->op_count; op++)
            TRY(add_buckets_of(list, space, op));
    return SEGOPS_OK;
}

static int find_shape_job(JobList *list, int space, int op, const Env *env, Job **job) {
    const Buckets *buckets = &list->buckets[space][op];
    Shape shape = shape_of(buckets->op, env);
    uint64_t key = hash_bytes(hash_word((uint64_t)space, (uint64_t)op), &shape, sizeof shape);
    if (!list->shapes.heads)
        TRY(map_init(&list->shapes, EXPECTED_SHAPES));
    ShapeJob *known = map_find(&list->shapes, key);
    if (!known) {
        Site site;
        TRY(site_of_shape(buckets, env, &site));
        known = arena_alloc(&list->memory, 1, sizeof *known);
        if (!known)
            return FAIL_MEMORY();
        known->position = list->count;
        TRY(add_job(list, space, op, &site));
        map_insert(&list->shapes, &known->node, key);
    }
    *job = &list->jobs[known->position];
    return SEGOPS_OK;
}

int jobs_add_shape(JobList *list, int space, int op, const Env *env, int64_t calls) {
    const Buckets *buckets;
    Job *job;
    TRY(find_buckets(list, space, op, &buckets));
    TRY(find_shape_job(list, space, op, env, &job));
    if (__builtin_add_overflow(job->calls, calls, &job->calls))
        job->calls = INT64_MAX;
    return SEGOPS_OK;
}

int jobs_add_shape_text(JobList *list, int space, int op, const char *shape, int64_t calls) {
    Env env = {.gpu = &list->gpu};
    TRY(shape_parse(&list->spaces->all[space].space->ops[op], shape, &env));
    return jobs_add_shape(list, space, op, &env, calls);
}

int jobs_add_recording(JobList *list, int space, int op, const char *shape, const char *folder) {
    Plan plan = {.env.gpu = &list->gpu};
    Job *job;
    TRY(shape_parse(&list->spaces->all[space].space->ops[op], shape, &plan.env));
    TRY(find_shape_job(list, space, op, &plan.env, &job));
    Site *site = &job->site;
    if (site->recording)
        return SEGOPS_OK;
    TRY(plan_arguments(site->op, &plan));
    TRY(recorded_op_make(&plan, folder, &list->memory, &site->op));
    site->recording = arena_string(&list->memory, folder);
    return site->recording ? SEGOPS_OK : FAIL_MEMORY();
}

void jobs_keep(JobList *list, bool (*keep)(const Job *job, void *user), void *user) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (keep(&list->jobs[i], user))
            memmove(&list->jobs[kept++], &list->jobs[i], sizeof(Job));
        else
            outcome_free(&list->jobs[i].outcome);
    list->count = kept;
}

static uint64_t bucket_key(const Job *job, size_t index) {
    return hash_word((uintptr_t)job->buckets, index);
}

int jobs_note_buckets(JobList *list) {
    MapNode *nodes = arena_alloc(&list->memory, list->count + 1, sizeof *nodes);
    if (!nodes)
        return FAIL_MEMORY();
    TRY(map_init(&list->tuned_buckets, list->count));
    FOR_EACH_JOB (job, list) {
        if (!job->site.exact)
            map_insert(&list->tuned_buckets, nodes++, bucket_key(job, job->site.index));
    }
    return SEGOPS_OK;
}

bool jobs_have_bucket(const Job *job, size_t index) {
    return map_find(&job->list->tuned_buckets, bucket_key(job, index));
}

static bool is_waiting(const Job *job, void *unused) {
    (void)unused;
    return job->state == JOB_WAITING;
}

void jobs_keep_waiting(JobList *list) { jobs_keep(list, is_waiting, NULL); }

size_t jobs_count(const JobList *list, JobState state) {
    size_t count = 0;
    FOR_EACH_JOB (job, list) {
        count += job->state == state;
    }
    return count;
}

int jobs_filter(JobList *list, const char *condition) {
    const Op *parsed_for = NULL;
    const Expr *filter = NULL;
    bool understood = false;
    FOR_EACH_JOB (job, list) {
        if (job->site.op != parsed_for) {
            parsed_for = job->site.op;
            int error = op_parse_filter(list->spaces->all[job->space].space, parsed_for, condition,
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
    jobs_keep_waiting(list);
    if (list->count == 0)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "--only '%s' is true of no bucket; it is asked of the shape that each is tuned "
                    "at, which segtune check lists",
                    condition);
    return SEGOPS_OK;
}

static int costliest_first(const void *left, const void *right) {
    const Job *a = left, *b = right;
    double difference = (double)b->calls * ((double)b->site.bytes + LAUNCH_BYTES) -
                        (double)a->calls * ((double)a->site.bytes + LAUNCH_BYTES);
    int by_op = strcmp(a->site.op->name, b->site.op->name);
    return difference != 0 ? (difference > 0 ? 1 : -1)
           : by_op         ? by_op
                           : strcmp(a->site.key, b->site.key);
}

void jobs_sort_costliest(JobList *list) {
    if (list->count)
        qsort(list->jobs, list->count, sizeof *list->jobs, costliest_first);
}
