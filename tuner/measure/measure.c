#include "tuner/measure/measure.h"

#include "runtime/launch/issue.h"
#include "tuner/measure/nvml.h"
#include "tuner/measure/overread.h"
#include "tuner/process/system.h"

#include <stdio.h>

enum { MOST_ATTEMPTS = 4 };
static const double WATCH_EVERY_SECONDS = 0.25, PAUSE_SECONDS = 0.05, PATIENCE_BACK_SECONDS = 10;

/* A share of a GPU may show less memory than this in one run, and more in the next. */
static const int64_t SMALL_GPU_BYTES = (int64_t)16 << 30;

static int fail_for_scratch(int64_t bytes) {
    size_t free_bytes, all_bytes;
    TRY(CU(MemGetInfo, &free_bytes, &all_bytes));
    return FAIL((size_t)bytes > all_bytes && bytes > SMALL_GPU_BYTES ? SEGOPS_ERR_RESOURCES
                                                                     : SEGOPS_ERR_MEMORY,
                "no room for %lld bytes of scratch: the GPU has %zu, of which %zu are free",
                (long long)bytes, all_bytes, free_bytes);
}

int launches_prepare(Harness *harness, const Buffers *buffers, const Request *request,
                     Launch *launches) {
    for (int i = 0; i < request->config_count; i++)
        launches[i].scratch = 0;
    for (int i = 0; i < request->config_count; i++) {
        Config config = request->configs[i];
        launches[i].plan = buffers->plan;
        TRY(plan_config(&config, &launches[i].plan));
        TRY(harness_bind(harness, &launches[i].plan));
        int error = verify_allocate_scratch(harness, &launches[i]);
        if (error == SEGOPS_ERR_MEMORY)
            return fail_for_scratch(launches[i].plan.scratch_bytes);
        TRY(error);
    }
    return SEGOPS_OK;
}

void launches_release(Harness *harness, const Request *request, Launch *launches) {
    for (int i = 0; i < request->config_count; i++)
        harness_free(harness, launches[i].scratch);
}

static int run_verified(Timer *timer, Buffers *buffers, const Request *request, Launch *launch,
                        Samples *samples, Result *result) {
    Harness *harness = timer->harness;
    bool timed = request->samples > 0 && launch->plan.step_count > 0;
    TRY(verify_before(harness, buffers, launch));
    if (timed)
        TRY(timer_sample(timer, buffers, launch));
    else {
        TRY(buffers_restore(harness, buffers));
        TRY(issue_plan(&launch->plan, buffers->pointers, launch->scratch, harness->stream));
    }
    TRY(verify_after(harness, buffers, launch, result));
    if (!timed)
        return SEGOPS_OK;
    char finding[ERROR_MESSAGE_BYTES];
    snprintf(finding, sizeof finding, "%s",
             result->kind == RESULT_RIGHT ? "" : segops_last_error());
    int error = timer_collect(timer, samples->gpu_us);
    samples->sample_count = !error;
    if (result->kind != RESULT_RIGHT)
        error_set("%s", finding);
    return error == SEGOPS_ERR_DATA ? SEGOPS_OK : error; /* a lost sample is taken again */
}

/* Each round starts with another launch, so that none always follows the same one. */
static int take_rounds(Timer *timer, const Buffers *buffers, int count, Launch *launches,
                       int rounds, Samples *samples) {
    double us[MAX_QUEUED];
    for (int sample = 0; sample < rounds * count; sample++)
        TRY(timer_sample(timer, buffers, &launches[(sample + sample / count) % count]));
    TRY(timer_collect(timer, us));
    for (int sample = 0; sample < rounds * count; sample++) {
        Samples *own = &samples[(sample + sample / count) % count];
        own->gpu_us[own->sample_count++] = us[sample];
    }
    return SEGOPS_OK;
}

typedef struct {
    Timer *timer;
    const Buffers *buffers;
    Launch *launches;
    int config_count, wanted;
    bool watch;
    void (*report_alive)(void);
} Sampling;

static int take_samples(const Sampling *sampling, Samples *samples) {
    int rounds = sampling->wanted - samples[0].sample_count;
    for (int attempt = 1; rounds > 0; attempt++) {
        int error = take_rounds(sampling->timer, sampling->buffers, sampling->config_count,
                                sampling->launches, rounds, samples);
        if (error != SEGOPS_ERR_DATA)
            return error;
        if (attempt == MOST_ATTEMPTS)
            return FAIL(SEGOPS_ERR_IO, "%s, %d times in a row; try --timer events",
                        segops_last_error(), MOST_ATTEMPTS);
        sampling->report_alive();
    }
    return SEGOPS_OK;
}

/* NVML is slow, so most measurements share a recent answer. */
static const char *look_for_disturbance(const Timer *timer, bool now) {
    static double last_look;
    static const char *found;
    if (now || now_seconds() - last_look > WATCH_EVERY_SECONDS) {
        found = nvml_disturbance(!timer->method.energy);
        last_look = now_seconds();
    }
    return found;
}

static int sample_undisturbed(const Sampling *sampling, Reply *reply) {
    static double patient_from; /* after retries have failed, they rest for a while */
    for (int attempt = 1;; attempt++) {
        TRY(take_samples(sampling, reply->samples));
        const char *disturbance =
            look_for_disturbance(sampling->timer, sampling->watch || attempt > 1);
        if (!disturbance)
            return SEGOPS_OK;
        if (attempt == MOST_ATTEMPTS)
            patient_from = now_seconds() + PATIENCE_BACK_SECONDS;
        if (now_seconds() < patient_from) {
            snprintf(reply->warning, sizeof reply->warning, "%s", disturbance);
            return SEGOPS_OK;
        }
        sleep_seconds(PAUSE_SECONDS * attempt);
        sampling->report_alive();
        for (int i = 0; i < sampling->config_count; i++)
            reply->samples[i].sample_count = 0;
    }
}

int measure(Timer *timer, Buffers *buffers, const Request *request, Launch *launches,
            void (*report_alive)(void), Reply *reply, Result *result) {
    Samples *samples = reply->samples;
    timer->queued = 0;
    for (int i = 0; i < request->config_count; i++)
        samples[i] = (Samples){.host_us = timer_host_us(timer, &launches[i].plan)};
    if (request->verify)
        TRY(run_verified(timer, buffers, request, &launches[0], &samples[0], result));
    if (request->verify && request->vary_margins && result->kind == RESULT_RIGHT)
        TRY(overread_check(timer->harness, buffers, &launches[0], report_alive, result));
    if (result->kind != RESULT_RIGHT || request->samples == 0 || launches[0].plan.step_count == 0)
        return SEGOPS_OK;
    bool gave_up = samples[0].sample_count && samples[0].gpu_us[0] > request->give_up_us;
    Sampling sampling = {.timer = timer,
                         .buffers = buffers,
                         .launches = launches,
                         .config_count = request->config_count,
                         .wanted = gave_up ? 1 : request->samples,
                         .watch = request->watch,
                         .report_alive = report_alive};
    TRY(sample_undisturbed(&sampling, reply));
    for (int i = 0; timer->method.energy && i < request->config_count; i++)
        TRY(timer_energy(timer, buffers, &launches[i],
                         fmax(samples[i].gpu_us[0], samples[i].host_us), &samples[i].joules));
    return SEGOPS_OK;
}
