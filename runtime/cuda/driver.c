#include "runtime/cuda/driver.h"

#include "runtime/cuda/toolkit.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { OLDEST_DRIVER = 12010 }; /* the first with 32 KB of kernel parameters */

Driver cu;
static char load_failure[ERROR_MESSAGE_BYTES];

static int fail_old_driver(int version) {
    return FAIL(
        SEGOPS_ERR_NO_GPU,
        "the NVIDIA driver supports CUDA %d.%d, but CUDA 12.1 or later is needed: update it",
        version / 1000, version % 1000 / 10);
}

static int fetch_functions(void *library) {
    static const struct {
        const char *name;
        int version;
        size_t offset;
    } functions[] = {
#define ENTRY(name, version) {"cu" #name, version, offsetof(Driver, name)},
        DRIVER_FUNCTIONS(ENTRY)
#undef ENTRY
    };
    PFN_cuDriverGetVersion_v2020 get_version = dlsym(library, "cuDriverGetVersion");
    PFN_cuGetProcAddress_v12000 get_address = dlsym(library, "cuGetProcAddress_v2");
    int version = 0;
    if (!get_version || get_version(&version) != CUDA_SUCCESS)
        return FAIL(SEGOPS_ERR_NO_GPU, "libcuda.so.1 is a stub, not the NVIDIA driver");
    if (version < OLDEST_DRIVER || !get_address)
        return fail_old_driver(version);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void **slot = (void **)((char *)&cu + functions[i].offset);
        if (get_address(functions[i].name, slot, functions[i].version,
                        CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL) != CUDA_SUCCESS ||
            !*slot)
            return FAIL(SEGOPS_ERR_NO_GPU, "the NVIDIA driver lacks %s: update it",
                        functions[i].name);
    }
    toolkit_limit_major(version / 1000);
    return SEGOPS_OK;
}

static const char *driver_name(void) {
    const char *chosen = secure_getenv("SEGOPS_DRIVER");
    return chosen && *chosen ? chosen : "libcuda.so.1";
}

static int open_driver(void) {
    const char *name = driver_name();
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return FAIL(SEGOPS_ERR_NO_GPU, "no NVIDIA driver is installed (%s cannot be loaded)", name);
    TRY(fetch_functions(library));
    int count = 0;
    CUresult result = cu.Init(0);
    if (result == CUDA_SUCCESS)
        result = cu.DeviceGetCount(&count);
    if (result == CUDA_ERROR_NO_DEVICE || (result == CUDA_SUCCESS && count == 0))
        return FAIL(SEGOPS_ERR_NO_GPU, "the NVIDIA driver sees no GPU");
    return driver_check(result, "cuInit");
}

static void load_once(void) {
    if (open_driver())
        snprintf(load_failure, sizeof load_failure, "%s", segops_last_error());
}

int driver_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return load_failure[0] ? FAIL(SEGOPS_ERR_NO_GPU, "%s", load_failure) : SEGOPS_OK;
}

void driver_limit_toolkit(void) {
    void *library = dlopen(driver_name(), RTLD_NOW | RTLD_NOLOAD);
    PFN_cuDriverGetVersion_v2020 get_version =
        library ? dlsym(library, "cuDriverGetVersion") : NULL;
    int version;
    if (get_version && get_version(&version) == CUDA_SUCCESS)
        toolkit_limit_major(version / 1000);
}

uint64_t driver_devices_in_use(void) {
    void *library = dlopen(driver_name(), RTLD_NOW | RTLD_NOLOAD);
    if (!library)
        return 0;
    PFN_cuDevicePrimaryCtxGetState_v7000 get_state = dlsym(library, "cuDevicePrimaryCtxGetState");
    uint64_t devices = 0;
    unsigned flags;
    for (int device = 0, active;
         get_state && device < 64 && get_state(device, &flags, &active) == CUDA_SUCCESS; device++)
        devices |= (uint64_t)(active != 0) << device;
    dlclose(library);
    return devices;
}

int driver_fail(CUresult result, const char *call) {
    const char *cause = NULL;
    cu.GetErrorString(result, &cause);
    int error = result == CUDA_ERROR_OUT_OF_MEMORY ? SEGOPS_ERR_MEMORY : SEGOPS_ERR_CUDA;
    return FAIL(error, "%s: %s (CUDA error %d)", call, cause ? cause : "unknown error", result);
}
