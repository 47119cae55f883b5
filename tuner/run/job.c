/* Hands one job to the engine, and puts what comes of it in the cache. */
#include "tuner/run/run.h"

#include "tuner/process/system.h"

#include <string.h>

static bool is_tuned(const void *job, size_t bucket) { return jobs_have_bucket(job, bucket); }

static void gather_prior(Run *run, const Job *job, Prior *prior) {
    *prior = (Prior){.project = job->project->id,
                     .own = run_record(run, job, false),
                     .stored = run_record(run, job, true),
                     .is_tuned = is_tuned,
                     .user = job};
    if (!run->settings.given.replay) /* whose log is the evaluator's */
        prior->trial_count = history_trials(&run->history, &job->site, &prior->trials);
    prior->hint_count = warm_start_nearest(&run->warm_start, &job->site, prior->hints);
}

/* Where removing a wrong winner would leave a copy in service, a withdrawn record must hide it. */
static bool is_removable(const Run *run, const Job *job, const Record *stored) {
    const History *history = &run->history;
    return stored < history->records + history->own_count && project_owns(job->project, stored) &&
           strcmp(run->settings.cache.data, run->settings.home.data) == 0 &&
           !history_has_twin(history, &job->site, stored);
}

static void find_replaced(const Run *run, Job *job, const Prior *prior) {
    Record *record = &job->outcome.record;
    if (record->op && job->outcome.withdraws && is_removable(run, job, prior->stored)) {
        job->replaced = prior->stored;
        record->op = NULL;
    } else if (record->op && prior->own && !prior->own->project &&
               project_owns(job->project, prior->own))
        job->replaced = prior->own; /* one of format 1 has another key */
}

void job_prepare(const Job *job, const Evaluator *evaluator) {
    Problem problem;
    if (!problem_open(job->buckets, &job->site, job->space, job->op, &problem) &&
        !evaluator->begin(evaluator->self, &problem) && problem.has_default)
        evaluator->prepare(evaluator->self, &problem, &job->site.shape, &problem.default_config,
                           NULL);
    problem_close(&problem);
}

int job_tune(Run *run, Job *job, const Evaluator *evaluator, const Observer *observer) {
    const Options *options = &run->settings.options;
    Outcome *outcome = &job->outcome;
    Problem problem;
    Prior prior;
    gather_prior(run, job, &prior);
    int error = problem_open(job->buckets, &job->site, job->space, job->op, &problem);
    if (error)
        outcome->note = outcome_keep(outcome, segops_last_error());
    else
        error = tune_bucket(options, &problem, &prior, evaluator, observer, outcome);
    problem_close(&problem);
    find_replaced(run, job, &prior);
    if (!error && !options->refresh && !outcome->is_confirmed)
        warm_start_add(&run->warm_start, &job->site,
                       &outcome->winner); /* only a hint if it fails */
    return error;
}

typedef struct {
    Job *const *jobs;
    size_t count;
} Ended;

static bool is_not_replaced(const Record *record, void *user) {
    const Ended *ended = user;
    for (size_t i = 0; i < ended->count; i++) {
        const Record *replaced = ended->jobs[i]->replaced;
        if (replaced && replaced->project == record->project &&
            records_share_site(replaced, record))
            return false;
    }
    return true;
}

int jobs_publish(const Run *run, Job *const *jobs, size_t count) {
    Record *records;
    TRY(ALLOCATE(records, count));
    CacheChange change = {.records = records, .user = &(Ended){jobs, count}};
    for (size_t i = 0; i < count; i++) {
        if (jobs[i]->outcome.record.op)
            records[change.record_count++] = jobs[i]->outcome.record;
        if (jobs[i]->replaced)
            change.keep_record = is_not_replaced;
    }
    int error = change.record_count || change.keep_record
                    ? cache_update(run->settings.cache.data, &change)
                    : SEGOPS_OK;
    free(records);
    return error;
}
