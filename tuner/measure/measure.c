#include "tuner/measure/measure.h"

#include "tuner/measure/overread.h"
#include "tuner/measure/sampling.h"
#include "tuner/process/system.h"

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
        launches[i].memory = 0;
    for (int i = 0; i < request->config_count; i++) {
        int error = launch_prepare(harness, buffers, &request->configs[i], &launches[i]);
        if (error == SEGOPS_ERR_MEMORY)
            return fail_for_scratch(launches[i].plan.scratch_bytes);
        TRY(error);
    }
    return SEGOPS_OK;
}

void launches_release(Harness *harness, const Request *request, Launch *launches) {
    for (int i = 0; i < request->config_count; i++)
        harness_free(harness, launches[i].memory);
}

typedef struct {
    Harness *harness;
    const Buffers *buffers;
    Launch *launch;
} PlanWork;

static int enqueue_plan(void *user, CUstream stream) {
    const PlanWork *work = user;
    return launch_issue(work->launch, stream);
}

static int restore_buffers(void *user, CUstream stream) {
    (void)stream;
    const PlanWork *work = user;
    return buffers_restore(work->harness, work->buffers);
}

/* What one run has shown of a launch's calls. */
typedef struct {
    segops_call_report report;
    int calls;
    double host_us;
} Rehearsal;

/* A function's first run may load code or make a handle, and only a run shows what it launches. */
static int rehearse(const PlanWork *work, Rehearsal *rehearsal) {
    Plan *plan = &work->launch->plan;
    for (int i = 0; i < plan->step_count; i++)
        rehearsal->calls += plan->steps[i].step->kind == STEP_CALL;
    if (!rehearsal->calls)
        return SEGOPS_OK;
    TRY(buffers_restore(work->harness, work->buffers));
    double start = now_seconds();
    plan->report = &rehearsal->report;
    int error = launch_issue(work->launch, work->harness->stream);
    plan->report = NULL;
    rehearsal->host_us = 1e6 * (now_seconds() - start);
    return error;
}

static Resources resources_of(const segops_call_report *report, const Gpu *gpu) {
    return (Resources){
        report->registers,     report->local_bytes,
        report->shared_bytes,  report->threads,
        report->blocks_per_sm, occupancy_of(gpu, report->threads, report->blocks_per_sm)};
}

static Launchable launchable_of(const Timer *timer, PlanWork *work, const Rehearsal *rehearsal) {
    const Plan *plan = &work->launch->plan;
    int64_t launches = rehearsal->report.launches > rehearsal->calls
                           ? rehearsal->report.launches - rehearsal->calls
                           : 0;
    double list_bytes = 0;
    for (const PlannedStep *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        launches += planned_launches(plan, step);
        if (step->batch)
            list_bytes += (double)(planned_launches(plan, step) * batch_table_bytes(step->batch));
    }
    Launchable launchable = {.enqueue = enqueue_plan,
                             .reset = restore_buffers,
                             .user = work,
                             .written_share = plan_traffic(plan).written_share,
                             .is_one_kernel = launches == 1 && !rehearsal->calls &&
                                              plan->steps[0].kernel &&
                                              !plan->steps[0].kernel->has_constants};
    timer_estimate_host(timer, launches, list_bytes, &launchable);
    launchable.queueing_us += rehearsal->host_us;
    return launchable;
}

/* Where `samples` is set, this launch is timed too. */
static int run_verified(Timer *timer, Buffers *buffers, const Launchable *work, Samples *samples,
                        Result *result) {
    Harness *harness = timer->harness;
    Launch *launch = ((PlanWork *)work->user)->launch;
    TRY(verify_before(harness, buffers, launch));
    if (samples)
        TRY(timer_sample(timer, work));
    else {
        TRY(work->reset(work->user, harness->stream));
        TRY(work->enqueue(work->user, harness->stream));
    }
    TRY(verify_after(harness, buffers, launch, result));
    if (!samples)
        return SEGOPS_OK;
    int error = timer_collect(timer, samples->gpu_us);
    samples->sample_count = !error;
    return error == SEGOPS_ERR_DATA ? SEGOPS_OK : error; /* a lost sample is taken again */
}

int measure(Timer *timer, Buffers *buffers, const Request *request, Launch *launches,
            void (*report_alive)(void), Reply *reply, Result *result) {
    PlanWork plans[MAX_CONFIGS];
    Launchable works[MAX_CONFIGS];
    int count = 0;
    do {
        plans[count] = (PlanWork){timer->harness, buffers, &launches[count]};
        Rehearsal rehearsal = {0};
        if (request->samples > 0)
            TRY(rehearse(&plans[count], &rehearsal));
        works[count] = launchable_of(timer, &plans[count], &rehearsal);
        reply->resources = resources_of(&rehearsal.report, timer->harness->context->gpu);
    } while (++count < request->config_count);
    bool is_timed = request->samples > 0 && launches[0].plan.step_count > 0;
    if (request->verify)
        TRY(run_verified(timer, buffers, &works[0], is_timed ? &reply->samples[0] : NULL, result));
    if (request->verify && request->vary_margins && result->kind == RESULT_RIGHT)
        TRY(overread_check(timer->harness, buffers, &launches[0], report_alive, result));
    return is_timed && result->kind == RESULT_RIGHT
               ? sampling_run(timer, works, request, report_alive, reply)
               : SEGOPS_OK;
}
