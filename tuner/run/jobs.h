/* Jobs: the sites that a run tunes, and what came of each. */
#ifndef TUNER_RUN_JOBS_H
#define TUNER_RUN_JOBS_H

#include "base/map.h"
#include "tuner/engine/outcome.h"
#include "tuner/problem/site.h"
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
    Site site;
    const struct job_list *list;
    const Buckets *buckets;
    const Project *project;
    int space, op; /* their positions in the run */

    int64_t calls; /* in a workload */
    JobState state;
    _Atomic int64_t trials_run;
    Outcome outcome;
    int error;              /* of one that has failed */
    const Record *replaced; /* a stored one that must go, and has another key than the outcome's */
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
    Map tuned_buckets;    /* see jobs_note_buckets() */
    Arena memory;
} JobList;

#define FOR_EACH_JOB(job, list)                                                                    \
    for (Job * (job) = (list)->jobs; (job) && (job) < (list)->jobs + (list)->count; (job)++)

/* Call jobs_free() even after a failure. */
int jobs_open(const Gpu *gpu, const SpaceList *spaces, JobList *list);
/* For a list whose outcomes will be stored. `cache` may be NULL. */
void jobs_find_projects(JobList *list, const Cache *cache, const char *cache_path);
void jobs_free(JobList *list);
/* Adds each bucket that its space wants tuned. */
int jobs_add_buckets(JobList *list);
/* Adds one exact shape, or `calls` to the job that has it. */
int jobs_add_shape(JobList *list, int space, int op, const Env *env, int64_t calls);
/* The same from text, such as "n=1000,bins=7". */
int jobs_add_shape_text(JobList *list, int space, int op, const char *shape, int64_t calls);
/* Makes the job of that shape time the recording in `folder`, unless it has one. */
int jobs_add_recording(JobList *list, int space, int op, const char *shape, const char *folder);
/* Keeps the jobs for which --only's condition holds. */
int jobs_filter(JobList *list, const char *condition);
void jobs_keep(JobList *list, bool (*keep)(const Job *job, void *user), void *user);
/* Once the list is final, and before jobs_have_bucket(). */
int jobs_note_buckets(JobList *list);
/* Whether a job tunes this bucket of the job's op. */
bool jobs_have_bucket(const Job *job, size_t index);
void jobs_keep_waiting(JobList *list);
size_t jobs_count(const JobList *list, JobState state);
/* Orders them by calls times bytes, greatest first. */
void jobs_sort_costliest(JobList *list);

void job_skip(Job *job, const char *note);

#endif
