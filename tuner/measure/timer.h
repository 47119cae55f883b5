/* Times launches, by CUPTI or else by events, and estimates what they cost the host. */
#ifndef TUNER_MEASURE_TIMER_H
#define TUNER_MEASURE_TIMER_H

#include "tuner/measure/verify.h"

enum { MAX_QUEUED = MAX_CONFIGS * MAX_SAMPLES };

typedef struct {
    Harness *harness;
    Method method;
    CUdeviceptr eviction; /* a buffer larger than L2 */
    long long eviction_words;
    double launch_us, parameter_byte_us; /* on the host */
    int queued;                          /* queued and not yet collected */
    CUevent events[MAX_QUEUED][2];
} Timer;

/* Where CUPTI fails a trial run, sets method.use_events and appends the reason to `notice`. */
int timer_open(Harness *harness, Method method, Timer *timer, Buffer *notice);
/* Queues one timed launch, on restored arguments and with L2 as the method wants it. */
int timer_sample(Timer *timer, const Buffers *buffers, Launch *launch);
/* Waits for the GPU, and gives the microseconds of each sample. SEGOPS_ERR_DATA if they were lost.
 */
int timer_collect(Timer *timer, double *us);
double timer_host_us(const Timer *timer, const Plan *plan);
/* The joules of one launch of `us`, from launches back to back. */
int timer_energy(Timer *timer, const Buffers *buffers, Launch *launch, double us, double *joules);

#endif
