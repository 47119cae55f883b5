/* A tuning run: its spaces, GPUs and jobs. */
#ifndef TUNER_RUN_RUN_H
#define TUNER_RUN_RUN_H

#include "tuner/engine/tune_bucket.h"
#include "tuner/run/shard.h"
#include "tuner/run/workload.h"

/* The devices of one model share that model's jobs. */
typedef struct {
    JobList list;
    Device *devices[MAX_DEVICES];
    int device_count; /* 0 in a replay */
    ShardRun shard_run;
} Model;

typedef struct {
    Settings settings;
    SpaceList spaces;
    Workload workload;
    Past past;
    CompilerPool *pool;
    Device devices[MAX_DEVICES];
    WorkerStart starts[MAX_DEVICES];
    int device_count;
    Model models[MAX_DEVICES];
    int model_count;
    double started, starting_seconds;
} Run;

#define FOR_EACH_MODEL(model, run)                                                                 \
    for (Model * (model) = (run)->models; (model) < (run)->models + (run)->model_count; (model)++)

/* Call run_close() even after a failure. */
int run_open(const Cli *cli, Run *run);
int run_tune(Run *run);
void run_close(Run *run);

/* agenda.c */
/* Adds the spaces that a workload or a refresh needs. */
int agenda_add_spaces(Run *run);
/* Fills each model's list, and ends the jobs that need no tuning. */
int agenda_list_jobs(Run *run);
/* Ends the waiting jobs whose records hold for the timer that the model is known to use. */
void agenda_keep_fresh(Run *run, Model *model);

/* lanes.c */
/* Runs every waiting job, and publishes winners as they come. An interrupt ends the process. */
int lanes_run(Run *run);

/* summary.c */
void summary_print(Run *run);
json_t *summary_to_json(Run *run);
/* Whether any job has failed or regressed. */
bool summary_has_failures(Run *run);

/* rejections.c: counts by kind with some examples, and the JSON for the same. */
void rejections_print(const JobList *list);
void rejections_to_json(const JobList *list, json_t *document);

#endif
