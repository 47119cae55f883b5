#include "runtime/launch/issue.h"

#include <string.h>

static inline int launch(PlannedStep *planned, const Geometry *geometry, CUstream stream) {
    CUfunction function = planned->kernel->function;
    if (!geometry->overlap && geometry_cluster_blocks(geometry) == 1)
        return CU(LaunchKernel, function, geometry->grid[0], geometry->grid[1], geometry->grid[2],
                  geometry->block[0], geometry->block[1], geometry->block[2],
                  geometry->shared_bytes, stream, planned->params, NULL);
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = kernel_launch_config(geometry, stream, attributes);
    return CU(LaunchKernelEx, &config, function, planned->params, NULL);
}

/* Writes the struct that docs/spaces.md describes, and completes `batch`. */
static void fill_table(const segops_list *list, int64_t capacity, Batch *batch, int64_t *table) {
    int64_t left = (int64_t)list->count - batch->first, *start = table + 2 + capacity;
    table[0] = batch->first;
    table[1] = batch->count = left < capacity ? left : capacity;
    memcpy(table + 2, (const void *)(list->data + batch->first),
           (size_t)batch->count * sizeof(void *));
    start[0] = batch->start;
    batch->longest = 0;
    for (int64_t i = 0; i < batch->count; i++) {
        int64_t length = list->lengths[batch->first + i];
        start[i + 1] = start[i] + length;
        batch->longest = length > batch->longest ? length : batch->longest;
    }
    batch->total = start[batch->count] - batch->start;
}

/* Not inlined, so that other launches do not carry its table on their stack. */
__attribute__((noinline)) static int launch_batches(Plan *plan, PlannedStep *planned,
                                                    const segops_list *list, CUstream stream) {
    const Step *step = planned->step;
    int64_t table[MAX_PARAMETER_BYTES / sizeof(int64_t)];
    for (int i = 0; i < step->arg_count; i++)
        if (step->args[i].arg == plan->list.arg)
            planned->params[i] = table;
    Batch *batch = &plan->env.batch;
    for (*batch = (Batch){0}; batch->first < plan->list.items;) {
        Geometry geometry;
        fill_table(list, planned->batch, batch, table);
        TRY(plan_geometry(plan, step, &geometry));
        TRY(plan_words(plan, step, &planned->kernel->info, planned->words));
        if (!geometry_is_empty(&geometry))
            TRY(launch(planned, &geometry, stream));
        batch->first += batch->count;
        batch->start += batch->total;
    }
    return SEGOPS_OK;
}

static int copy_constants(const Plan *plan, const Kernel *kernel, CUstream stream) {
    for (int i = 0; i < plan->op->call_arg_count; i++) {
        const PlannedArg *arg = &plan->args[i];
        if (kernel->constants[i] && arg->passed[0] && arg->bytes)
            TRY(CU(MemcpyDtoDAsync, kernel->constants[i], arg->passed[0], (size_t)arg->bytes,
                   stream));
    }
    return SEGOPS_OK;
}

static int issue_step(Plan *plan, PlannedStep *planned, const void *const *args, CUstream stream) {
    if (!planned->kernel) {
        const PlannedArg *target = &plan->args[planned->step->target];
        return target->passed[0]
                   ? CU(MemsetD8Async, target->passed[0], 0, (size_t)target->bytes, stream)
                   : SEGOPS_OK;
    }
    if (planned->kernel->has_constants)
        TRY(copy_constants(plan, planned->kernel, stream));
    if (planned->batch)
        return launch_batches(plan, planned, args[plan->list.arg], stream);
    return launch(planned, &planned->geometry, stream);
}

int issue_plan(Plan *plan, const void *const *args, CUdeviceptr scratch, CUstream stream) {
    for (int i = 0; i < plan->op->arg_count; i++) {
        PlannedArg *arg = &plan->args[i];
        if (!arg->present) /* it stays zero */
            continue;
        if (arg->role == ARG_SCALAR)
            memcpy(arg->passed, args[i], (size_t)arg->bytes);
        else
            arg->passed[0] = arg->role == ARG_SCRATCH ? scratch + (CUdeviceptr)arg->scratch_offset
                                                      : (uintptr_t)args[i];
    }
    for (int i = 0; i < plan->step_count; i++)
        TRY(issue_step(plan, &plan->steps[i], args, stream));
    return SEGOPS_OK;
}
