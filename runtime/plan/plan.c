#include "runtime/plan/plan.h"

#include "runtime/plan/arguments.h"
#include "runtime/plan/tensor_map.h"

#include <inttypes.h>

enum { MAX_THREADS = 1024, MAX_CLUSTER_BLOCKS = 16, FIRST_CLUSTER_CC = 90 };

typedef struct {
    const char *name;
    int64_t least, most[3];
} Extent;

static const Extent grid_extent = {"grid", 0, {INT32_MAX, 65535, 65535}};
static const Extent block_extent = {"block", 1, {MAX_THREADS, MAX_THREADS, 64}};
static const Extent cluster_extent = {
    "cluster", 1, {MAX_CLUSTER_BLOCKS, MAX_CLUSTER_BLOCKS, MAX_CLUSTER_BLOCKS}};

static int evaluate_extent(const Expr *const exprs[3], const Extent *extent, Env *env,
                           unsigned sizes[3]) {
    for (int i = 0; i < 3; i++) {
        int64_t size = 1;
        if (exprs[i])
            TRY(expr_int(exprs[i], env, &size));
        if (size < extent->least || size > extent->most[i])
            return FAIL(SEGOPS_ERR_RESOURCES, "%s.%c of %" PRId64 " %c %" PRId64, extent->name,
                        'x' + i, size, size < extent->least ? '<' : '>',
                        size < extent->least ? extent->least : extent->most[i]);
        sizes[i] = (unsigned)size;
    }
    return SEGOPS_OK;
}

static int check_cluster(const Geometry *geometry, const Gpu *gpu) {
    int blocks = geometry_cluster_blocks(geometry);
    int most = gpu->cc >= FIRST_CLUSTER_CC ? MAX_CLUSTER_BLOCKS : 1;
    if (blocks > most)
        return FAIL(SEGOPS_ERR_RESOURCES, "a cluster of %d blocks > %d", blocks, most);
    for (int i = 0; i < 3 && blocks > 1; i++)
        if (geometry->grid[i] % geometry->cluster[i])
            return FAIL(SEGOPS_ERR_RESOURCES, "grid.%c of %u is no multiple of the cluster's %u",
                        'x' + i, geometry->grid[i], geometry->cluster[i]);
    return SEGOPS_OK;
}

int plan_geometry(Plan *plan, const Step *step, Geometry *geometry) {
    Env *env = &plan->env;
    TRY(evaluate_extent(step->block, &block_extent, env, geometry->block));
    if (geometry_threads(geometry) > MAX_THREADS)
        return FAIL(SEGOPS_ERR_RESOURCES, "%d threads in a block > %d", geometry_threads(geometry),
                    MAX_THREADS);
    TRY(evaluate_extent(step->cluster, &cluster_extent, env, geometry->cluster));
    int64_t shared = 0;
    if (step->shared)
        TRY(expr_int(step->shared, env, &shared));
    if (shared < 0)
        return FAIL(SEGOPS_ERR_RESOURCES, "%" PRId64 " bytes of shared memory < 0", shared);
    if (shared > env->gpu->shared_per_block)
        return FAIL(SEGOPS_ERR_RESOURCES, "%" PRId64 " bytes of shared memory > %d", shared,
                    env->gpu->shared_per_block);
    geometry->shared_bytes = (unsigned)shared;
    if (step->uses_occupancy) /* at most, until the kernel is known */
        env->batch.occupancy = kernel_resident_blocks(&(KernelInfo){0}, env->gpu,
                                                      geometry_threads(geometry), (int)shared);
    TRY(evaluate_extent(step->grid, &grid_extent, env, geometry->grid));
    geometry->cooperative = step->is_cooperative;
    geometry->overlap = false;
    if (step->overlap && env->gpu->cc >= FIRST_CLUSTER_CC)
        TRY(expr_holds(step->overlap, env, &geometry->overlap));
    return check_cluster(geometry, env->gpu);
}

int plan_occupancy(Plan *plan, PlannedStep *planned, int blocks_per_sm) {
    Geometry *geometry = &planned->geometry;
    const Gpu *gpu = plan->env.gpu;
    plan->env.batch.occupancy = blocks_per_sm;
    if (planned->step->uses_occupancy) {
        TRY(evaluate_extent(planned->step->grid, &grid_extent, &plan->env, geometry->grid));
        if (geometry_is_empty(geometry))
            return FAIL(SEGOPS_ERR_RESOURCES, "the grid is empty with gpu.occupancy at %d",
                        blocks_per_sm);
    }
    double blocks = (double)geometry->grid[0] * geometry->grid[1] * geometry->grid[2];
    if (geometry->cooperative && blocks > blocks_per_sm * gpu->sms)
        return FAIL(SEGOPS_ERR_RESOURCES,
                    "a cooperative grid of %.0f blocks > %d on each of %d SMs", blocks,
                    blocks_per_sm, gpu->sms);
    return check_cluster(geometry, gpu);
}

static void append_scratch(Plan *plan, PlannedArg *scratch) {
    scratch->scratch_offset = plan->scratch_bytes;
    plan->scratch_bytes +=
        (scratch->bytes + SCRATCH_ALIGNMENT - 1) / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
}

/* Gives scratch its place when the first step that runs names it. */
static int place_scratch(Plan *plan, int index) {
    if (index < plan->op->call_arg_count || plan->args[index].present)
        return SEGOPS_OK;
    TRY(plan_argument(plan, index));
    if (index < plan->op->checked_arg_count)
        return SEGOPS_OK;
    PlannedArg *scratch = &plan->args[index];
    if (!plan->op->args[index].optional) {
        append_scratch(plan, scratch);
    } else if (scratch->count) {
        plan->optional_scratch = index;
        scratch->passed[1] = (uint64_t)scratch->count;
    }
    return SEGOPS_OK;
}

static int plan_passed(Plan *plan, const Step *step) {
    for (const KernelArg *passed = step->args; passed < step->args + step->passed_count; passed++) {
        int64_t offset;
        TRY(place_scratch(plan, passed->arg));
        if (passed->map)
            TRY(plan_tensor_map(plan, passed, &(PlannedTensorMap){0}));
        else if (passed->offset)
            TRY(plan_offset(plan, passed, &offset));
    }
    return SEGOPS_OK;
}

static int plan_batch(Plan *plan, PlannedStep *planned) {
    TRY(expr_int(planned->step->batch, &plan->env, &planned->batch));
    int64_t most = (MAX_PARAMETER_BYTES - batch_table_bytes(0)) / 16;
    if (planned->batch < 1 || planned->batch > most)
        return FAIL(SEGOPS_ERR_RESOURCES, "a batch of %" PRId64 " items is outside 1 to %" PRId64,
                    planned->batch, most);
    plan->env.batch = plan_average_batch(plan, planned->batch);
    return SEGOPS_OK;
}

static int plan_kernel_step(Plan *plan, PlannedStep *planned, bool *runs) {
    const Step *step = planned->step;
    if (step->batch)
        TRY(plan_batch(plan, planned));
    *runs = !step->batch || plan->list.items > 0;
    if (*runs)
        TRY(plan_geometry(plan, step, &planned->geometry));
    /* One batch's grid may be empty while another's is not, unless all inputs are. */
    bool may_vary = step->batch && plan->list.arg >= 0 && plan->args[plan->list.arg].count > 0;
    *runs = *runs && (may_vary || !geometry_is_empty(&planned->geometry));
    return *runs ? plan_passed(plan, step) : SEGOPS_OK;
}

static int plan_step(Plan *plan, const Step *step) {
    bool runs;
    TRY(expr_holds(step->when, &plan->env, &runs));
    if (!runs)
        return SEGOPS_OK;
    PlannedStep *planned = &plan->steps[plan->step_count];
    planned->step = step;
    planned->is_packed = step->is_packed;
    planned->batch = 0;
    planned->kernel = NULL;
    if (step->kind == STEP_KERNEL)
        TRY(plan_kernel_step(plan, planned, &runs));
    else if (step->kind == STEP_CALL)
        TRY(plan_passed(plan, step));
    else {
        TRY(place_scratch(plan, step->target));
        runs = plan->args[step->target].bytes > 0;
    }
    plan->step_count += runs;
    return SEGOPS_OK;
}

int plan_steps(const Program *program, Plan *plan) {
    plan->program = program;
    plan->step_count = 0;
    plan->scratch_bytes = 0;
    plan->optional_scratch = -1;
    plan->converts = plan->claims_copies = false;
    plan->report = NULL;
    for (int i = plan->op->checked_arg_count; i < plan->op->arg_count; i++)
        plan->args[i] = (PlannedArg){0};
    for (int i = 0; i < program->step_count; i++)
        TRY(plan_step(plan, &program->steps[i]));
    if (plan->optional_scratch >= 0)
        append_scratch(plan, &plan->args[plan->optional_scratch]);
    return SEGOPS_OK;
}

int plan_config(Config *config, Plan *plan) {
    const Op *op = plan->op;
    TRY(config_bind(op, config, &plan->env));
    TRY(config_check_legal(op, &plan->env));
    TRY(plan_varying_outputs(plan));
    return plan_steps(&op->launch, plan);
}

bool plan_preset(const Preset *presets, int count, Plan *plan, Config *config) {
    error_set("the `when` of each is false");
    for (int i = 0; i < 2 * count; i++) {
        bool applies, is_last_resort = i >= count;
        *config = presets[i % count].config;
        if (!expr_holds(presets[i % count].when, &plan->env, &applies) && applies &&
            !plan_config(config, plan) &&
            (is_last_resort || !config_check_worth_trying(plan->op, &plan->env)))
            return true;
    }
    return false;
}
