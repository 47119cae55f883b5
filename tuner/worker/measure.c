#include "tuner/worker/measure.h"

#include "runtime/launch/issue.h"
#include "tuner/process/system.h"
#include "tuner/worker/nvml.h"
#include "tuner/worker/overread.h"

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

int rivals_prepare(Harness *harness, const Scene *scene, const Request *request, Rival *rivals) {
    for (int i = 0; i < request->rival_count; i++)
        rivals[i].scratch = 0;
    for (int i = 0; i < request->rival_count; i++) {
        Config config = request->rivals[i];
        rivals[i].plan = scene->plan;
        TRY(plan_config(&config, &rivals[i].plan));
        TRY(harness_bind(harness, &rivals[i].plan));
        int error = verify_allocate_scratch(harness, &rivals[i]);
        if (error == SEGOPS_ERR_MEMORY)
            return fail_for_scratch(rivals[i].plan.scratch_bytes);
        TRY(error);
    }
    return SEGOPS_OK;
}

void rivals_release(Harness *harness, const Request *request, Rival *rivals) {
    for (int i = 0; i < request->rival_count; i++)
        harness_free(harness, rivals[i].scratch);
}

static int run_verified(Stopwatch *stopwatch, Scene *scene, const Request *request, Rival *rival,
                        Samples *samples, Result *result) {
    Harness *harness = stopwatch->harness;
    bool timed = request->samples > 0 && rival->plan.step_count > 0;
    TRY(verify_before(harness, scene, rival));
    if (timed)
        TRY(stopwatch_lap(stopwatch, scene, rival));
    else {
        TRY(scene_restore(harness, scene));
        TRY(issue_plan(&rival->plan, scene->pointers, rival->scratch, harness->stream));
    }
    TRY(verify_after(harness, scene, rival, result));
    if (!timed)
        return SEGOPS_OK;
    char finding[ERROR_MESSAGE_BYTES];
    snprintf(finding, sizeof finding, "%s",
             result->kind == RESULT_RIGHT ? "" : segops_last_error());
    int error = stopwatch_collect(stopwatch, samples->gpu_us);
    samples->sample_count = !error;
    if (result->kind != RESULT_RIGHT)
        error_set("%s", finding);
    return error == SEGOPS_ERR_DATA ? SEGOPS_OK : error; /* a lost sample is taken again */
}

/* Each round starts with another rival, so that none always follows the same one. */
static int take_rounds(Stopwatch *stopwatch, const Scene *scene, int count, Rival *rivals,
                       int rounds, Samples *samples) {
    double us[MAX_LAPS];
    for (int lap = 0; lap < rounds * count; lap++)
        TRY(stopwatch_lap(stopwatch, scene, &rivals[(lap + lap / count) % count]));
    TRY(stopwatch_collect(stopwatch, us));
    for (int lap = 0; lap < rounds * count; lap++) {
        Samples *own = &samples[(lap + lap / count) % count];
        own->gpu_us[own->sample_count++] = us[lap];
    }
    return SEGOPS_OK;
}

typedef struct {
    Stopwatch *stopwatch;
    const Scene *scene;
    Rival *rivals;
    int rival_count, wanted;
    bool watch;
    void (*report_alive)(void);
} Sampling;

static int take_samples(const Sampling *sampling, Samples *samples) {
    int rounds = sampling->wanted - samples[0].sample_count;
    for (int attempt = 1; rounds > 0; attempt++) {
        int error = take_rounds(sampling->stopwatch, sampling->scene, sampling->rival_count,
                                sampling->rivals, rounds, samples);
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
static const char *look_for_disturbance(const Stopwatch *stopwatch, bool now) {
    static double last_look;
    static const char *found;
    if (now || now_seconds() - last_look > WATCH_EVERY_SECONDS) {
        found = nvml_disturbance(!stopwatch->method.energy);
        last_look = now_seconds();
    }
    return found;
}

static int sample_undisturbed(const Sampling *sampling, Reply *reply) {
    static double patient_from; /* after retries have failed, they rest for a while */
    for (int attempt = 1;; attempt++) {
        TRY(take_samples(sampling, reply->samples));
        const char *disturbance =
            look_for_disturbance(sampling->stopwatch, sampling->watch || attempt > 1);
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
        for (int i = 0; i < sampling->rival_count; i++)
            reply->samples[i].sample_count = 0;
    }
}

int measure(Stopwatch *stopwatch, Scene *scene, const Request *request, Rival *rivals,
            void (*report_alive)(void), Reply *reply, Result *result) {
    Samples *samples = reply->samples;
    stopwatch->laps = 0;
    for (int i = 0; i < request->rival_count; i++)
        samples[i] = (Samples){.host_us = stopwatch_host_us(stopwatch, &rivals[i].plan)};
    if (request->verify)
        TRY(run_verified(stopwatch, scene, request, &rivals[0], &samples[0], result));
    if (request->verify && request->vary_margins && result->kind == RESULT_RIGHT)
        TRY(overread_check(stopwatch->harness, scene, &rivals[0], report_alive, result));
    if (result->kind != RESULT_RIGHT || request->samples == 0 || rivals[0].plan.step_count == 0)
        return SEGOPS_OK;
    bool gave_up = samples[0].sample_count && samples[0].gpu_us[0] > request->give_up_us;
    Sampling sampling = {.stopwatch = stopwatch,
                         .scene = scene,
                         .rivals = rivals,
                         .rival_count = request->rival_count,
                         .wanted = gave_up ? 1 : request->samples,
                         .watch = request->watch,
                         .report_alive = report_alive};
    TRY(sample_undisturbed(&sampling, reply));
    for (int i = 0; stopwatch->method.energy && i < request->rival_count; i++)
        TRY(stopwatch_energy(stopwatch, scene, &rivals[i],
                             fmax(samples[i].gpu_us[0], samples[i].host_us), &samples[i].joules));
    return SEGOPS_OK;
}
