#include "tuner/measure/sampling.h"

#include "tuner/measure/nvml.h"
#include "tuner/process/system.h"

#include <stdio.h>

enum { MOST_ATTEMPTS = 4 };
static const double WATCH_EVERY_SECONDS = 0.25, PAUSE_SECONDS = 0.05, PATIENCE_BACK_SECONDS = 10;

typedef struct {
    Timer *timer;
    const Launchable *works;
    int count, wanted;
    void (*report_alive)(void);
    Samples *samples;
} Sampling;

/* Each round starts with another, so that none always follows the same one. */
static int take_rounds(const Sampling *sampling, int rounds) {
    int count = sampling->count;
    double us[MAX_QUEUED];
    for (int i = 0; i < rounds * count; i++)
        TRY(timer_sample(sampling->timer, &sampling->works[(i + i / count) % count]));
    TRY(timer_collect(sampling->timer, us));
    for (int i = 0; i < rounds * count; i++) {
        Samples *own = &sampling->samples[(i + i / count) % count];
        own->gpu_us[own->sample_count++] = us[i];
    }
    return SEGOPS_OK;
}

static int take_samples(const Sampling *sampling) {
    int rounds = sampling->wanted - sampling->samples[0].sample_count;
    for (int attempt = 1; rounds > 0; attempt++) {
        int error = take_rounds(sampling, rounds);
        if (error != SEGOPS_ERR_DATA)
            return error;
        if (attempt == MOST_ATTEMPTS)
            return FAIL(SEGOPS_ERR_IO, "%s, %d times in a row; try --timer events",
                        segops_last_error(), MOST_ATTEMPTS);
        if (sampling->report_alive)
            sampling->report_alive();
    }
    return SEGOPS_OK;
}

/* NVML is slow, so most measurements share a recent answer. */
static const char *look_for_disturbance(Timer *timer, bool now) {
    if (now || now_seconds() - timer->last_watched > WATCH_EVERY_SECONDS) {
        timer->disturbance = nvml_disturbance(!timer->method.energy, timer->own_processes);
        timer->last_watched = now_seconds();
    }
    return timer->disturbance;
}

/* After retries have failed, they rest for a while. */
static int sample_undisturbed(const Sampling *sampling, bool watch, Reply *reply) {
    Timer *timer = sampling->timer;
    for (int attempt = 1;; attempt++) {
        TRY(take_samples(sampling));
        const char *disturbance = look_for_disturbance(timer, watch || attempt > 1);
        if (!disturbance)
            return SEGOPS_OK;
        if (attempt == MOST_ATTEMPTS)
            timer->patient_from = now_seconds() + PATIENCE_BACK_SECONDS;
        if (now_seconds() < timer->patient_from) {
            snprintf(reply->warning, sizeof reply->warning, "%s", disturbance);
            return SEGOPS_OK;
        }
        sleep_seconds(PAUSE_SECONDS * attempt);
        if (sampling->report_alive)
            sampling->report_alive();
        for (int i = 0; i < sampling->count; i++)
            sampling->samples[i].sample_count = 0;
    }
}

int sampling_run(Timer *timer, const Launchable *works, const Request *request,
                 void (*report_alive)(void), Reply *reply) {
    Samples *samples = reply->samples;
    bool gave_up = samples[0].sample_count && samples[0].gpu_us[0] > request->give_up_us;
    Sampling sampling = {
        timer, works, request->config_count, gave_up ? 1 : request->samples, report_alive, samples};
    TRY(sample_undisturbed(&sampling, request->watch, reply));
    for (int i = 0; i < request->config_count; i++) {
        samples[i].host_us = works[i].host_us;
        if (timer->method.energy)
            TRY(timer_energy(timer, &works[i], fmax(samples[i].gpu_us[0], samples[i].host_us),
                             &samples[i].joules));
    }
    return SEGOPS_OK;
}
