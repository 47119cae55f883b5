/* A tuning run: its spaces, GPUs and jobs. */
#ifndef TUNER_TUNE_RUN_H
#define TUNER_TUNE_RUN_H

#include "tuner/tune/contest.h"
#include "tuner/tune/workload.h"

/* The devices of one model share that model's jobs. */
typedef struct {
    JobList list;
    Device *devices[MAX_DEVICES];
    int device_count; /* 0 in a replay */
} Model;

typedef struct {
    Settings settings;
    RunSpace *spaces;
    int space_count;
    Workload workload;
    Past past;
    CompilerPool *pool;
    Device devices[MAX_DEVICES];
    int device_count;
    Model models[MAX_DEVICES];
    int model_count;
    uint64_t shard_run;
    double started, starting_seconds;
} Run;

/* Call run_close() even after a failure. */
int run_open(const Cli *cli, Run *run);
void run_close(Run *run);
/* Runs every waiting job, and publishes winners as they come. An interrupt ends the process. */
int run_jobs(Run *run);

/* summary.c */
void summary_print(Run *run);
json_t *summary_to_json(Run *run);
/* Whether any job has failed or regressed. */
bool summary_has_failures(const Run *run);
/* Counts by kind with some examples, and the JSON for the same. */
void rejections_print(const JobList *list);
void rejections_to_json(const JobList *list, json_t *document);

#endif
