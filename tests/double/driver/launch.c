/* Checking a launch as the real driver does, and queueing it. */
#include "tests/double/driver/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static CUresult read_config(const CUlaunchConfig *config, DoubleLaunch *launch) {
    *launch = (DoubleLaunch){.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                             .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                             .cluster = {1, 1, 1},
                             .shared_bytes = config->sharedMemBytes,
                             .device = current_context()->device,
                             .context = current_context(),
                             .stream = config->hStream};
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_IGNORE)
            continue;
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
            launch->cooperative = attribute->value.cooperative;
            continue;
        }
        if (settings.cc < 90)
            return CUDA_ERROR_NOT_SUPPORTED;
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(launch->cluster, &attribute->value.clusterDim, sizeof launch->cluster);
        else if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            launch->overlap = attribute->value.programmaticStreamSerializationAllowed;
        else
            return CUDA_ERROR_NOT_SUPPORTED;
    }
    return CUDA_SUCCESS;
}

static CUresult check_geometry(const DoubleLaunch *launch, const Function *function) {
    static const unsigned most_blocks[3] = {INT32_MAX, 65535, 65535};
    static const unsigned most_threads[3] = {1024, 1024, 64};
    uint64_t threads = 1, cluster_blocks = 1;
    for (int i = 0; i < 3; i++) {
        if (!launch->grid[i] || launch->grid[i] > most_blocks[i] || !launch->block[i] ||
            launch->block[i] > most_threads[i])
            return CUDA_ERROR_INVALID_VALUE;
        if (!launch->cluster[i] || launch->cluster[i] > 16 || launch->grid[i] % launch->cluster[i])
            return CUDA_ERROR_INVALID_CLUSTER_SIZE;
        threads *= launch->block[i];
        cluster_blocks *= launch->cluster[i];
    }
    if (threads > 1024 || launch->shared_bytes > (unsigned)function->max_dynamic_shared)
        return CUDA_ERROR_INVALID_VALUE;
    if (cluster_blocks > (function->large_clusters ? 16 : 8))
        return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    bool fits = threads <= (unsigned)kernel_thread_limit(function->kernel);
    return fits ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
}

static void copy_params(const KernelInfo *info, void **params, Work *work) {
    for (int i = 0; i < info->param_count; i++)
        work->payload_bytes += param_stride(info->param_bytes[i]);
    char *at = work->payload = allocate(work->payload_bytes);
    for (int i = 0; i < info->param_count; at += param_stride(info->param_bytes[i++]))
        memcpy(at, params[i], info->param_bytes[i]);
}

static void note_launch(DoubleLaunch *launch, const KernelInfo *info, void **params) {
    launch->symbol = info->symbol;
    launch->param_count = info->param_count;
    for (int i = 0; i < info->param_count && i < DOUBLE_KEPT_PARAMS; i++)
        memcpy(&launch->params[i], params[i], info->param_bytes[i] < 8 ? info->param_bytes[i] : 8);
    *last_launch() = *launch;
    counters.launches++;
    const char *path = getenv("SEGOPS_DOUBLE_TRACE");
    FILE *trace = path ? fopen(path, "ae") : NULL;
    if (trace) {
        fprintf(trace,
                "launch %s on device %d: grid %u,%u,%u block %u,%u,%u cluster %u,%u,%u shared %u\n",
                launch->symbol, launch->device, launch->grid[0], launch->grid[1], launch->grid[2],
                launch->block[0], launch->block[1], launch->block[2], launch->cluster[0],
                launch->cluster[1], launch->cluster[2], launch->shared_bytes);
        fclose(trace);
    }
}

static EmuIndex as_index(const unsigned size[3]) { return (EmuIndex){size[0], size[1], size[2]}; }

static CUresult launch_kernel(const CUlaunchConfig *config, CUfunction handle, void **params,
                              void **extra) {
    ENTER(NEEDS_CONTEXT);
    Function *function;
    DoubleLaunch launch;
    TRY(function_resolve(handle, &function));
    TRY(read_config(config, &launch));
    TRY(check_geometry(&launch, function));
    const KernelInfo *info = &function->kernel->info;
    if (extra)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (info->param_count && !params)
        return CUDA_ERROR_INVALID_VALUE;
    Work work = {.kind = WORK_KERNEL,
                 .kernel = function->kernel,
                 .grid = as_index(launch.grid),
                 .block = as_index(launch.block),
                 .cluster = as_index(launch.cluster),
                 .shared_bytes = launch.shared_bytes};
    if (!settings.record) /* without a payload it does not run */
        copy_params(info, params, &work);
    TRY(stream_submit(config->hStream, work));
    note_launch(&launch, info, params);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **params,
                          void **extra) {
    cuLaunchKernelEx_params given = {config, function, params, extra};
    WITH_CALLBACKS(cuLaunchKernelEx, &given, function,
                   launch_kernel(config, function, params, extra));
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **params, void **extra) {
    CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x, block_y,
                             block_z, shared_bytes, stream, NULL,    0};
    cuLaunchKernel_params given = {function, grid_x,       grid_y, grid_z, block_x, block_y,
                                   block_z,  shared_bytes, stream, params, extra};
    WITH_CALLBACKS(cuLaunchKernel, &given, function,
                   launch_kernel(&config, function, params, extra));
}

/* However few its SMs, the device holds one cluster of any legal size. */
CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction handle,
                                      const CUlaunchConfig *config) {
    ENTER(NEEDS_CONTEXT);
    Function *function;
    DoubleLaunch launch;
    TRY(function_resolve(handle, &function));
    TRY(read_config(config, &launch));
    TRY(check_geometry(&launch, function));
    int blocks = (int)(launch.cluster[0] * launch.cluster[1] * launch.cluster[2]);
    int sms = device_attribute(launch.device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    *clusters = sms > blocks ? sms / blocks : 1;
    return CUDA_SUCCESS;
}

/* Only threads limit it here. */
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle, int threads,
                                                     size_t shared_bytes) {
    (void)shared_bytes;
    ENTER(NEEDS_CONTEXT);
    Function *function;
    TRY(function_resolve(handle, &function));
    *blocks = device_attribute(current_context()->device,
                               CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) /
              ((threads + 31) / 32 * 32);
    return CUDA_SUCCESS;
}

/* A kernel can read the map as words: the address, the type, the swizzle, and for each dimension
 * its size, its box and its stride. */
CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                void *address, const cuuint64_t *dims, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    (void)steps, (void)interleave, (void)promotion, (void)fill;
    ENTER(NEEDS_CONTEXT);
    if ((uintptr_t)map % 64 || (uintptr_t)address % 16 || rank < 1 || rank > 4)
        return CUDA_ERROR_INVALID_VALUE;
    *map = (CUtensorMap){{(uintptr_t)address, type, swizzle}};
    for (cuuint32_t i = 0; i < rank; i++) {
        map->opaque[3 + 3 * i] = dims[i];
        map->opaque[4 + 3 * i] = box[i];
        map->opaque[5 + 3 * i] = i ? strides[i - 1] : 0;
    }
    return CUDA_SUCCESS;
}
