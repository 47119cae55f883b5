#include "tuner/measure/launch.h"

#include "runtime/launch/issue.h"

#include <inttypes.h>
#include <string.h>

_Static_assert((int)WINDOW_RANK >= SEGOPS_MAX_RANK, "a window must hold any shape");

static int allocate_own_arrays(Harness *harness, Launch *launch) {
    Plan *plan = &launch->plan;
    plan->scratch_bytes = 0;
    for (int i = 0; i < plan->op->arg_count; i++)
        if (plan->args[i].present && launch_owns(plan->op, i)) {
            plan->args[i].scratch_offset = plan->scratch_bytes + GUARD_BYTES;
            plan->scratch_bytes += (plan->args[i].bytes / GUARD_BYTES + 3) * GUARD_BYTES;
        }
    if (plan->scratch_bytes)
        TRY(harness_allocate(harness, plan->scratch_bytes, &launch->memory));
    for (int i = 0; i < plan->op->call_arg_count; i++)
        if (plan->args[i].present && launch_owns(plan->op, i))
            launch->pointers[i] =
                as_pointer(launch->memory + (CUdeviceptr)plan->args[i].scratch_offset);
    return SEGOPS_OK;
}

int launch_prepare(Harness *harness, const Buffers *buffers, const Config *config, Launch *launch) {
    launch->memory = 0;
    launch->config = *config;
    launch->plan.env = buffers->plan.env;
    memcpy((void *)launch->pointers, (const void *)buffers->pointers, sizeof launch->pointers);
    TRY(plan_arguments(buffers->plan.op, &launch->plan));
    TRY(plan_config(&launch->config, &launch->plan));
    TRY(harness_bind(harness, &launch->plan));
    return allocate_own_arrays(harness, launch);
}

int launch_issue(Launch *launch, CUstream stream) {
    return issue_plan(&launch->plan, launch->pointers, launch->memory, stream);
}

int program_run(Harness *harness, const Program *program, Plan *plan, const void *const *pointers) {
    TRY(plan_steps(program, plan));
    TRY(harness_bind(harness, plan));
    CUdeviceptr scratch = 0;
    if (plan->scratch_bytes)
        TRY(harness_allocate(harness, plan->scratch_bytes, &scratch));
    int error = issue_plan(plan, pointers, scratch, harness->stream);
    harness_free(harness, scratch);
    return error;
}

static int find_window(const Plan *plan, int index, Window *window) {
    const Arg *arg = &plan->op->args[index];
    Env env = plan->env;
    window->rank = arg_rank(arg);
    for (int i = 0; i < window->rank; i++) {
        int64_t dim, valid,
            words = i == window->rank - 1 && plan->args[index].type == SEGOPS_B128 ? 2 : 1;
        TRY(expr_int(arg_dim(arg, i), &env, &dim));
        TRY(expr_int(arg->valid[i], &env, &valid));
        if (valid < 0 || valid > dim)
            return FAIL_AT(arg->valid[i]->place,
                           "'valid' is %" PRId64 ", outside the %" PRId64 " of %s", valid, dim,
                           arg->name);
        window->dims[i] = dim * words;
        window->valid[i] = valid * words;
    }
    return SEGOPS_OK;
}

int padding_blank(Harness *harness, const Buffers *buffers, int arg, CUdeviceptr data) {
    const ArgBuffer *own = &buffers->args[arg];
    const Op *op = buffers->plan.op;
    Array array = own->array;
    Window window;
    if (!own->is_output || !op->args[arg].valid || launch_owns(op, arg))
        return SEGOPS_OK;
    array.data = data;
    TRY(find_window(&buffers->plan, arg, &window));
    return HARNESS_LAUNCH(harness, KERNEL_BLANK, array.count, &array, &window, &own->initial);
}

static int run_compare(Harness *harness, const Launch *launch) {
    Plan plan = launch->plan;
    TRY(HARNESS_LAUNCH(harness, KERNEL_NOTHING, 1, &(int){0})); /* ends a timed sample */
    return program_run(harness, &plan.op->reference.compare, &plan, launch->pointers);
}

int launch_finish(Harness *harness, const Buffers *buffers, const Launch *launch) {
    const Op *op = buffers->plan.op;
    if (op->reference.compare.step_count)
        TRY(run_compare(harness, launch));
    for (int i = 0; i < op->checked_arg_count; i++) {
        const Array *array = &buffers->args[i].array;
        Window window;
        TRY(padding_blank(harness, buffers, i, array->data));
        if (!buffers->args[i].is_output || !launch_owns(op, i))
            continue;
        TRY(find_window(&launch->plan, i, &window));
        TRY(HARNESS_LAUNCH(harness, KERNEL_GATHER, array->count, array, &window,
                           &launch->pointers[i]));
    }
    return SEGOPS_OK;
}
