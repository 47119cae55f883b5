/* Times anything that queues GPU work, by CUPTI or else by events. A process has one timer open. */
#ifndef TUNER_MEASURE_TIMER_H
#define TUNER_MEASURE_TIMER_H

#include "tuner/measure/harness.h"
#include "tuner/measure/request.h"

enum { MAX_QUEUED = MAX_CONFIGS * MAX_SAMPLES, DRIVER_NAME_BYTES = 64 };

/* All that the timer sees of a candidate. */
typedef struct {
    int (*enqueue)(void *user, CUstream stream);
    /* Runs before each sample, and is not timed. Its first work must be a kernel of the harness. */
    int (*reset)(void *user, CUstream stream);
    void *user;
    double host_us;       /* what a launch costs a program's host thread */
    double queueing_us;   /* the longest that `enqueue` may take while it is being timed */
    double written_share; /* of the bytes that it moves; 0 where that is not known */
    bool is_one_kernel;
} Launchable;

typedef struct {
    Harness *harness;
    Method method;
    char driver[DRIVER_NAME_BYTES];
    CUdeviceptr eviction; /* a buffer larger than L2 */
    long long eviction_words;
    double launch_us, parameter_byte_us; /* on the host */
    int queued;                          /* samples that are not yet collected */
    CUevent events[MAX_QUEUED][2];
    /* For sampling.c. */
    unsigned own_processes; /* on the GPU; any more are a disturbance */
    const char *disturbance;
    double last_watched, patient_from;
} Timer;

/* Loads the libraries that timer_open() needs, which is then quicker and reports any failure. */
void timer_preload(int device, Method method);

/* Where CUPTI fails a trial run, sets method.use_events. `notice` tells the user of that, and of
 * checks that cannot run. Call timer_close() even after a failure. */
int timer_open(Harness *harness, Method method, Timer *timer, Buffer *notice);
void timer_close(Timer *timer);
static inline const char *timer_name(bool uses_events) { return uses_events ? "events" : "cupti"; }

/* Sets `host_us` and `queueing_us` for so many launches, with so many bytes of lists in all. */
void timer_estimate_host(const Timer *timer, int64_t launches, double list_bytes, Launchable *work);
/* Queues one sample, with L2 as the method wants it. */
int timer_sample(Timer *timer, const Launchable *work);
/* Waits for the GPU, and gives the microseconds of each sample. SEGOPS_ERR_DATA if they were lost.
 */
int timer_collect(Timer *timer, double *us);
/* The joules of one launch of `us`, from launches back to back. */
int timer_energy(Timer *timer, const Launchable *work, double us, double *joules);

#endif
