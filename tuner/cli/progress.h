/* Progress on standard error: a bar on a terminal, and a line for each bucket elsewhere. */
#ifndef TUNER_CLI_PROGRESS_H
#define TUNER_CLI_PROGRESS_H

#include "tuner/run/jobs.h"

typedef struct {
    bool on_terminal;
    double started;
    size_t job_count, ended_count;
} Progress;

Progress progress_start(size_t job_count);
void progress_job_ended(Progress *progress, const Job *job);
/* `running` is how far the running jobs have come, in jobs. */
void progress_draw(const Progress *progress, double running, int64_t trials);
void progress_clear(const Progress *progress);

#endif
