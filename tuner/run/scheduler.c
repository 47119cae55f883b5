/* Runs the jobs. Each GPU has several threads that take turns on it, each with a bucket of its own,
 * so that one's compiles and model updates hide behind another's measurements. The calling thread
 * reports the progress and publishes winners, and runs the jobs that no other thread may. */
#include "tuner/run/run.h"

#include "tuner/process/system.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { MOST_THREADS = 8, CORES_FOR_A_THREAD = 2, TICK_NANOSECONDS = 100000000 };
/* Publishing writes the whole cache, so a large one is published less often. */
static const double PUBLISH_EVERY_SECONDS = 0.5, WORK_FOR_A_PUBLISHING = 10;

/* Takes one job after another. */
typedef struct {
    struct scheduler *scheduler;
    JobList *list;
    const Evaluator *evaluator;
    pthread_t thread;
    bool has_thread;
    Job *job;
    size_t next; /* the job that it would like */
} Runner;

typedef struct scheduler {
    Run *run;
    Runner runners[MAX_DEVICES * MOST_THREADS];
    int runner_count;
    size_t job_count, reported_count, published_count;
    double started, last_tick, next_publishing;
    pthread_mutex_t lock; /* for the jobs' states and all below */
    pthread_cond_t job_ended;
    int running_count; /* of the threads */
    Job **ended;       /* in that order */
    size_t ended_count;
    int64_t ended_trials;
    int error; /* one that stops the whole run */
    char message[ERROR_MESSAGE_BYTES];
} Scheduler;

static void stop_run(Scheduler *scheduler, int error, const char *message) {
    if (!scheduler->error) {
        scheduler->error = error;
        snprintf(scheduler->message, sizeof scheduler->message, "%s", message);
    }
}

/* These would strike every other bucket too. */
static bool stops_run(int error) {
    return error == SEGOPS_ERR_NO_GPU || error == SEGOPS_ERR_NO_COMPILER ||
           error == SEGOPS_ERR_IO || error == SEGOPS_ERR_SPACE || error == SEGOPS_ERR_ARGUMENT ||
           error == SEGOPS_ERR_NOT_FOUND;
}

static double expected_trials(const Options *options, const Op *op) {
    enum { COMPILER_TRIALS = 8 };
    double trials = fmin((double)options_budget(options, op), op_combinations(op));
    return trials + (options->tune_compiler || op->tune_compiler ? COMPILER_TRIALS : 0);
}

static segtune_progress measure_progress(Scheduler *scheduler) {
    segtune_progress progress = {.size = sizeof progress,
                                 .buckets = scheduler->job_count,
                                 .seconds = now_seconds() - scheduler->started};
    const Options *options = &scheduler->run->settings.options;
    double done = (double)scheduler->ended_count;
    progress.trials = scheduler->ended_trials;
    for (int i = 0; i < scheduler->runner_count; i++) {
        const Job *job = scheduler->runners[i].job;
        if (!job)
            continue;
        progress.trials += job->trials_run;
        done += fmin((double)job->trials_run / expected_trials(options, job->site.op), 0.9);
    }
    progress.done = done / (double)scheduler->job_count;
    return progress;
}

static void report(Scheduler *scheduler, segtune_progress progress, const Job *ended) {
    const segtune_options *given = &scheduler->run->settings.given;
    segtune_bucket bucket;
    if (ended) {
        const Outcome *outcome = &ended->outcome;
        bool has_winner = ended->state != JOB_FAILED;
        bucket = (segtune_bucket){.size = sizeof bucket,
                                  .op = ended->site.op->name,
                                  .bucket = ended->site.key,
                                  .status = !has_winner                 ? SEGTUNE_FAILED
                                            : ended->state == JOB_FRESH ? SEGTUNE_FRESH
                                                                        : SEGTUNE_TUNED,
                                  .winner = has_winner ? outcome->winner_text : "",
                                  .note = outcome_note(outcome),
                                  .time_us = has_winner ? outcome->record.time_us : 0,
                                  .default_us = has_winner ? outcome->record.default_us : 0,
                                  .trials =
                                      has_winner ? outcome->record.trials : (int)ended->trials_run};
        progress.ended = &bucket;
    }
    progress.ended_buckets = scheduler->reported_count;
    if (given->progress && given->progress(given->user, &progress))
        scheduler->run->workers.stopping = true;
}

/* The calling thread's work. */
static void tick(Scheduler *scheduler, bool is_last) {
    pthread_mutex_lock(&scheduler->lock);
    segtune_progress progress = measure_progress(scheduler);
    size_t ended = scheduler->ended_count, published = scheduler->published_count;
    pthread_mutex_unlock(&scheduler->lock);
    if (scheduler->reported_count == ended && !is_last)
        report(scheduler, progress, NULL);
    while (scheduler->reported_count < ended) {
        const Job *job = scheduler->ended[scheduler->reported_count++];
        if (!stops_run(job->error))
            report(scheduler, progress, job);
    }
    scheduler->last_tick = now_seconds();
    if (ended == published || (!is_last && scheduler->last_tick < scheduler->next_publishing))
        return;
    int error = jobs_publish(scheduler->run, scheduler->ended + published, ended - published);
    double now = now_seconds();
    scheduler->next_publishing =
        now + fmax(PUBLISH_EVERY_SECONDS, WORK_FOR_A_PUBLISHING * (now - scheduler->last_tick));
    pthread_mutex_lock(&scheduler->lock);
    if (error)
        stop_run(scheduler, error, segops_last_error());
    else
        scheduler->published_count = ended;
    pthread_mutex_unlock(&scheduler->lock);
}

static int on_trial(void *user, const Trial *trial, bool is_first_run) {
    Runner *runner = user;
    Scheduler *scheduler = runner->scheduler;
    TRY(trial_log_append(scheduler->run->settings.cache.data, trial));
    runner->job->trials_run += is_first_run;
    if (!runner->has_thread && now_seconds() - scheduler->last_tick >= 1e-9 * TICK_NANOSECONDS)
        tick(scheduler, false);
    return workers_check(&scheduler->run->workers);
}

/* The start of the longest stretch of waiting jobs, or its middle if a runner is about to start it.
 */
static size_t find_stretch(const JobList *list) {
    size_t chosen = list->count, longest = 0;
    for (size_t i = 0, length = 0; i < list->count; i++) {
        length = list->jobs[i].state == JOB_WAITING ? length + 1 : 0;
        if (length <= longest)
            continue;
        size_t start = i + 1 - length;
        bool is_followed = start > 0 && list->jobs[start - 1].state == JOB_RUNNING;
        longest = length;
        chosen = is_followed ? start + length / 2 : start;
    }
    return chosen;
}

static bool needs_no_runner(JobState state) {
    return state == JOB_FRESH || state == JOB_SKIPPED || state == JOB_DEFERRED;
}

/* A runner goes on to the next bucket, whose neighbour it has just tuned. Where another has taken
 * that, it starts anew elsewhere. A workload goes strictly in order. */
static Job *take_job(Runner *runner) {
    const Run *run = runner->scheduler->run;
    JobList *list = runner->list;
    bool is_ordered = run->settings.given.workload;
    size_t chosen = runner->next;
    while (chosen < list->count && list->jobs[chosen].state != JOB_WAITING &&
           (is_ordered || needs_no_runner(list->jobs[chosen].state)))
        chosen++;
    if (chosen == list->count || list->jobs[chosen].state != JOB_WAITING)
        chosen = find_stretch(list);
    if (chosen == list->count || runner->scheduler->error || run->workers.stopping)
        return NULL;
    runner->next = chosen + 1;
    list->jobs[chosen].state = JOB_RUNNING;
    return &list->jobs[chosen];
}

/* A stop may have cut a winner's checks short, so the next run goes on from its trials. */
static void end_job(Scheduler *scheduler, Job *job, int error) {
    if (scheduler->run->workers.stopping) {
        job->state = JOB_WAITING;
        return;
    }
    scheduler->ended_trials += job->trials_run;
    job->error = error;
    job->state = error ? JOB_FAILED : job->outcome.is_confirmed ? JOB_FRESH : JOB_TUNED;
    scheduler->ended[scheduler->ended_count++] = job;
    if (stops_run(error))
        stop_run(scheduler, error, outcome_note(&job->outcome));
    pthread_cond_signal(&scheduler->job_ended);
}

static void run_jobs(Runner *runner) {
    Scheduler *scheduler = runner->scheduler;
    pthread_mutex_lock(&scheduler->lock);
    while ((runner->job = take_job(runner))) {
        pthread_mutex_unlock(&scheduler->lock);
        int error =
            job_tune(scheduler->run, runner->job, runner->evaluator, &(Observer){on_trial, runner});
        pthread_mutex_lock(&scheduler->lock);
        end_job(scheduler, runner->job, error);
    }
    scheduler->running_count -= runner->has_thread;
    pthread_cond_signal(&scheduler->job_ended);
    pthread_mutex_unlock(&scheduler->lock);
}

static void *run_thread(void *runner) {
    sigset_t all; /* signals are for the program's own threads */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    run_jobs(runner);
    return NULL;
}

/* The bytes of all the cases of the largest bucket. */
static int64_t largest_cases(const JobList *list) {
    int64_t largest = 1;
    FOR_EACH_JOB (job, list) {
        int64_t bytes = 2 * job->site.bytes * job->site.op->data_count;
        largest = job->state == JOB_WAITING && bytes > largest ? bytes : largest;
    }
    return largest;
}

/* As many as keep the cores busy, while the inputs of all still fit in GPU memory together.
 * A time limit for each bucket means little if buckets share the GPU, and so does its power. */
static int runners_for_device(const Run *run, const Model *model) {
    const Options *options = &run->settings.options;
    const Evaluator *evaluator = model->evaluators[0];
    double waiting = (double)jobs_count(&model->list, JOB_WAITING);
    if (!evaluator->is_thread_safe || options->seconds > 0 || options->method.energy)
        return waiting > 0;
    double count = fmin((double)usable_cores() / CORES_FOR_A_THREAD / run->device_count,
                        (double)evaluator->memory_budget / (double)largest_cases(&model->list));
    return (int)fmin(fmax(fmin(count, MOST_THREADS), 1), ceil(waiting / model->evaluator_count));
}

static void add_runners(Scheduler *scheduler, Model *model) {
    int each = runners_for_device(scheduler->run, model);
    scheduler->job_count += jobs_count(&model->list, JOB_WAITING);
    for (int i = 0; i < each * model->evaluator_count; i++) {
        Evaluator *evaluator = model->evaluators[i % model->evaluator_count];
        if (evaluator->prepare)
            evaluator->lookahead = usable_cores() / (each * scheduler->run->device_count) + 2;
        scheduler->runners[scheduler->runner_count++] =
            (Runner){.scheduler = scheduler, .list = &model->list, .evaluator = evaluator};
    }
}

/* A runner that gets no thread is left to the calling one. */
static void start_threads(Scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    for (int i = 0; i < scheduler->runner_count; i++) {
        Runner *runner = &scheduler->runners[i];
        runner->has_thread = runner->evaluator->is_thread_safe &&
                             pthread_create(&runner->thread, NULL, run_thread, runner) == 0;
        scheduler->running_count += runner->has_thread;
    }
    pthread_mutex_unlock(&scheduler->lock);
}

/* Returns whether any thread is still running. */
static bool wait_for_tick(Scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    if (scheduler->running_count && scheduler->reported_count == scheduler->ended_count)
        wait_briefly(&scheduler->job_ended, &scheduler->lock, TICK_NANOSECONDS);
    bool any = scheduler->running_count > 0;
    pthread_mutex_unlock(&scheduler->lock);
    return any;
}

int scheduler_run(Run *run) {
    Scheduler scheduler = {.run = run,
                           .started = now_seconds(),
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .job_ended = PTHREAD_COND_INITIALIZER};
    FOR_EACH_MODEL (model, run) {
        add_runners(&scheduler, model);
    }
    if (!scheduler.job_count)
        return SEGOPS_OK;
    TRY(ALLOCATE(scheduler.ended, scheduler.job_count));
    tick(&scheduler, false);
    start_threads(&scheduler);
    for (int i = 0; i < scheduler.runner_count; i++)
        if (!scheduler.runners[i].has_thread)
            run_jobs(&scheduler.runners[i]);
    while (wait_for_tick(&scheduler))
        tick(&scheduler, false);
    for (int i = 0; i < scheduler.runner_count; i++)
        if (scheduler.runners[i].has_thread)
            pthread_join(scheduler.runners[i].thread, NULL);
    tick(&scheduler, true);
    free((void *)scheduler.ended);
    return scheduler.error ? FAIL(scheduler.error, "%s", scheduler.message)
                           : workers_check(&run->workers);
}
