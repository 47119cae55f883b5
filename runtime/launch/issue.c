#include "runtime/launch/issue.h"

#include <string.h>

typedef struct {
    Plan *plan;
    const void *const *args;
    CUdeviceptr arrays[MAX_ARGS]; /* 0 for one that is absent */
    CUstream stream;
} Issue;

static int launch(const Issue *issue, const PlannedStep *planned, const Geometry *geometry,
                  const uint64_t *words, void *table) {
    static const uint64_t absent_scalar[2];
    const Step *step = planned->step;
    void *params[MAX_KERNEL_ARGS];
    for (int i = 0; i < step->arg_count; i++) {
        int index = step->args[i].arg;
        if (index < 0)
            params[i] = (void *)&words[i];
        else if (issue->plan->op->args[index].role == ARG_SCALAR)
            params[i] =
                (void *)(issue->plan->args[index].present ? issue->args[index] : absent_scalar);
        else
            params[i] = index == issue->plan->list.arg ? table : (void *)&issue->arrays[index];
    }
    CUfunction function = planned->kernel->function;
    if (!geometry->overlap && geometry_cluster_blocks(geometry) == 1)
        return CU(LaunchKernel, function, geometry->grid[0], geometry->grid[1], geometry->grid[2],
                  geometry->block[0], geometry->block[1], geometry->block[2],
                  geometry->shared_bytes, issue->stream, params, NULL);
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = kernel_launch_config(geometry, issue->stream, attributes);
    return CU(LaunchKernelEx, &config, function, params, NULL);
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
__attribute__((noinline)) static int launch_batches(const Issue *issue,
                                                    const PlannedStep *planned) {
    Plan *plan = issue->plan;
    const segops_list *list = issue->args[plan->list.arg];
    int64_t table[MAX_PARAMETER_BYTES / sizeof(int64_t)];
    Batch *batch = &plan->env.batch;
    for (*batch = (Batch){0}; batch->first < plan->list.items;) {
        Geometry geometry;
        uint64_t words[MAX_KERNEL_ARGS];
        fill_table(list, planned->batch, batch, table);
        TRY(plan_geometry(plan, planned->step, &geometry));
        TRY(plan_words(plan, planned->step, &planned->kernel->info, words));
        if (!geometry_is_empty(&geometry))
            TRY(launch(issue, planned, &geometry, words, table));
        batch->first += batch->count;
        batch->start += batch->total;
    }
    return SEGOPS_OK;
}

static int copy_constants(const Issue *issue, const Kernel *kernel) {
    for (int i = 0; i < issue->plan->op->call_arg_count; i++)
        if (kernel->constants[i] && issue->arrays[i] && issue->plan->args[i].bytes)
            TRY(CU(MemcpyDtoDAsync, kernel->constants[i], issue->arrays[i],
                   (size_t)issue->plan->args[i].bytes, issue->stream));
    return SEGOPS_OK;
}

static int issue_step(const Issue *issue, const PlannedStep *planned) {
    const Step *step = planned->step;
    if (step->kind == STEP_ZERO) {
        CUdeviceptr target = issue->arrays[step->target];
        size_t bytes = (size_t)issue->plan->args[step->target].bytes;
        return target ? CU(MemsetD8Async, target, 0, bytes, issue->stream) : SEGOPS_OK;
    }
    if (planned->kernel->has_constants)
        TRY(copy_constants(issue, planned->kernel));
    if (planned->batch)
        return launch_batches(issue, planned);
    return launch(issue, planned, &planned->geometry, planned->words, NULL);
}

int issue_plan(Plan *plan, const void *const *args, CUdeviceptr scratch, CUstream stream) {
    Issue issue;
    issue.plan = plan;
    issue.args = args;
    issue.stream = stream;
    for (int i = 0; i < plan->op->arg_count; i++) {
        const PlannedArg *arg = &plan->args[i];
        issue.arrays[i] = !arg->present ? 0
                          : i < plan->op->call_arg_count
                              ? (CUdeviceptr)args[i]
                              : scratch + (CUdeviceptr)arg->scratch_offset;
    }
    for (int i = 0; i < plan->step_count; i++)
        TRY(issue_step(&issue, &plan->steps[i]));
    return SEGOPS_OK;
}
