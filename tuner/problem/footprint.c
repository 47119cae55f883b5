#include "tuner/problem/footprint.h"

#include "runtime/plan/unit.h"
#include "tuner/process/system.h"

enum { EXPECTED_KERNELS = 256 };

typedef struct {
    MapNode node;     /* its key is the unit's */
    KernelInfo needs; /* without its pointers */
} NotedKernel;

static double blocks_of(const Geometry *geometry) {
    return (double)geometry->grid[0] * geometry->grid[1] * geometry->grid[2];
}

const PlannedStep *footprint_step(Problem *problem, const Config *config) {
    const Plan *plan = &problem->plan;
    const PlannedStep *largest = NULL;
    double most = 0;
    if (problem_plan(problem, &problem->site->shape, config))
        return NULL;
    for (const PlannedStep *planned = plan->steps; planned < plan->steps + plan->step_count;
         planned++) {
        double threads = blocks_of(&planned->geometry) * geometry_threads(&planned->geometry);
        if (planned->step->kind == STEP_KERNEL && threads > most) {
            most = threads;
            largest = planned;
        }
    }
    return largest;
}

static const KernelInfo *find_noted(Problem *problem, const PlannedStep *planned) {
    UnitKey key;
    if (!problem->kernels.heads || unit_key(&problem->plan, planned->step, &key))
        return NULL;
    const NotedKernel *noted = map_find(&problem->kernels, key.kernel);
    return noted ? &noted->needs : NULL;
}

int footprint_note(Problem *problem, const PlannedStep *planned, const KernelInfo *kernel) {
    UnitKey key;
    NotedKernel *noted;
    if (find_noted(problem, planned))
        return SEGOPS_OK;
    if (!problem->kernels.heads)
        TRY(map_init(&problem->kernels, EXPECTED_KERNELS));
    TRY(unit_key(&problem->plan, planned->step, &key));
    TRY(ALLOCATE(noted, 1));
    noted->needs = (KernelInfo){.registers = kernel->registers,
                                .static_shared = kernel->static_shared,
                                .local_bytes = kernel->local_bytes};
    map_insert(&problem->kernels, &noted->node, key.kernel);
    return SEGOPS_OK;
}

bool footprint_find(void *problem, const Config *config, Footprint *footprint) {
    static const KernelInfo modest = {0};
    const PlannedStep *planned = footprint_step(problem, config);
    if (!planned)
        return false;
    const Gpu *gpu = ((Problem *)problem)->site->gpu;
    const KernelInfo *noted = find_noted(problem, planned), *kernel = noted ? noted : &modest;
    int threads = geometry_threads(&planned->geometry);
    *footprint = (Footprint){.threads = threads,
                             .blocks = blocks_of(&planned->geometry),
                             .resident_blocks = kernel_resident_blocks(
                                 kernel, gpu, threads, (int)planned->geometry.shared_bytes),
                             .spills = kernel->local_bytes > 0,
                             .sms = gpu->sms,
                             .threads_per_sm = gpu->threads_per_sm};
    return true;
}
