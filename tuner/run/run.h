/* A tuning run: its spaces, GPUs and jobs. */
#ifndef TUNER_RUN_RUN_H
#define TUNER_RUN_RUN_H

#include "tuner/eval/from_log.h"
#include "tuner/eval/in_process.h"
#include "tuner/eval/in_worker.h"
#include "tuner/run/shard.h"
#include "tuner/run/turn.h"
#include "tuner/run/warm_start.h"
#include "tuner/run/workload.h"

/* The devices of one model share that model's jobs. */
typedef struct {
    JobList list;
    Evaluator *evaluators[MAX_DEVICES];
    int evaluator_count;
    ShardRun shard_run;
} Model;

/* Starts zeroed, and must not move. */
typedef struct {
    Settings settings;
    const segtune_callbacks *callbacks; /* NULL where a space's own kernels are tuned */
    /* Where there is a function or a call to tune. */
    int op;
    const int64_t *shape;
    size_t axes;
    Turn turn;
    CallData call_data;
    CallOp call_op;

    SpaceList spaces;
    Workload workload;
    History history;
    WarmStart warm_start;
    Model models[MAX_DEVICES];
    int model_count;
    double started, starting_seconds;

    /* A run uses one of three kinds of evaluator. */
    WorkerEvaluator devices[MAX_DEVICES];
    int device_count;
    LogEvaluator log;
    ProcessEvaluator process;

    Workers workers;
    char worker_path[PATH_MAX];
    CompilerPool *pool; /* NULL without workers */
} Run;

#define FOR_EACH_MODEL(model, run)                                                                 \
    for (Model * (model) = (run)->models; (model) < (run)->models + (run)->model_count; (model)++)

/* Call run_close() even after a failure. */
int run_open(const segtune_options *options, const segtune_callbacks *callbacks, Run *run);
int run_tune(Run *run);
void run_close(Run *run);
bool run_has_waiting_jobs(Run *run);

static inline const Record *run_record(const Run *run, const Job *job, bool any_layer) {
    return history_record(&run->history, &job->site, job->project, any_layer);
}

static inline bool run_is_for_one_call(const Run *run) {
    return run->callbacks || run->settings.given.call;
}

/* one_call.c: a run for a program's function, or for its call of an op */
/* Finds the op, waits for the run's turn, and copies the call's data. */
int one_call_open(Run *run);
int one_call_add_job(const Run *run, JobList *list);
void one_call_close(Run *run);

/* gpus.c */
/* Opens the run's evaluators, and makes a model for each kind of GPU. */
int gpus_open(Run *run);
/* Replaces each worker with one that measures by the run's present method. */
int gpus_restart(Run *run);
void gpus_close(Run *run);

/* select.c */
/* Adds the spaces that a workload or a refresh needs. */
int select_spaces(Run *run);
/* Fills each model's list, and ends the jobs that need no tuning. */
int select_jobs(Run *run);
/* Ends the waiting jobs whose records hold for the timer that the model is known to use. */
void select_keep_fresh(Run *run, Model *model);

/* notes.c: what a run writes beside its winners */
/* Being the run's first write, this also shows a cache that cannot be written before any work. */
int notes_write_opening(Run *run);
int notes_mark_shard_done(Run *run);

/* job.c */
/* Fills the job's outcome, and leaves its state. */
int job_tune(Run *run, Job *job, const Evaluator *evaluator, const Observer *observer);
/* Starts compiling its reference and its default, for an evaluator that has a pool. */
void job_prepare(const Job *job, const Evaluator *evaluator);
/* Stores what these jobs have found, in one change of the cache. */
int jobs_publish(const Run *run, Job *const *jobs, size_t count);

/* scheduler.c */
/* Runs every waiting job, and publishes winners as they come. */
int scheduler_run(Run *run);

/* result.c */
/* Fails with the first job that has failed or regressed. */
int result_check(Run *run);
/* Sets `json` to text that the caller frees. */
int result_to_json(Run *run, char **json);
/* Adds the list's rejections to the document's "rejections" and "rejected"; non-zero if memory ran
 * out. */
int rejections_to_json(const JobList *list, json_t *document);

#endif
