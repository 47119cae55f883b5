#include "runtime/launch/kernel.h"

#include "base/hash.h"
#include "runtime/launch/call.h"

#include <inttypes.h>

static void locate_constants(const Op *op, CUlibrary library, Kernel *kernel) {
    for (int i = 0; i < op->call_arg_count; i++) {
        const char *symbol = op->args[i].role == ARG_CONSTANT
                                 ? cubin_find_variable(&kernel->info, op->args[i].symbol)
                                 : NULL;
        if (symbol && cu.LibraryGetGlobal(&kernel->constants[i], &kernel->constant_bytes[i],
                                          library, symbol) == CUDA_SUCCESS)
            kernel->has_constants = true;
    }
}

int library_load(const KernelInfo *info, CUlibrary *library) {
    return info->is_call ? SEGOPS_OK
                         : CU(LibraryLoadData, library, info->cubin, NULL, NULL, 0, NULL, NULL, 0);
}

int kernel_load(const Plan *plan, CUlibrary library, const KernelInfo *info, Kernel *kernel) {
    const Gpu *gpu = plan->env.gpu;
    *kernel = (Kernel){.info = *info};
    if (info->is_call)
        return call_load(kernel);
    CUkernel handle;
    TRY(CU(LibraryGetKernel, &handle, library, info->symbol));
    TRY(CU(KernelGetFunction, &kernel->function, handle));
    TRY(CU(FuncGetAttribute, &kernel->max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
           kernel->function));
    TRY(CU(FuncGetAttribute, &kernel->info.static_shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
           kernel->function));
    /* Opting in to the most costs a launch nothing, and never has to change under another thread.
     */
    TRY(CU(FuncSetAttribute, kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
           gpu->shared_per_block - kernel->info.static_shared));
    if (gpu->cc >= 90) /* where this is refused, so are the clusters that need it */
        cu.FuncSetAttribute(kernel->function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                            1);
    locate_constants(plan->op, library, kernel);
    return SEGOPS_OK;
}

CUlaunchConfig kernel_launch_config(const Geometry *geometry, CUstream stream,
                                    CUlaunchAttribute *attributes) {
    unsigned count = 0;
    if (geometry_cluster_blocks(geometry) > 1)
        attributes[count++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            .value.clusterDim = {geometry->cluster[0], geometry->cluster[1], geometry->cluster[2]}};
    if (geometry->overlap)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    if (geometry->cooperative)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    return (CUlaunchConfig){.gridDimX = geometry->grid[0],
                            .gridDimY = geometry->grid[1],
                            .gridDimZ = geometry->grid[2],
                            .blockDimX = geometry->block[0],
                            .blockDimY = geometry->block[1],
                            .blockDimZ = geometry->block[2],
                            .sharedMemBytes = geometry->shared_bytes,
                            .hStream = stream,
                            .attrs = attributes,
                            .numAttrs = count};
}

static int check_cluster_fits(const Geometry *geometry, Kernel *kernel) {
    int blocks = geometry_cluster_blocks(geometry), threads = geometry_threads(geometry);
    if (blocks == 1 || geometry_is_empty(geometry))
        return SEGOPS_OK;
    uint64_t launch = hash_word((uint64_t)blocks << 32 | (unsigned)threads, geometry->shared_bytes);
    if (atomic_load_explicit(&kernel->fitting_cluster, memory_order_relaxed) == launch)
        return SEGOPS_OK;
    CUlaunchAttribute attributes[MAX_LAUNCH_ATTRIBUTES];
    CUlaunchConfig config = kernel_launch_config(geometry, NULL, attributes);
    int clusters = 0;
    if (cu.OccupancyMaxActiveClusters(&clusters, kernel->function, &config) != CUDA_SUCCESS ||
        clusters == 0)
        return FAIL(SEGOPS_ERR_RESOURCES,
                    "no room for a cluster of %d blocks x %d threads and %u bytes of shared memory",
                    blocks, threads, geometry->shared_bytes);
    atomic_store_explicit(&kernel->fitting_cluster, launch, memory_order_relaxed);
    return SEGOPS_OK;
}

/* The driver's word overrules our own arithmetic. */
static int check_launch_fits(Plan *plan, PlannedStep *planned, Kernel *kernel) {
    int threads = geometry_threads(&planned->geometry), blocks;
    if (threads > kernel->max_threads)
        return FAIL(SEGOPS_ERR_RESOURCES, "%d threads > the %d that the driver allows this kernel",
                    threads, kernel->max_threads);
    if (planned->step->uses_occupancy || planned->step->is_cooperative) {
        TRY(CU(OccupancyMaxActiveBlocksPerMultiprocessor, &blocks, kernel->function, threads,
               planned->geometry.shared_bytes));
        TRY(plan_occupancy(plan, planned, blocks));
    }
    return check_cluster_fits(&planned->geometry, kernel);
}

int kernel_bind(Plan *plan, PlannedStep *planned, Kernel *kernel) {
    TRY(plan_check_kernel(plan, planned, &kernel->info));
    if (planned->step->kind == STEP_KERNEL)
        TRY(check_launch_fits(plan, planned, kernel));
    for (int i = 0; kernel->has_constants && i < plan->op->call_arg_count; i++)
        if (kernel->constants[i] && (size_t)plan->args[i].bytes > kernel->constant_bytes[i])
            return FAIL(SEGOPS_ERR_RESOURCES,
                        "%" PRId64 " bytes of %s > the %zu of __constant__ %s", plan->args[i].bytes,
                        plan->op->args[i].name, kernel->constant_bytes[i],
                        plan->op->args[i].symbol);
    planned->kernel = kernel;
    plan->claims_copies |= kernel->copies != NULL;
    for (int i = 0; i < planned->step->arg_count; i++) {
        int arg = planned->step->args[i].arg;
        bool is_word = arg < 0 || planned->converted >> i & 1;
        planned->params[i] = is_word ? &planned->words[i] : plan->args[arg].passed;
    }
    return SEGOPS_OK;
}

int kernel_check_constants(const Plan *plan) {
    for (int i = 0; i < plan->op->call_arg_count; i++) {
        const Arg *arg = &plan->op->args[i];
        bool any_kernel = false, reached = arg->role != ARG_CONSTANT || !plan->args[i].present;
        for (int s = 0; !reached && s < plan->step_count; s++) {
            const Kernel *kernel = plan->steps[s].kernel;
            any_kernel = any_kernel || kernel;
            reached = kernel && kernel->constants[i];
        }
        if (any_kernel && !reached)
            return FAIL(SEGOPS_ERR_COMPILE, "%s has no __constant__ called %s, or several, for %s",
                        plan->program->source->file.path, arg->symbol, arg->name);
    }
    return SEGOPS_OK;
}
