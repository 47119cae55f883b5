#include "tuner/eval/in_process.h"

#include "tuner/measure/cupti.h"
#include "tuner/measure/sampling.h"
#include "tuner/process/system.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* The first launch of a configuration says how long the host may take to queue the others. */
static const double QUEUEING_MARGIN = 1.5;

/* CUPTI records the whole process, so one call times at once. */
static pthread_mutex_t timer_lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static int wait_for_gpu(void) { return driver_check(cu.CtxSynchronize(), "cuCtxSynchronize"); }

static int load_harness(ProcessEvaluator *self) {
    CompileRequest request;
    uint64_t key;
    Buffer binary = {0};
    TRY(harness_open(self->entered.context, self->callbacks.stream, &self->harness));
    harness_request(self->entered.context->gpu->cc, &request, &key);
    int error = compile_cached(&request, key, &binary, NULL);
    if (!error)
        error = harness_add_binary(&self->harness, key, binary.data, binary.length);
    buffer_free(&binary);
    return error ? error : harness_load(&self->harness);
}

static int start(void *own, Buffer *notice) {
    ProcessEvaluator *self = own;
    if (pthread_mutex_lock(&timer_lock))
        return FAIL(SEGOPS_ERR_ARGUMENT, "a function that is being tuned cannot tune another");
    self->has_timer = true;
    TRY(wait_for_gpu());
    TRY(load_harness(self));
    TRY(timer_open(&self->harness, self->method, &self->timer, notice));
    self->evaluator.timer = timer_name(self->timer.method.use_events);
    return SEGOPS_OK;
}

/* The function, in one configuration. */
typedef struct {
    ProcessEvaluator *self;
    segtune_config config;
} Call;

static int enqueue(void *user, CUstream stream) {
    const Call *call = user;
    const segtune_callbacks *callbacks = &call->self->callbacks;
    int result = callbacks->enqueue(callbacks->user, &call->config, stream);
    return result ? FAIL(SEGOPS_ERR_RESOURCES, "enqueue returned %d", result) : SEGOPS_OK;
}

static int reset(void *user, CUstream stream) {
    ProcessEvaluator *self = ((const Call *)user)->self;
    TRY(HARNESS_LAUNCH(&self->harness, KERNEL_NOTHING, 1, &(int){0})); /* ends the last sample */
    int result = self->callbacks.reset(self->callbacks.user, stream);
    return result ? FAIL(SEGOPS_ERR_ARGUMENT, "reset returned %d", result) : SEGOPS_OK;
}

/* Outputs that an earlier launch left right must not pass for a launch that does nothing. */
static int reset_and_check(ProcessEvaluator *self) {
    TRY(reset(&(Call){.self = self}, self->harness.stream));
    TRY(wait_for_gpu());
    if (self->callbacks.check(self->callbacks.user))
        return SEGOPS_OK;
    return FAIL(SEGOPS_ERR_DATA, "a function that does nothing would pass, as check accepts the "
                                 "outputs straight after reset; make reset spoil them");
}

/* Is not timed, as a first launch may load or compile code. */
static int run_once(Call *call, bool verify, Launchable *work, Reply *reply) {
    ProcessEvaluator *self = call->self;
    TRY(reset(call, self->harness.stream));
    double start = now_seconds();
    TRY(enqueue(call, self->harness.stream));
    *work = (Launchable){.enqueue = enqueue,
                         .reset = reset,
                         .user = call,
                         .queueing_us = QUEUEING_MARGIN * 1e6 * (now_seconds() - start)};
    TRY(wait_for_gpu());
    const char *wrong = verify ? self->callbacks.check(self->callbacks.user) : NULL;
    if (wrong) {
        reply->verdict = VERDICT_WRONG_RESULT;
        snprintf(reply->reason, sizeof reply->reason, "%s", wrong);
    }
    return SEGOPS_OK;
}

/* Takes a first sample, from which CUPTI tells how many launches the host pays for. */
static int count_launches(Timer *timer, Launchable *work, Samples *first) {
    TRY(timer_sample(timer, work));
    int error = timer_collect(timer, first->gpu_us);
    first->sample_count = !error;
    double measured_us = work->queueing_us;
    timer_estimate_host(timer, error || timer->method.use_events ? 1 : cupti_last_launches(), 0,
                        work);
    work->queueing_us += measured_us;
    return error == SEGOPS_ERR_DATA ? SEGOPS_OK : error; /* a lost sample is taken again */
}

static int run_configs(ProcessEvaluator *self, const Op *op, const Request *request, Reply *reply) {
    Call calls[MAX_CONFIGS];
    Launchable works[MAX_CONFIGS];
    for (int i = 0; i < request->config_count; i++) {
        calls[i] = (Call){self, {op, request->configs[i]}};
        TRY(run_once(&calls[i], request->verify, &works[i], reply));
        if (reply->verdict != VERDICT_OK || !request->samples)
            return SEGOPS_OK;
        TRY(count_launches(&self->timer, &works[i], &reply->samples[i]));
    }
    /* Only a trial keeps its first sample: a re-match interleaves them all. */
    for (int i = 0; i < request->config_count && !request->verify; i++)
        reply->samples[i].sample_count = 0;
    return sampling_run(&self->timer, works, request, NULL, reply);
}

static int measure(void *own, Problem *problem, const Request *request, Reply *reply) {
    ProcessEvaluator *self = own;
    if (self->has_faulted)
        return FAIL(SEGOPS_ERR_CUDA,
                    "a candidate faulted, which leaves this process's CUDA context unusable; the "
                    "next run goes on without that candidate");
    reply->declined = request->find_overread || request->input.unaligned ||
                      memcmp(&request->input.shape, &problem->site->shape, sizeof(Shape)) != 0;
    if (reply->declined)
        return SEGOPS_OK;
    if (!request->config_count || (request->verify && !request->samples))
        TRY(reset_and_check(self));
    int error =
        request->config_count ? run_configs(self, problem->site->op, request, reply) : SEGOPS_OK;
    if (!error)
        return SEGOPS_OK;
    snprintf(reply->reason, sizeof reply->reason, "%s", segops_last_error());
    /* A fault surfaces in some later call, the program's own included. */
    self->has_faulted = wait_for_gpu();
    if (self->has_faulted) {
        reply->verdict = VERDICT_FAULT;
        snprintf(reply->reason, sizeof reply->reason, "%s", strchr(segops_last_error(), ':') + 2);
        return SEGOPS_OK;
    }
    timer_collect(&self->timer, (double[MAX_QUEUED]){0}); /* what was queued before the failure */
    if (error != SEGOPS_ERR_RESOURCES)
        return FAIL(error, "%s", reply->reason);
    reply->verdict = VERDICT_OUT_OF_RESOURCES;
    return SEGOPS_OK;
}

int process_evaluator_open(ProcessEvaluator *self, const segtune_callbacks *callbacks,
                           Method method) {
    self->callbacks = *callbacks;
    self->method = method;
    self->evaluator = (Evaluator){.self = self,
                                  .start = start,
                                  .measure = measure,
                                  .timer = timer_name(method.use_events),
                                  .driver = self->timer.driver,
                                  .verifies = true,
                                  .memory_budget = INT64_MAX,
                                  .lookahead = 1};
    Entered entered;
    TRY(context_enter(&entered));
    self->entered = entered;
    return SEGOPS_OK;
}

void process_evaluator_close(ProcessEvaluator *self) {
    if (self->has_timer) {
        cu.CtxSynchronize();
        timer_close(&self->timer);
        harness_close(&self->harness);
        pthread_mutex_unlock(&timer_lock);
    }
    if (self->entered.context)
        context_leave(&self->entered);
}
