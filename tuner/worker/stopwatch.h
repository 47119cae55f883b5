/* Times launches, by CUPTI or else by events, and estimates what they cost the host. */
#ifndef TUNER_WORKER_STOPWATCH_H
#define TUNER_WORKER_STOPWATCH_H

#include "tuner/worker/verify.h"

enum { MAX_LAPS = MAX_RIVALS * MAX_SAMPLES };

typedef struct {
    Harness *harness;
    Method method;
    CUdeviceptr eviction; /* a buffer larger than L2 */
    long long eviction_words;
    double launch_us, parameter_byte_us; /* on the host */
    int laps;                            /* queued and not yet collected */
    CUevent events[MAX_LAPS][2];
} Stopwatch;

/* Where CUPTI fails a trial run, sets method.use_events and appends the reason to `notice`. */
int stopwatch_open(Harness *harness, Method method, Stopwatch *stopwatch, Buffer *notice);
/* Queues one timed launch, on restored arguments and with L2 as the method wants it. */
int stopwatch_lap(Stopwatch *stopwatch, const Scene *scene, Rival *rival);
/* Waits for the GPU, and gives the microseconds of each lap. SEGOPS_ERR_DATA if they were lost. */
int stopwatch_collect(Stopwatch *stopwatch, double *us);
double stopwatch_host_us(const Stopwatch *stopwatch, const Plan *plan);
/* The joules of one launch of `us`, from launches back to back. */
int stopwatch_energy(Stopwatch *stopwatch, const Scene *scene, Rival *rival, double us,
                     double *joules);

#endif
