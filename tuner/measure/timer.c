#include "tuner/measure/timer.h"

#include "runtime/cuda/toolkit.h"
#include "tuner/measure/cupti.h"
#include "tuner/measure/nvml.h"
#include "tuner/process/system.h"

enum { CALIBRATION_ROUNDS = 8, CALIBRATION_LAUNCHES = 32, TIMER_TRIALS = 3 };
enum { LAUNCHES_HIDDEN_BY_EVICTION = 2 };
static const double QUEUEING_US = 12, QUEUEING_US_FOR_A_BYTE = 0.002, LONGEST_WAIT_US = 1000;
/* A host that is busy for a moment must not decide the whole run's rankings. */
static const double MOST_LAUNCH_US = 8;
/* Written lines have this much more of L2 than their share of the traffic. */
static const double WRITES_LINGER = 1.2;

static int time_launches(Harness *harness, HarnessKernel kernel, double *us) {
    static const LargeParameter zeros;
    *us = INFINITY;
    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        double start = now_seconds();
        for (int i = 0; i < CALIBRATION_LAUNCHES; i++)
            TRY(HARNESS_LAUNCH(harness, kernel, 1, &zeros));
        *us = fmin(*us, (now_seconds() - start) * 1e6 / CALIBRATION_LAUNCHES);
        TRY(harness_wait(harness));
    }
    return SEGOPS_OK;
}

/* Runs before CUPTI is on, which makes every launch dearer than a user's. */
static int calibrate_host(Timer *timer) {
    double small, large;
    TRY(time_launches(timer->harness, KERNEL_NOTHING, &small));
    TRY(time_launches(timer->harness, KERNEL_NOTHING_LARGE, &large));
    timer->launch_us = fmin(small, MOST_LAUNCH_US);
    timer->parameter_byte_us =
        fmin(fmax(large - small, 0), MOST_LAUNCH_US) / sizeof(LargeParameter);
    return SEGOPS_OK;
}

/* In a program, a launch pays for writing back what earlier ones left in L2, and leaves its own
 * writes to later ones. So L2 is left as a row of such launches on other buffers would leave it. */
static int mark_start(Timer *timer, double written_share) {
    long long words = timer->method.warm_l2 ? 0 : timer->eviction_words;
    int written = (int)lround(WRITTEN_PARTS * WRITES_LINGER * written_share);
    return HARNESS_LAUNCH(timer->harness, KERNEL_START, words / 4 + 1, &timer->eviction, &words,
                          &written);
}

static int try_cupti(Timer *timer) {
    Harness *harness = timer->harness;
    TRY(cupti_start());
    int error = SEGOPS_ERR_DATA;
    for (int trial = 0; trial < TIMER_TRIALS && error == SEGOPS_ERR_DATA; trial++) {
        double us;
        TRY(mark_start(timer, 0));
        TRY(CU(MemsetD8Async, timer->eviction, 0, 16, harness->stream));
        TRY(harness_wait(harness));
        error = cupti_collect(1, false, &us);
    }
    return error;
}

/* Only the energy objective needs NVML. */
static int open_nvml(Timer *timer, Buffer *notice) {
    int error = nvml_open(timer->harness->context->device);
    nvml_driver_version(timer->driver, sizeof timer->driver);
    const char *unwatched = nvml_unwatched();
    if (unwatched)
        buffer_printf(notice,
                      "this GPU cannot be checked for %s, which would disturb its times: %s",
                      unwatched, error ? segops_last_error() : "NVML does not tell");
    double joules;
    return !timer->method.energy ? SEGOPS_OK : error ? error : nvml_joules(&joules);
}

void timer_preload(int device, Method method) {
    nvml_open(device);
    if (!method.use_events)
        toolkit_open("cupti");
}

int timer_open(Harness *harness, Method method, Timer *timer, Buffer *notice) {
    int64_t bytes = 2 * (int64_t)harness->context->gpu->l2_bytes + 256;
    *timer = (Timer){
        .harness = harness, .method = method, .eviction_words = bytes / 16, .own_processes = 1};
    TRY(open_nvml(timer, notice));
    TRY(CU(MemAlloc, &timer->eviction, (size_t)bytes));
    TRY(harness_set(harness, timer->eviction, bytes, 0));
    TRY(calibrate_host(timer));
    if (!method.use_events && try_cupti(timer)) {
        buffer_printf(notice, "%stiming with events, which add several microseconds: %s",
                      notice->length ? "; and " : "", segops_last_error());
        cupti_stop();
        timer->method.use_events = true;
    }
    for (int i = 0; timer->method.use_events && i < 2 * MAX_QUEUED; i++)
        TRY(CU(EventCreate, &timer->events[i / 2][i % 2], CU_EVENT_DEFAULT));
    return SEGOPS_OK;
}

void timer_close(Timer *timer) {
    cupti_stop();
    for (int i = 0; i < 2 * MAX_QUEUED && timer->events[i / 2][i % 2]; i++)
        cu.EventDestroy(timer->events[i / 2][i % 2]);
    if (timer->eviction)
        cu.MemFree(timer->eviction);
}

void timer_estimate_host(const Timer *timer, int64_t launches, double list_bytes,
                         Launchable *work) {
    work->host_us = (double)launches * timer->launch_us + list_bytes * timer->parameter_byte_us;
    work->queueing_us = (double)launches * QUEUEING_US + list_bytes * QUEUEING_US_FOR_A_BYTE;
}

/* Holds the GPU back until the host has queued all the work, so that no gap within it is timed. */
static int let_host_get_ahead(Timer *timer, const Launchable *work) {
    int more_launches = !timer->method.warm_l2     ? -LAUNCHES_HIDDEN_BY_EVICTION
                        : timer->method.use_events ? 2
                                                   : -work->is_one_kernel;
    double wait_us = work->queueing_us + more_launches * QUEUEING_US;
    if (wait_us <= 0)
        return SEGOPS_OK;
    unsigned ns = (unsigned)lround(1e3 * fmin(wait_us, LONGEST_WAIT_US));
    return HARNESS_LAUNCH(timer->harness, KERNEL_WAIT, 1, &ns);
}

static int record_event(Timer *timer, int which) {
    if (!timer->method.use_events)
        return SEGOPS_OK;
    return CU(EventRecord, timer->events[timer->queued][which], timer->harness->stream);
}

int timer_sample(Timer *timer, const Launchable *work) {
    CUstream stream = timer->harness->stream;
    TRY(work->reset(work->user, stream));
    TRY(let_host_get_ahead(timer, work));
    TRY(mark_start(timer, work->written_share));
    TRY(record_event(timer, 0));
    TRY(work->enqueue(work->user, stream));
    TRY(record_event(timer, 1));
    timer->queued++;
    return SEGOPS_OK;
}

int timer_collect(Timer *timer, double *us) {
    int queued = timer->queued;
    timer->queued = 0;
    TRY(harness_wait(timer->harness));
    if (!timer->method.use_events)
        return cupti_collect(queued, timer->method.in_graph, us);
    for (int i = 0; i < queued; i++) {
        float ms;
        TRY(CU(EventElapsedTime, &ms, timer->events[i][0], timer->events[i][1]));
        us[i] = ms * 1e3;
    }
    return SEGOPS_OK;
}

enum { ENERGY_TICKS = 4 };
static const double ENERGY_BURST_US = 5e3, ENERGY_WINDOW_US = 4e5, ENERGY_GIVE_UP_US = 5e6;

/* Counts launches from one tick of the counter to a later one. The stretch up to the first tick
 * lets the power settle. */
int timer_energy(Timer *timer, const Launchable *work, double us, double *joules) {
    int burst = (int)(ENERGY_BURST_US / us) + 1, ticks = 0;
    double first = 0, last, launches = 0;
    TRY(nvml_joules(&last));
    while (ticks <= ENERGY_TICKS || launches * us < ENERGY_WINDOW_US) {
        double reading = last;
        for (int bursts = 0; reading == last; bursts++) {
            if (bursts * us * burst > ENERGY_GIVE_UP_US)
                return FAIL(SEGOPS_ERR_NO_GPU, "NVML's energy counter does not move");
            TRY(harness_wait(timer->harness));
            for (int i = 0; i < burst; i++)
                TRY(work->enqueue(work->user, timer->harness->stream));
            launches += burst;
            TRY(nvml_joules(&reading)); /* slow, so it runs while the GPU does */
        }
        last = reading;
        if (ticks++ == 0) {
            first = reading;
            launches = 0;
        }
    }
    *joules = (last - first) / launches;
    return timer_collect(timer, NULL) == SEGOPS_ERR_CUDA ? SEGOPS_ERR_CUDA : SEGOPS_OK;
}
