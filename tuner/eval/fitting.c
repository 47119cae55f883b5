#include "tuner/eval/fitting.h"

#include "base/hash.h"
#include "tuner/problem/footprint.h"
#include "tuner/process/system.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int list_once(BinaryList *binaries, const Binary *binary) {
    for (size_t i = 0; i < binaries->count; i++)
        if (binaries->items[i] == binary)
            return SEGOPS_OK;
    return PUSH(binaries->items, binaries->count, binary);
}

int fitting_submit(CompilerPool *pool, Plan *plan, BinaryList *binaries) {
    for (int i = 0; i < plan->step_count; i++) {
        const Binary *binary;
        if (plan->steps[i].step->kind == STEP_ZERO)
            continue;
        TRY(compiler_pool_submit_step(pool, plan, plan->steps[i].step, &binary));
        if (binaries)
            TRY(list_once(binaries, binary));
    }
    return SEGOPS_OK;
}

static void note_kernel(const PlannedStep *planned, const KernelInfo *kernel, const Gpu *gpu,
                        double *most_threads, Judgement *judgement) {
    const Geometry *geometry = &planned->geometry;
    judgement->code_hash = hash_word(judgement->code_hash, kernel->code_hash);
    if (kernel->is_call)
        return;
    double threads = (double)geometry_threads(geometry) * geometry->grid[0] * geometry->grid[1] *
                     geometry->grid[2];
    if (threads > *most_threads) {
        *most_threads = threads;
        judgement->resources =
            kernel_resources(kernel, gpu, geometry_threads(geometry), (int)geometry->shared_bytes);
    }
}

/* Adds to the judgement's hash, and sets its resources unless it has some. */
static int check_steps(CompilerPool *pool, Plan *plan, BinaryList *binaries, Judgement *judgement) {
    double most_threads = judgement->resources.threads ? INFINITY : 0;
    TRY(fitting_submit(pool, plan, binaries));
    for (PlannedStep *planned = plan->steps; planned < plan->steps + plan->step_count; planned++) {
        const Binary *binary;
        KernelInfo kernel;
        if (planned->step->kind == STEP_ZERO)
            continue;
        TRY(compiler_pool_submit_step(pool, plan, planned->step, &binary));
        TRY(compiler_pool_wait(pool, binary));
        TRY(unit_find_kernel(plan, planned->step, binary->bytes.data, binary->bytes.length,
                             &kernel));
        note_kernel(planned, &kernel, plan->env.gpu, &most_threads, judgement);
        TRY(plan_check_kernel(plan, planned, &kernel));
        TRY(plan_check_tuning_values(plan, planned, &kernel));
    }
    return SEGOPS_OK;
}

int fitting_check(CompilerPool *pool, Plan *plan, BinaryList *binaries) {
    return check_steps(pool, plan, binaries, &(Judgement){0});
}

/* After the launch steps of a configuration, which the plan then no longer has. */
static int check_compare(CompilerPool *pool, Plan *plan, BinaryList *binaries) {
    const Program *compare = &plan->op->reference.compare;
    if (!compare->step_count)
        return SEGOPS_OK;
    TRY(plan_steps(compare, plan));
    return fitting_check(pool, plan, binaries);
}

int fitting_check_config(CompilerPool *pool, Problem *problem, const Shape *shape,
                         const Config *config, BinaryList *binaries) {
    TRY(problem_plan(problem, shape, config));
    TRY(fitting_check(pool, &problem->plan, binaries));
    return check_compare(pool, &problem->plan, binaries);
}

static int plan_program(Problem *problem, const Case *input, const Program *program) {
    Plan *plan = &problem->plan;
    Config reference = input->reference;
    TRY(site_bind(problem->site, &input->shape, plan));
    TRY(config_bind(plan->op, &reference, &plan->env));
    return plan_steps(program, plan);
}

static int check_program(CompilerPool *pool, Problem *problem, const Case *input,
                         const Program *program, BinaryList *binaries) {
    TRY(plan_program(problem, input, program));
    return fitting_check(pool, &problem->plan, binaries);
}

int fitting_find_default(CompilerPool *pool, Problem *problem, const Shape *shape, Config *config,
                         BinaryList *binaries) {
    const Op *op = problem->site->op;
    size_t listed = binaries ? binaries->count : 0;
    int error = FAIL(SEGOPS_ERR_RESOURCES, "the `when` of every default is false");
    for (const Preset *preset = op->defaults; preset < op->defaults + op->default_count; preset++) {
        bool applies;
        TRY(site_bind(problem->site, shape, &problem->plan));
        TRY(expr_holds(preset->when, &problem->plan.env, &applies));
        if (!applies)
            continue;
        if (binaries)
            binaries->count = listed;
        *config = preset->config;
        error = fitting_check_config(pool, problem, shape, config, binaries);
        if (verdict_of_unfit(error) == VERDICT_OK)
            return error;
    }
    return error == SEGOPS_ERR_ARGUMENT ? SEGOPS_ERR_RESOURCES : error;
}

int fitting_check_case(CompilerPool *pool, Problem *problem, Case *input, BinaryList *binaries) {
    const Op *op = problem->site->op;
    const Program *setup = &op->data[input->data_set].setup;
    if (op->reference.kind == REFERENCE_DEFAULT)
        TRY(fitting_find_default(pool, problem, &input->shape, &input->reference, binaries));
    if (op->reference.kind == REFERENCE_STEPS)
        TRY(check_program(pool, problem, input, &op->reference.program, binaries));
    return setup->step_count ? check_program(pool, problem, input, setup, binaries) : SEGOPS_OK;
}

const char *fitting_blame(const Op *op) {
    return op->reference.kind == REFERENCE_DEFAULT
               ? "the default configuration, which is the reference, failed: "
               : "the reference failed: ";
}

void fitting_prepare(CompilerPool *pool, Problem *problem, const Shape *shape, const Config *config,
                     BinaryList *binaries) {
    if (!problem_plan(problem, shape, config))
        fitting_submit(pool, &problem->plan, binaries);
}

void fitting_prepare_case(CompilerPool *pool, Problem *problem, const Case *input) {
    const Op *op = problem->site->op;
    const Program *setup = &op->data[input->data_set].setup;
    if (op->reference.kind == REFERENCE_DEFAULT)
        fitting_prepare(pool, problem, &input->shape, &input->reference, NULL);
    if (op->reference.kind == REFERENCE_STEPS &&
        !plan_program(problem, input, &op->reference.program))
        fitting_submit(pool, &problem->plan, NULL);
    if (setup->step_count && !plan_program(problem, input, setup))
        fitting_submit(pool, &problem->plan, NULL);
}

void fitting_note_footprint(CompilerPool *pool, Problem *problem, const Config *config) {
    const PlannedStep *planned = footprint_step(problem, config);
    const Binary *binary;
    KernelInfo kernel;
    if (planned && !compiler_pool_submit_step(pool, &problem->plan, planned->step, &binary) &&
        !compiler_pool_wait(pool, binary) &&
        !unit_find_kernel(&problem->plan, planned->step, binary->bytes.data, binary->bytes.length,
                          &kernel))
        footprint_note(problem, planned, &kernel);
}

static int check_shapes(CompilerPool *pool, Problem *problem, const Config *config,
                        BinaryList *binaries, Judgement *judgement) {
    for (int i = 0; i < problem->timed_count || i == 0; i++) {
        TRY(problem_plan(problem,
                         problem->timed_count ? &problem->timed[i].shape : &problem->site->shape,
                         config));
        if (!pool)
            continue;
        TRY(check_steps(pool, &problem->plan, binaries, judgement));
        TRY(check_compare(pool, &problem->plan, binaries));
    }
    /* The edges' own binaries, if they have any, are compiled only for a finalist. */
    for (const Probe *probe = problem->probes.all;
         probe < problem->probes.all + problem->probes.count; probe++) {
        int error = probe->binding ? problem_plan(problem, &probe->shape, config) : SEGOPS_OK;
        if (error)
            return FAIL(error, "%s, at an edge of the bucket", segops_last_error());
    }
    return SEGOPS_OK;
}

int fitting_judge(CompilerPool *pool, Problem *problem, const Config *config,
                  Judgement *judgement) {
    BinaryList binaries = {0};
    *judgement = (Judgement){0};
    int error = check_shapes(pool, problem, config, &binaries, judgement);
    judgement->verdict = verdict_of_unfit(error);
    if (error)
        snprintf(judgement->reason, sizeof judgement->reason, "%s", segops_last_error());
    for (size_t i = 0; i < binaries.count; i++) {
        compiler_pool_wait(pool, binaries.items[i]);
        judgement->compile_ms += 1e3 * binaries.items[i]->seconds;
        if (binaries.items[i]->timed_out && error == SEGOPS_ERR_COMPILE)
            judgement->verdict = VERDICT_TIMEOUT;
    }
    free((void *)binaries.items);
    return error && judgement->verdict == VERDICT_OK ? FAIL(error, "%s", judgement->reason)
                                                     : SEGOPS_OK;
}
