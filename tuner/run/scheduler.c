/* Runs the jobs. Each GPU has several lanes: threads that take turns on it, each with a bucket of
 * its own, so that one's compiles and model updates hide behind another's measurements. The main
 * thread draws the progress, publishes winners and waits for signals. */
#include "tuner/run/run.h"

#include "cache/cache.h"
#include "tuner/cli/progress.h"
#include "tuner/process/system.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_LANES = 8, CORES_FOR_A_LANE = 2, WAKE_SIGNAL = SIGUSR1, TICK_NANOSECONDS = 100000000 };
static const double PUBLISH_EVERY_SECONDS = 0.5;

typedef struct {
    struct track *track;
    Model *model;
    Venue venue;
    pthread_t thread;
    size_t next; /* the job that it would like */
} Lane;

typedef struct track {
    Run *run;
    pthread_t main_thread;
    pthread_mutex_t lock; /* for the jobs' states and all below */
    Lane lanes[MAX_DEVICES * MOST_LANES];
    int lane_count, running_count;
    Progress progress;
    const Job **unpublished;
    size_t unpublished_count;
    int error; /* one that stops the whole run */
    char *message;
} Track;

/* A lane goes on to the next bucket, whose neighbour it has just tuned. Where that is taken, it
 * starts in the middle of the longest stretch that is left. A workload goes strictly in order. */
static Job *take_job(Lane *lane) {
    JobList *list = &lane->model->list;
    size_t chosen = lane->next;
    if (chosen >= list->count || list->jobs[chosen].state != JOB_WAITING) {
        size_t longest = 0;
        chosen = list->count;
        for (size_t i = 0, length = 0; i < list->count; i++) {
            length = list->jobs[i].state == JOB_WAITING ? length + 1 : 0;
            size_t start = i + 1 - length;
            bool is_followed = start > 0 && list->jobs[start - 1].state == JOB_RUNNING;
            if (length > longest && !(longest && lane->venue.settings->cli->workload)) {
                longest = length;
                chosen = is_followed ? start + length / 2 : start;
            }
        }
    }
    if (chosen == list->count || lane->track->error)
        return NULL;
    lane->next = lane->venue.settings->cli->workload ? SIZE_MAX : chosen + 1;
    list->jobs[chosen].state = JOB_RUNNING;
    return &list->jobs[chosen];
}

static void stop_run(Track *track, int error, const char *message) {
    if (!track->error) {
        track->error = error;
        track->message = must_copy(message);
    }
}

/* These would strike every other bucket too. */
static bool stops_run(int error) {
    return error == SEGOPS_ERR_NO_GPU || error == SEGOPS_ERR_NO_COMPILER ||
           error == SEGOPS_ERR_IO || error == SEGOPS_ERR_SPACE || error == SEGOPS_ERR_ARGUMENT ||
           error == SEGOPS_ERR_NOT_FOUND;
}

static void *run_lane(void *own) {
    Lane *lane = own;
    Track *track = lane->track;
    pthread_mutex_lock(&track->lock);
    for (Job *job; (job = take_job(lane));) {
        pthread_mutex_unlock(&track->lock);
        int error = tune_bucket(&lane->venue, job);
        pthread_mutex_lock(&track->lock);
        job->state = error ? JOB_FAILED : job->is_confirmed ? JOB_FRESH : JOB_TUNED;
        track->unpublished =
            must_grow((void *)track->unpublished, track->unpublished_count, sizeof(Job *));
        track->unpublished[track->unpublished_count++] = job;
        if (stops_run(error))
            stop_run(track, error, job->note);
        else
            progress_job_ended(&track->progress, job);
    }
    track->running_count--;
    pthread_mutex_unlock(&track->lock);
    pthread_kill(track->main_thread, WAKE_SIGNAL);
    return NULL;
}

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
static int lanes_for_device(const Run *run, const Model *model) {
    double waiting = (double)jobs_count(&model->list, JOB_WAITING);
    if (!model->device_count || run->settings.seconds > 0 || run->settings.method.energy)
        return waiting > 0;
    double lanes =
        fmin((double)usable_cores() / CORES_FOR_A_LANE / run->device_count,
             (double)model->devices[0]->hello.memory_budget / (double)largest_cases(&model->list));
    return (int)fmin(fmax(fmin(lanes, MOST_LANES), 1), ceil(waiting / model->device_count));
}

static void add_lanes(Track *track, Model *model) {
    Run *run = track->run;
    int each = lanes_for_device(run, model),
        devices = model->device_count ? model->device_count : 1;
    for (int i = 0; i < each * devices; i++) {
        int lookahead = run->pool ? 3 * usable_cores() / (each * run->device_count) + 1 : 1;
        track->lanes[track->lane_count++] =
            (Lane){.track = track,
                   .model = model,
                   .venue = {&run->settings, &run->past, run->pool, model->devices[i % devices],
                             lookahead}};
    }
}

typedef struct {
    const Job **jobs;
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

static int publish(Track *track) {
    pthread_mutex_lock(&track->lock);
    Ended ended = {track->unpublished, track->unpublished_count};
    track->unpublished = NULL;
    track->unpublished_count = 0;
    pthread_mutex_unlock(&track->lock);
    Record *records = must_alloc(ended.count, sizeof *records);
    CacheChange change = {.records = records, .user = &ended};
    for (size_t i = 0; i < ended.count; i++) {
        if (ended.jobs[i]->record.op)
            records[change.record_count++] = ended.jobs[i]->record;
        if (ended.jobs[i]->replaced)
            change.keep_record = is_not_replaced;
    }
    int error = change.record_count || change.keep_record
                    ? cache_update(track->run->settings.cache.data, &change)
                    : SEGOPS_OK;
    free(records);
    free((void *)ended.jobs);
    return error;
}

static void exit_interrupted(Track *track, int signal_number) {
    children_abandon();
    progress_clear(&track->progress);
    if (publish(track))
        fprintf(stderr, "segtune: %s\n", segops_last_error());
    if (track->run->pool)
        compiler_pool_remove_files(track->run->pool);
    fprintf(stderr, "segtune: interrupted; the same command goes on from here\n");
    _exit(128 + signal_number);
}

/* Returns whether any lane is still running. */
static bool show_progress(Track *track) {
    double running = 0;
    int64_t trials = 0;
    pthread_mutex_lock(&track->lock);
    FOR_EACH_MODEL (model, track->run)
        FOR_EACH_JOB (job, &model->list) {
            trials += job->trials_run;
            if (job->state == JOB_RUNNING)
                running += fmin((double)job->trials_run / (double)job->budget, 0.9);
        }
    progress_draw(&track->progress, running, trials);
    bool any = track->running_count > 0;
    pthread_mutex_unlock(&track->lock);
    return any;
}

static void supervise(Track *track, const sigset_t *signals) {
    for (double published = 0; show_progress(track);) {
        int received = sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = TICK_NANOSECONDS});
        if (received > 0 && received != WAKE_SIGNAL)
            exit_interrupted(track, received);
        if (now_seconds() - published < PUBLISH_EVERY_SECONDS)
            continue;
        int error = publish(track);
        published = now_seconds();
        pthread_mutex_lock(&track->lock);
        if (error)
            stop_run(track, error, segops_last_error());
        pthread_mutex_unlock(&track->lock);
    }
}

static sigset_t run_signals(void) {
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, WAKE_SIGNAL);
    for (size_t i = 0; i < COUNT_OF(stopping); i++) {
        struct sigaction action;
        /* Under nohup, a hang-up is to be ignored. */
        if (stopping[i] != SIGHUP ||
            (sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler != SIG_IGN))
            sigaddset(&signals, stopping[i]);
    }
    return signals;
}

int lanes_run(Run *run) {
    Track *track = must_alloc(1, sizeof *track);
    track->run = run;
    track->main_thread = pthread_self();
    pthread_mutex_init(&track->lock, NULL);
    size_t waiting = 0;
    for (int i = 0; i < run->model_count; i++) {
        waiting += jobs_count(&run->models[i].list, JOB_WAITING);
        add_lanes(track, &run->models[i]);
    }
    track->progress = progress_start(waiting);
    track->running_count = track->lane_count;
    sigset_t signals = run_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    for (Lane *lane = track->lanes; lane < track->lanes + track->lane_count; lane++)
        must(pthread_create(&lane->thread, NULL, run_lane, lane) == 0 ? lane : NULL);
    supervise(track, &signals);
    for (int i = 0; i < track->lane_count; i++)
        pthread_join(track->lanes[i].thread, NULL);
    progress_clear(&track->progress);
    int error = publish(track);
    if (track->error)
        error = FAIL(track->error, "%s", track->message);
    free(track->message);
    free(track);
    return error;
}
