/* Running queued work, on a virtual clock. README.md states the model. */
#include "tests/double/driver/driver.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { QUEUE_DEPTH = 1024 };
enum { GAP_NS = 500, KERNEL_NS = 2000, TRANSFER_NS = 1000, EVENT_NS = 4000 };
enum { THREADS_PER_NS = 64, BYTES_PER_NS = 1000 };
enum { IDLE_WATTS = 60, BUSY_WATTS = 400, BUSY_THREADS = 8192 };

static Work queue[QUEUE_DEPTH];
static size_t queued;
static uint64_t nanojoules, stepped_nanojoules;

static void advance(uint64_t nanoseconds, uint64_t watts) {
    uint64_t step = settings.energy_step_us > 0 ? settings.energy_step_us * 1000 : 1;
    uint64_t end = counters.clock_ns + nanoseconds, last_step = end - end % step;
    if (last_step > counters.clock_ns)
        stepped_nanojoules = nanojoules + (last_step - counters.clock_ns) * watts;
    nanojoules += nanoseconds * watts;
    counters.clock_ns = end;
}

void clock_idle(uint64_t nanoseconds) { advance(nanoseconds, IDLE_WATTS); }

uint64_t clock_millijoules(void) { return stepped_nanojoules / 1000000; }

static uint64_t add_noise(uint64_t nanoseconds) {
    static uint64_t draws;
    double unit = (double)(hash_word(settings.seed, draws++) >> 11) * 0x1p-53;
    return (uint64_t)((double)nanoseconds * (1 + (2 * unit - 1) * (double)settings.noise / 100));
}

static void spend(const Work *work, uint64_t nanoseconds, uint64_t threads) {
    uint64_t busy = threads < BUSY_THREADS ? threads : BUSY_THREADS;
    clock_idle(GAP_NS);
    uint64_t start = counters.clock_ns;
    advance(add_noise(nanoseconds), IDLE_WATTS + (BUSY_WATTS - IDLE_WATTS) * busy / BUSY_THREADS);
    activity_record(work, start, counters.clock_ns);
}

static Outcome run_kernel(const Work *work) {
    const KernelInfo *info = &work->kernel->info;
    void *params[CUBIN_MAX_PARAMS];
    Grid grid = {.params = params,
                 .grid = work->grid,
                 .block = work->block,
                 .cluster = work->cluster,
                 .dynamic_shared = work->shared_bytes,
                 .local_bytes = info->local_bytes,
                 .reverse = settings.reverse};
    CUresult built = kernel_emulation(work->kernel, &grid.machine, &grid.kernel);
    if (built || !grid.kernel)
        return (Outcome){.error = built};

    static _Alignas(PARAM_ALIGNMENT) char aligned[40 * 1024];
    memcpy(aligned, work->payload, work->payload_bytes);
    char *at = aligned;
    for (int i = 0; i < info->param_count; at += param_stride(info->param_bytes[i++]))
        params[i] = at;
    return emulate(&grid);
}

static uint64_t volume(EmuIndex size) { return (uint64_t)size.x * size.y * size.z; }

static void run(const Work *work) {
    uint64_t threads = volume(work->grid) * volume(work->block);
    Outcome outcome = {0};
    switch (work->kind) {
    case WORK_KERNEL:
        if (work->payload)
            outcome = run_kernel(work);
        sticky_fault = outcome.error;
        spend(work,
              KERNEL_NS + (threads + outcome.switches) / THREADS_PER_NS + outcome.waited_ns +
                  (uint64_t)(1000 * settings.register_us * work->kernel->info.registers),
              threads);
        break;
    case WORK_MEMSET:
        memset(work->to, work->value, work->bytes);
        spend(work, TRANSFER_NS + work->bytes / BYTES_PER_NS, 0);
        break;
    case WORK_COPY:
        memmove(work->to, work->from ? work->from : work->payload, work->bytes);
        spend(work, TRANSFER_NS + work->bytes / BYTES_PER_NS, 0);
        break;
    case WORK_EVENT:
        clock_idle(EVENT_NS);
        work->event->at_ns = counters.clock_ns;
        work->event->pending = work->event->last_record != work->correlation;
        break;
    case WORK_WAIT:
        break;
    case WORK_JUNK:
        if (!settings.record)
            memset(work->to, JUNK_BYTE, work->bytes);
        break;
    }
}

static void finish(const Work *work) {
    if (!sticky_fault)
        run(work);
}

static bool must_wait(const bool *is_done, size_t position) {
    const Work *work = &queue[position];
    for (size_t i = 0; i < position; i++)
        if (!is_done[i] && (queue[i].stream_id == work->stream_id ||
                            (work->kind == WORK_WAIT && queue[i].correlation == work->awaited)))
            return true;
    return false;
}

/* Each round runs the next piece of every stream. Waits and events take no round of their own. */
static void finish_in_turns(void) {
    static bool is_done[QUEUE_DEPTH], is_next[QUEUE_DEPTH];
    memset(is_done, 0, sizeof is_done);
    for (size_t left = queued; left;) {
        for (size_t i = 0; i < queued; i++) {
            is_next[i] = !is_done[i] && !must_wait(is_done, i);
            if (is_next[i] && (queue[i].kind == WORK_WAIT || queue[i].kind == WORK_EVENT)) {
                finish(&queue[i]);
                is_done[i] = true;
                left--;
            }
        }
        for (size_t i = 0; i < queued; i++)
            if (is_next[i] && !is_done[i]) {
                finish(&queue[i]);
                is_done[i] = true;
                left--;
            }
    }
}

CUresult queue_drain(void) {
    if (settings.interleave)
        finish_in_turns();
    for (size_t i = 0; i < queued; i++) {
        if (!settings.interleave)
            finish(&queue[i]);
        free(queue[i].payload);
    }
    queued = 0;
    return sticky_fault;
}

CUresult queue_wait(void) {
    counters.waits++;
    pools_settle();
    return queue_drain();
}

void queue_add(Work work) {
    queue[queued++] = work;
    if (queued == QUEUE_DEPTH || settings.eager)
        queue_drain();
}
