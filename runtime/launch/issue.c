#include "runtime/launch/issue.h"

#include "runtime/launch/call.h"
#include "runtime/launch/copies.h"
#include "runtime/launch/pack.h"

#include <string.h>

static inline int launch(PlannedStep *planned, CUfunction function, const Geometry *geometry,
                         CUstream stream) {
    if (!geometry->overlap && !geometry->cooperative && geometry_cluster_blocks(geometry) == 1)
        return CU(LaunchKernel, function, geometry->grid[0], geometry->grid[1], geometry->grid[2],
                  geometry->block[0], geometry->block[1], geometry->block[2],
                  geometry->shared_bytes, stream, planned->params, NULL);
    CUlaunchAttribute attributes[MAX_LAUNCH_ATTRIBUTES];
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
                                                    CUfunction function, const segops_list *list,
                                                    CUstream stream) {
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
            TRY(launch(planned, function, &geometry, stream));
        batch->first += batch->count;
        batch->start += batch->total;
    }
    return SEGOPS_OK;
}

__attribute__((noinline)) static int launch_packed(Plan *plan, PlannedStep *planned,
                                                   CUfunction function, CUstream stream) {
    Packed packed;
    TRY(pack_parameters(plan, planned, stream, &packed));
    return planned->step->kind == STEP_CALL ? call_run(plan, planned, stream)
                                            : launch(planned, function, &planned->geometry, stream);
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

/* `kernel` is the step's own, or its form in a copy of the binary. */
static inline int issue_step(Plan *plan, PlannedStep *planned, const Kernel *kernel,
                             const void *const *args, CUstream stream) {
    if (!kernel) {
        const PlannedArg *target = &plan->args[planned->step->target];
        return target->passed[0]
                   ? CU(MemsetD8Async, target->passed[0], 0, (size_t)target->bytes, stream)
                   : SEGOPS_OK;
    }
    if (kernel->has_constants)
        TRY(copy_constants(plan, kernel, stream));
    if (planned->is_packed)
        return launch_packed(plan, planned, kernel->function, stream);
    if (planned->batch)
        return launch_batches(plan, planned, kernel->function, args[plan->list.arg], stream);
    return launch(planned, kernel->function, &planned->geometry, stream);
}

/* Steps of one binary stay in one copy of it, as they may share its __device__ variables. */
typedef struct {
    struct copies *of[MAX_STEPS];
    Copy *copy[MAX_STEPS];
    int count;
} Claims;

static int issue_in_copy(Plan *plan, PlannedStep *planned, Claims *claims, const void *const *args,
                         CUstream stream) {
    const Kernel *kernel = planned->kernel;
    if (kernel && kernel->copies) {
        int i = 0;
        while (i < claims->count && claims->of[i] != kernel->copies)
            i++;
        if (i == claims->count) {
            TRY(copies_claim(kernel->copies, stream, &claims->copy[i]));
            claims->of[claims->count++] = kernel->copies;
        }
        TRY(copy_find_kernel(claims->copy[i], plan, planned->kernel, &kernel));
    }
    return issue_step(plan, planned, kernel, args, stream);
}

__attribute__((noinline)) static int issue_in_copies(Plan *plan, const void *const *args,
                                                     CUstream stream) {
    Claims claims = {.count = 0};
    int error = SEGOPS_OK;
    for (int i = 0; i < plan->step_count && !error; i++)
        error = issue_in_copy(plan, &plan->steps[i], &claims, args, stream);
    for (int i = 0; i < claims.count; i++) {
        CUresult released = copy_release(claims.copy[i], stream);
        error = error ? error : driver_check(released, "cuEventRecord");
    }
    return error;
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
    for (int i = 0; plan->converts && i < plan->step_count; i++)
        if (plan->steps[i].kernel)
            TRY(plan_convert_scalars(plan, &plan->steps[i], &plan->steps[i].kernel->info));
    if (plan->claims_copies)
        return issue_in_copies(plan, args, stream);
    for (int i = 0; i < plan->step_count; i++)
        TRY(issue_step(plan, &plan->steps[i], plan->steps[i].kernel, args, stream));
    return SEGOPS_OK;
}
