#include "tuner/worker/measure.h"

#include "runtime/launch/issue.h"
#include "tuner/process/system.h"
#include "tuner/worker/nvml.h"

#include <stdio.h>

enum { MOST_ATTEMPTS = 4 };
static const double WATCH_EVERY_SECONDS = 0.25, PAUSE_SECONDS = 0.05, PATIENCE_BACK_SECONDS = 10;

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
            return FAIL(SEGOPS_ERR_RESOURCES, "no room for %lld bytes of scratch",
                        (long long)rivals[i].plan.scratch_bytes);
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
    snprintf(finding, sizeof finding, "%s", *result == RESULT_RIGHT ? "" : segops_last_error());
    int error = stopwatch_collect(stopwatch, samples->gpu_us);
    samples->sample_count = !error;
    if (*result != RESULT_RIGHT)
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
    void (*on_retry)(void);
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
        sampling->on_retry();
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
        sampling->on_retry();
        for (int i = 0; i < sampling->rival_count; i++)
            reply->samples[i].sample_count = 0;
    }
}

int measure(Stopwatch *stopwatch, Scene *scene, const Request *request, Rival *rivals,
            void (*on_retry)(void), Reply *reply, Result *result) {
    Samples *samples = reply->samples;
    *result = RESULT_RIGHT;
    stopwatch->laps = 0;
    for (int i = 0; i < request->rival_count; i++)
        samples[i] = (Samples){.host_us = stopwatch_host_us(stopwatch, &rivals[i].plan)};
    if (request->verify)
        TRY(run_verified(stopwatch, scene, request, &rivals[0], &samples[0], result));
    if (*result != RESULT_RIGHT || request->samples == 0 || rivals[0].plan.step_count == 0)
        return SEGOPS_OK;
    bool gave_up = samples[0].sample_count && samples[0].gpu_us[0] > request->give_up_us;
    Sampling sampling = {.stopwatch = stopwatch,
                         .scene = scene,
                         .rivals = rivals,
                         .rival_count = request->rival_count,
                         .wanted = gave_up ? 1 : request->samples,
                         .watch = request->watch,
                         .on_retry = on_retry};
    TRY(sample_undisturbed(&sampling, reply));
    for (int i = 0; stopwatch->method.energy && i < request->rival_count; i++)
        TRY(stopwatch_energy(stopwatch, scene, &rivals[i],
                             fmax(samples[i].gpu_us[0], samples[i].host_us), &samples[i].joules));
    return SEGOPS_OK;
}
