#include "tuner/capture/stage.h"

#include "runtime/launch/kernel.h"
#include "tuner/process/system.h"

#include <string.h>

enum { MARGIN_BYTES = 1 << 18, MARGIN_BYTE = 0x5a };

static int open_device(const Gpu *wanted, Gpu *gpu) {
    int count;
    TRY(driver_load());
    TRY(CU(DeviceGetCount, &count));
    for (int device = 0; device < count; device++) {
        CUcontext context;
        TRY(gpu_query(device, gpu));
        if (gpu->cc != wanted->cc)
            continue;
        TRY(CU(DevicePrimaryCtxRetain, &context, device));
        return CU(CtxSetCurrent, context);
    }
    return FAIL(SEGOPS_ERR_NO_GPU, "replaying it needs a GPU such as the %s that it ran on",
                wanted->name);
}

/* Addresses in a variable are the program's, and the module's own are better. */
static int place_variable(Stage *stage, CUlibrary library, const SavedArray *array,
                          StagedArray *staged) {
    const Region *region = &stage->draft->launch->regions[array->region];
    size_t bytes = 0;
    if (cu.LibraryGetGlobal(&staged->address, &bytes, library, region->variable) ||
        (int64_t)bytes != array->bytes || region->holds_pointers) {
        staged->address = 0;
        return SEGOPS_OK;
    }
    TRY(ALLOCATE(staged->initial, bytes));
    TRY(driver_read(staged->initial, staged->address, array->bytes, NULL));
    if (memcmp(staged->initial, array_before(stage->draft, array), bytes) == 0)
        staged->address = 0;
    return SEGOPS_OK;
}

/* It is aligned as it was in the program. */
static int place_array(const Stage *stage, const SavedArray *array, StagedArray *staged) {
    int64_t shift =
        (stage->draft->launch->regions[array->region].address + array->start) % REGION_ALIGNMENT;
    size_t bytes = (size_t)(shift + array->bytes + 2 * MARGIN_BYTES);
    TRY(CU(MemAlloc, &staged->address, bytes));
    TRY(CU(MemsetD8Async, staged->address, MARGIN_BYTE, bytes, NULL));
    staged->address += (CUdeviceptr)(MARGIN_BYTES + shift);
    return SEGOPS_OK;
}

static void point_params(Stage *stage) {
    const SavedLaunch *launch = stage->draft->launch;
    const Layout *layout = &stage->draft->layout;
    for (int i = 0; i < launch->param_count; i++)
        stage->params[i] = launch->params[i].bytes;
    for (int i = 0; i < launch->pointer_count; i++) {
        const SavedPointer *pointer = &launch->pointers[i];
        int array = layout->array_of[i];
        CUdeviceptr address = stage->arrays[array].address +
                              (CUdeviceptr)(pointer->offset - layout->arrays[array].start);
        memcpy(launch->params[pointer->param].bytes + pointer->at, &address, sizeof address);
    }
}

int stage_open(const Draft *draft, Stage *stage) {
    Gpu gpu;
    CUlibrary library;
    Kernel kernel;
    TRY(open_device(&draft->launch->gpu, &gpu));
    TRY(library_load(&draft->kernel, &library));
    TRY(kernel_load(&(Plan){.op = &(Op){0}, .env.gpu = &gpu}, library, &draft->kernel, &kernel));
    stage->draft = draft;
    stage->function = kernel.function;
    int64_t largest = MARGIN_BYTES;
    for (int i = 0; i < draft->layout.count; i++) {
        const SavedArray *array = &draft->layout.arrays[i];
        TRY(draft->launch->regions[array->region].variable
                ? place_variable(stage, library, array, &stage->arrays[i])
                : place_array(stage, array, &stage->arrays[i]));
        stage->arrays[i].is_stale = true;
        largest = array->bytes > largest ? array->bytes : largest;
    }
    point_params(stage);
    return ALLOCATE(stage->read, largest);
}

int stage_run(Stage *stage, int index, const char *contents) {
    const Draft *draft = stage->draft;
    for (int i = 0; i < draft->layout.count; i++) {
        const SavedArray *array = &draft->layout.arrays[i];
        StagedArray *staged = &stage->arrays[i];
        if (staged->address && (staged->is_stale || i == index))
            TRY(CU(MemcpyHtoDAsync, staged->address,
                   i == index ? contents : array_before(draft, array), (size_t)array->bytes, NULL));
        staged->is_stale = i == index || !array->is_const || role_is_output(array->role);
    }
    CUlaunchAttribute attributes[MAX_LAUNCH_ATTRIBUTES];
    CUlaunchConfig config = kernel_launch_config(&draft->launch->geometry, NULL, attributes);
    TRY(CU(LaunchKernelEx, &config, stage->function, stage->params, NULL));
    return driver_check(cu.StreamSynchronize(NULL), "it faults") ? SEGOPS_ERR_DATA : SEGOPS_OK;
}

int stage_read(Stage *stage, int index) {
    return driver_read(stage->read, stage->arrays[index].address,
                       stage->draft->layout.arrays[index].bytes, NULL);
}

int stage_check_margins(Stage *stage, int index) {
    const SavedArray *array = &stage->draft->layout.arrays[index];
    CUdeviceptr start = stage->arrays[index].address;
    for (int after = 0; after < 2; after++) {
        TRY(driver_read(stage->read,
                        after ? start + (CUdeviceptr)array->bytes : start - MARGIN_BYTES,
                        MARGIN_BYTES, NULL));
        if (*stage->read != MARGIN_BYTE ||
            memcmp(stage->read, stage->read + 1, MARGIN_BYTES - 1) != 0)
            return FAIL(SEGOPS_ERR_DATA, "it writes outside %s", array->name);
    }
    return SEGOPS_OK;
}
