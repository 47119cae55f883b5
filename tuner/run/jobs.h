/* Jobs: the sites that a run tunes, and what came of each. */
#ifndef TUNER_RUN_JOBS_H
#define TUNER_RUN_JOBS_H

#include "base/map.h"
#include "tuner/problem/site.h"
#include "tuner/run/settings.h"
#include "tuner/store/project.h"

#include <stdatomic.h>

typedef enum {
    JOB_WAITING,
    JOB_DEFERRED, /* to a later round of the run */
    JOB_RUNNING,
    JOB_TUNED,
    JOB_FRESH,
    JOB_SKIPPED,
    JOB_FAILED
} JobState;

typedef struct {
    Verdict verdict;
    const char *params, *reason;
} Rejection;

typedef struct {
    Site site;
    const struct job_list *list;
    const Buckets *buckets;
    const Project *project;
    int space, op;   /* their positions in the run */
    const char *key; /* site_print() */
    int64_t calls;   /* in a workload */
    JobState state;
    _Atomic int64_t trials_run;
    int64_t budget;
    Arena memory;
    /* The outcome. */
    Record record;          /* without an op where there is nothing to store */
    bool is_confirmed;      /* the stored winner passed its checks again, so there was no search */
    const Record *replaced; /* a stored one that must go, and has another key than `record` */
    Config winner;
    const char *winner_text;
    const char *note; /* why it was skipped or failed; with --refresh, how it has regressed */
    Rejection *rejections;
    size_t rejection_count;
} Job;

/* The jobs for one GPU model. Must not move. */
typedef struct job_list {
    Gpu gpu;
    const SpaceList *spaces;
    Buckets **buckets;  /* of each op of each space */
    Project **projects; /* likewise */
    Job *jobs;
    size_t count;
    size_t untuned_count; /* buckets that their spaces leave to their neighbours */
    Map shapes;           /* the positions of exact jobs, until the list is filtered or sorted */
    Arena memory;
} JobList;

#define FOR_EACH_JOB(job, list)                                                                    \
    for (Job * (job) = (list)->jobs; (job) && (job) < (list)->jobs + (list)->count; (job)++)

void jobs_open(const Gpu *gpu, const SpaceList *spaces, JobList *list);
/* For a list whose outcomes will be stored. `cache` may be NULL. */
void jobs_find_projects(JobList *list, const Cache *cache, const char *cache_path);
void jobs_free(JobList *list);
/* Adds each bucket that its space wants tuned. */
int jobs_add_buckets(JobList *list);
/* Adds one exact shape, or `calls` to the job that has it. */
int jobs_add_shape(JobList *list, int space, int op, const char *shape, int64_t calls);
/* Keeps the jobs for which --only's condition holds. */
int jobs_filter(JobList *list, const char *condition);
void jobs_keep(JobList *list, bool (*keep)(const Job *job, void *user), void *user);
/* Whether a job tunes this bucket of the job's op. */
bool jobs_have_bucket(const Job *job, size_t index);
void jobs_keep_waiting(JobList *list);
size_t jobs_count(const JobList *list, JobState state);
/* Orders them by calls times bytes, greatest first. */
void jobs_sort_costliest(JobList *list);

const char *job_keep_text(Job *job, const char *text);
void job_end(Job *job, JobState state, const char *note);
void job_reject(Job *job, Verdict verdict, const char *params, const char *reason);

#endif
