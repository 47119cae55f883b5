#include "tuner/eval/in_worker.h"

#include "tuner/eval/fitting.h"
#include "tuner/segtune.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int start(void *own, Buffer *notice) {
    WorkerEvaluator *self = own;
    const WorkerHello *hello = &self->device.hello;
    TRY(device_start_timer(&self->device));
    buffer_printf(notice, "%s", hello->message);
    self->evaluator.timer = timer_name(hello->uses_events);
    self->evaluator.peak_bytes_per_us = hello->peak_bytes_per_us;
    self->evaluator.memory_budget = hello->memory_budget;
    return SEGOPS_OK;
}

static bool needs_no_compile(void *user, const Config *config) {
    Problem *problem = user;
    Plan *plan = &problem->plan;
    if (problem_plan(problem, &problem->site->shape, config))
        return true;
    for (int i = 0; i < plan->step_count; i++) {
        UnitKey key;
        if (plan->steps[i].step->kind != STEP_ZERO && !unit_key(plan, plan->steps[i].step, &key) &&
            !compiler_pool_has(problem->evaluator_state, key.binary))
            return false;
    }
    return true;
}

static CompilerPool *pool_of(void *self) { return ((WorkerEvaluator *)self)->device.pool; }

static int begin(void *self, Problem *problem) {
    problem->evaluator_state = pool_of(self);
    problem->search_space.is_cheap = needs_no_compile;
    for (int i = 0; i < problem->timed_count; i++)
        fitting_prepare_case(pool_of(self), problem, &problem->timed[i]);
    return SEGOPS_OK;
}

static void prepare(void *self, Problem *problem, const Shape *shape, const Config *config,
                    BinaryList *binaries) {
    fitting_prepare(pool_of(self), problem, shape, config, binaries);
}

static bool is_machines_fault(int error) {
    return error == SEGOPS_ERR_IO || error == SEGOPS_ERR_MEMORY;
}

static int judge(void *self, Problem *problem, const Config *config, bool may_compile,
                 Judgement *judgement) {
    int error = fitting_judge(may_compile ? pool_of(self) : NULL, problem, config, judgement);
    if (may_compile && !error)
        fitting_note_footprint(pool_of(self), problem, config);
    if (!is_machines_fault(error))
        return error;
    judgement->verdict = VERDICT_MACHINE;
    return SEGOPS_OK;
}

static int find_default(void *self, Problem *problem, Config *config) {
    return fitting_find_default(pool_of(self), problem, &problem->site->shape, config, NULL);
}

typedef struct {
    Device *device;
    Problem *problem;
    Request request;
    BinaryList binaries;
} Exchange;

static int compile_config(Exchange *exchange, const Config *config) {
    return fitting_check_config(exchange->device->pool, exchange->problem,
                                &exchange->request.input.shape, config, &exchange->binaries);
}

/* The reference does as much work as the candidate. Returns whether that changes it. */
static bool share_work(const Op *op, const Request *request, Config *reference) {
    Config before = *reference;
    for (int i = 0; op->work && request->config_count && i < op->param_count; i++)
        if (op->work->uses.params >> i & 1)
            reference->at[i] = request->configs[0].at[i];
    return !config_equal(&before, reference);
}

static int compile_reference(Exchange *exchange) {
    const Op *op = exchange->problem->site->op;
    Request *request = &exchange->request;
    Config *reference = &request->input.reference, given = *reference;
    if (op->reference.kind == REFERENCE_STEPS)
        share_work(op, request, reference);
    TRY(fitting_check_case(exchange->device->pool, exchange->problem, &request->input,
                           &exchange->binaries));
    if (request->has_own_reference)
        *reference = given;
    bool has_changed =
        op->reference.kind == REFERENCE_DEFAULT && share_work(op, request, reference);
    return has_changed || request->has_own_reference ? compile_config(exchange, reference)
                                                     : SEGOPS_OK;
}

/* A reference that fails on changed inputs leaves the first verdict standing. */
static int ask_calibrated(const Exchange *exchange, Reply *reply) {
    Request request = exchange->request;
    Reply second = {0};
    request.calibrate = true;
    int error = device_measure(exchange->device, &request, &exchange->binaries, &second);
    if (error == SEGOPS_ERR_MEMORY)
        second.verdict = VERDICT_MACHINE;
    else if (error)
        return error == SEGOPS_ERR_CUDA ? SEGOPS_OK : error;
    *reply = second;
    return SEGOPS_OK;
}

/* A read outside an input, by the reference or the candidate, says more than a difference does. */
static int look_for_overread(const Exchange *exchange, Reply *reply) {
    Request request = exchange->request;
    Reply second;
    request.calibrate = false;
    request.find_overread = true;
    int error = device_measure(exchange->device, &request, &exchange->binaries, &second);
    if (!error && second.verdict == VERDICT_WRONG_RESULT)
        *reply = second;
    return error == SEGOPS_ERR_DATA || error == SEGTUNE_STOPPED ? error : SEGOPS_OK;
}

static int run_exchange(Exchange *exchange, Reply *reply) {
    const Request *request = &exchange->request;
    const BinaryList *binaries = &exchange->binaries;
    TRY(compile_reference(exchange));
    size_t first = binaries->count;
    for (int i = 0; i < request->config_count; i++) {
        int error = compile_config(exchange, &request->configs[i]);
        if (!error)
            continue;
        reply->verdict = is_machines_fault(error) ? VERDICT_MACHINE : verdict_of_unfit(error);
        snprintf(reply->reason, sizeof reply->reason, "%s", segops_last_error());
        return reply->verdict == VERDICT_OK ? error : SEGOPS_OK;
    }
    TRY(device_measure(exchange->device, request, binaries, reply));
    if (reply->verdict == VERDICT_WRONG_RESULT && reply->may_be_rounding)
        TRY(ask_calibrated(exchange, reply));
    if (reply->verdict == VERDICT_WRONG_RESULT && !reply->did_damage && !request->is_comparison)
        TRY(look_for_overread(exchange, reply));
    if (request->config_count && binaries->count)
        reply->compiler_version =
            binaries->items[first < binaries->count ? first : 0]->compiler_version;
    return SEGOPS_OK;
}

/* Sizes that are not round, and arrays that are not aligned, come together. */
static const char *hint_for(const Op *op, const char *reason, const Case *input,
                            bool is_reference) {
    if (strstr(reason, "(CUDA error 716)"))
        return input->unaligned
                   ? "; if the op needs aligned arrays or round sizes, declare align or multiple_of"
                   : "; a row or an offset is not aligned for the access, which multiple_of or a "
                     "constraint can rule out";
    bool may_be_size = strstr(reason, "(CUDA error 700)") || strstr(reason, "it wrote past") ||
                       strstr(reason, "it reads past");
    if (!is_reference || !may_be_size)
        return "";
    if (op->axis_count == 0) /* as in a T1 file */
        return "; check that each array is declared as large as the kernel needs";
    return input->unaligned ? "; if the op needs round sizes, declare multiple_of" : "";
}

static void explain_failure(Problem *problem, const Case *input, bool is_reference,
                            const char *reason, char text[ERROR_MESSAGE_BYTES]) {
    Buffer whole = {0};
    buffer_printf(&whole, "%s%s%s", is_reference ? fitting_blame(problem->site->op) : "", reason,
                  hint_for(problem->site->op, reason, input, is_reference));
    problem_print_case(problem, input, &whole);
    snprintf(text, ERROR_MESSAGE_BYTES, "%s", buffer_text(&whole));
    buffer_free(&whole);
}

static int measure(void *self, Problem *problem, const Request *request, Reply *reply) {
    Exchange exchange = {&((WorkerEvaluator *)self)->device, problem, *request, {0}};
    exchange.request.recording = problem->site->recording;
    int error = run_exchange(&exchange, reply);
    free((void *)exchange.binaries.items);
    if (error == SEGOPS_ERR_CUDA || error == SEGOPS_ERR_DATA || error == SEGOPS_ERR_COMPILE ||
        error == SEGOPS_ERR_RESOURCES) {
        explain_failure(problem, &request->input, true, segops_last_error(), reply->reason);
        return FAIL(error, "%s", reply->reason);
    }
    if (!error && reply->verdict != VERDICT_OK)
        explain_failure(problem, &request->input, false, reply->reason, reply->reason);
    return error;
}

void worker_evaluator_init(WorkerEvaluator *self, CompilerPool *pool) {
    self->device.pool = pool;
    self->evaluator = (Evaluator){.self = self,
                                  .start = start,
                                  .begin = begin,
                                  .prepare = prepare,
                                  .judge = judge,
                                  .find_default = find_default,
                                  .measure = measure,
                                  .timer = timer_name(self->device.start.method.use_events),
                                  .driver = self->device.hello.driver,
                                  .pool = pool,
                                  .verifies = true,
                                  .is_thread_safe = true};
}
