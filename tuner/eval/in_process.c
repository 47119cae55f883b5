#include "tuner/eval/in_process.h"

#include "tuner/measure/cupti.h"
#include "tuner/measure/sampling.h"
#include "tuner/process/system.h"

#include <stdio.h>
#include <string.h>

/* The first launch of a configuration says how long the host may take to queue the others. */
static const double QUEUEING_MARGIN = 1.5;

static int wait_for_gpu(void) { return driver_check(cu.CtxSynchronize(), "cuCtxSynchronize"); }

static int add_harness_part(Harness *harness, int part) {
    CompileRequest request;
    uint64_t key;
    Buffer binary = {0};
    harness_request(part, harness->context->gpu->cc, &request, &key);
    int error = compile_cached(&request, key, &binary, NULL);
    if (!error)
        error = harness_add_binary(harness, key, binary.data, binary.length);
    buffer_free(&binary);
    return error;
}

static int load_harness(ProcessEvaluator *self) {
    TRY(harness_open(self->entered.context, self->callbacks.stream, &self->harness));
    for (int part = 0; part < HARNESS_PARTS; part++)
        TRY(add_harness_part(&self->harness, part));
    return harness_load(&self->harness);
}

static int start(void *own, Buffer *notice) {
    ProcessEvaluator *self = own;
    self->has_timer = true;
    TRY(load_harness(self));
    self->harness.is_guest = true;
    TRY(timer_open(&self->harness, self->method, &self->timer, notice));
    self->evaluator.timer = timer_name(self->timer.method.use_events);
    return SEGOPS_OK;
}

static int compare_rows(const void *a, const void *b, void *params) {
    return memcmp(a, b, *(const size_t *)params * sizeof(uint16_t));
}

static bool is_listed(void *own, const Config *config, int assigned) {
    const ProcessEvaluator *self = own;
    size_t width = self->callbacks.listed_params, low = 0, high = self->callbacks.listed_count;
    size_t known = (size_t)assigned < width ? (size_t)assigned : width;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = compare_rows(config->at, self->listed + middle * width, &known);
        if (order == 0)
            return true;
        *(order < 0 ? &high : &low) = middle + (order > 0);
    }
    return false;
}

static int sort_listed(ProcessEvaluator *self, const Op *op) {
    size_t width = self->callbacks.listed_params, count = self->callbacks.listed_count;
    if (width == 0 || width > (size_t)op->param_count || count > INT32_MAX)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "listed_params must be from 1 to %d, with fewer than 2^31 rows",
                    op->param_count);
    TRY(ALLOCATE(self->listed, count * width));
    memcpy(self->listed, self->callbacks.listed, count * width * sizeof *self->listed);
    qsort_r(self->listed, count, width * sizeof *self->listed, compare_rows, &width);
    return SEGOPS_OK;
}

static int begin(void *own, Problem *problem) {
    ProcessEvaluator *self = own;
    if (self->callbacks.listed) {
        TRY(sort_listed(self, problem->site->op));
        problem->is_listed = is_listed;
        problem->evaluator_state = self;
        problem->has_default &= problem_admits(problem, &problem->default_config);
    }
    problem->needs_first = callbacks_have_arrays(&self->callbacks);
    problem->trusts_default = problem->needs_first && !self->callbacks.reference;
    return problem->needs_first
               ? live_open(&self->harness, &self->callbacks, problem->site, &self->live)
               : SEGOPS_OK;
}

static bool is_compiling(void *own, Problem *problem, const Config *config) {
    const segtune_callbacks *callbacks = &((ProcessEvaluator *)own)->callbacks;
    return callbacks->prepare(callbacks->user, &(segtune_config){problem->site->op, *config});
}

/* The function, in one configuration. */
typedef struct {
    ProcessEvaluator *self;
    segtune_config config;
} Call;

static int enqueue(void *user, CUstream stream) {
    (void)stream;
    Call *call = user;
    int error = callback_enqueue(&call->self->callbacks, &call->config);
    call->self->is_candidates_error = error;
    return error;
}

static int reset(void *user, CUstream stream) {
    (void)stream;
    ProcessEvaluator *self = ((const Call *)user)->self;
    TRY(HARNESS_LAUNCH(&self->harness, KERNEL_NOTHING, 1, &(int){0})); /* ends the last sample */
    TRY(callback_reset(&self->callbacks));
    return self->live.harness ? live_reset(&self->live) : SEGOPS_OK;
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

static int check(ProcessEvaluator *self, Reply *reply) {
    const segtune_callbacks *callbacks = &self->callbacks;
    const char *wrong = callbacks->check ? callbacks->check(callbacks->user) : NULL;
    Result result = {.kind = RESULT_RIGHT};
    if (wrong)
        snprintf(reply->reason, sizeof reply->reason, "%s", wrong);
    if (self->live.harness)
        TRY(live_verify(&self->live, &result));
    if (result.kind != RESULT_RIGHT)
        snprintf(reply->reason, sizeof reply->reason, "%s", result.reason);
    reply->verdict = wrong || result.kind != RESULT_RIGHT ? VERDICT_WRONG_RESULT : VERDICT_OK;
    reply->did_damage = result.kind == RESULT_DAMAGED;
    reply->largest_error = result.error;
    return SEGOPS_OK;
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
                         .written_share = live_written_share(&self->live),
                         .queueing_us = QUEUEING_MARGIN * 1e6 * (now_seconds() - start)};
    TRY(wait_for_gpu());
    return verify ? check(self, reply) : SEGOPS_OK;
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

static int set_up(ProcessEvaluator *self, const segtune_config *first) {
    int error = live_find_outputs(&self->live, first);
    self->is_candidates_error = error;
    TRY(error);
    error = live_set_up(&self->live);
    /* A fault in a program's reference must not be laid to the configuration. */
    self->has_faulted = self->callbacks.reference && error && cu.CtxSynchronize();
    return error;
}

static int serve(ProcessEvaluator *self, Problem *problem, const Request *request, Reply *reply) {
    const Op *op = problem->site->op;
    if (request->sets_up)
        return set_up(self, &(segtune_config){op, request->configs[0]});
    if (problem->trusts_default)
        TRY(live_trust(&self->live, request->has_own_reference ? &request->input.reference
                                                               : &problem->default_config));
    if (!self->live.harness && (!request->config_count || (request->verify && !request->samples)))
        TRY(reset_and_check(self));
    self->timer.own_processes = 1 + self->count_waiting(self->turn);
    return request->config_count ? run_configs(self, op, request, reply) : SEGOPS_OK;
}

static Verdict verdict_of_refusal(int error) {
    return error == SEGOPS_ERR_CUDA       ? VERDICT_FAULT
           : error == SEGOPS_ERR_DATA     ? VERDICT_WRONG_RESULT
           : error == SEGOPS_ERR_ARGUMENT ? VERDICT_OK
                                          : verdict_of_unfit(error);
}

static int judge_failure(ProcessEvaluator *self, int error, Reply *reply) {
    if (self->has_faulted)
        return error;
    snprintf(reply->reason, sizeof reply->reason, "%s", segops_last_error());
    /* A fault surfaces in some later call, the program's own included. */
    self->has_faulted = wait_for_gpu();
    if (self->has_faulted) {
        reply->verdict = VERDICT_FAULT;
        snprintf(reply->reason, sizeof reply->reason, "%s", strchr(segops_last_error(), ':') + 2);
        return SEGOPS_OK;
    }
    timer_collect(&self->timer, (double[MAX_QUEUED]){0}); /* what was queued before the failure */
    reply->verdict = self->is_candidates_error ? verdict_of_refusal(error) : VERDICT_OK;
    if (reply->verdict == VERDICT_OK)
        return FAIL(error, "%s", reply->reason);
    return self->live.harness ? live_restore(&self->live) : SEGOPS_OK;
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
    self->is_candidates_error = false;
    int error = serve(self, problem, request, reply);
    return error ? judge_failure(self, error, reply) : SEGOPS_OK;
}

int process_evaluator_open(ProcessEvaluator *self, const segtune_callbacks *callbacks,
                           Method method) {
    self->callbacks = *callbacks;
    self->method = method;
    self->evaluator = (Evaluator){.self = self,
                                  .start = start,
                                  .begin = begin,
                                  .is_compiling = callbacks->prepare ? is_compiling : NULL,
                                  .measure = measure,
                                  .timer = timer_name(method.use_events),
                                  .driver = self->timer.driver,
                                  .verifies = true,
                                  .memory_budget = INT64_MAX,
                                  .is_in_process = true,
                                  .lookahead = callbacks->prepare ? usable_cores() : 1};
    Entered entered;
    TRY(context_enter(&entered));
    self->entered = entered;
    return SEGOPS_OK;
}

void process_evaluator_close(ProcessEvaluator *self) {
    if (self->has_timer) {
        cu.CtxSynchronize();
        live_close(&self->live);
        timer_close(&self->timer);
        harness_close(&self->harness);
    }
    free(self->listed);
    if (self->entered.context)
        context_leave(&self->entered);
}
