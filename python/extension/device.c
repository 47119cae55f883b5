#include "python/extension/device.h"

#include "python/extension/driver.h"

#include <dlfcn.h>

Driver cu;
static CUcontext primaries[MAX_DEVICES];

int raise_driver(CUresult result, const char *function) {
    if (result == CUDA_SUCCESS)
        return 0;
    const char *text = "unknown error";
    cu.GetErrorString(result, &text);
    return RAISE(segops_exception, "%s failed: %s", function, text ? text : "unknown error");
}

static int load_driver(void) {
    const char *path = getenv("SEGOPS_DRIVER");
    void *library = dlopen(path && *path ? path : "libcuda.so.1", RTLD_NOW);
    PFN_cuGetProcAddress_v12000 find = library ? dlsym(library, "cuGetProcAddress_v2") : NULL;
    if (!find)
        return RAISE(segops_exception, "segops needs an NVIDIA driver for CUDA 12: %s", dlerror());
#define FETCH(name, version)                                                                       \
    if (find("cu" #name, (void **)&cu.name, version, 0, NULL) || !cu.name)                         \
        return RAISE(segops_exception, "the NVIDIA driver lacks cu" #name);
    DRIVER_FUNCTIONS(FETCH)
    cu.loaded = !CU(Init, 0);
    return cu.loaded ? 0 : -1;
}

int device_enter(int device, DeviceGuard *guard) {
    guard->switched = false;
    if (!cu.loaded && load_driver())
        return -1;
    if (device < 0 || device >= MAX_DEVICES)
        return RAISE(segops_exception, "device %d is past the limit of %d", device, MAX_DEVICES);
    CUdevice current;
    if (cu.CtxGetDevice(&current) == CUDA_SUCCESS && current == device)
        return 0;
    CUcontext previous, *primary = &primaries[device];
    if ((!*primary && CU(DevicePrimaryCtxRetain, primary, device)) ||
        CU(CtxGetCurrent, &previous) || CU(CtxSetCurrent, *primary))
        return -1;
    *guard = (DeviceGuard){true, previous};
    return 0;
}

void device_leave(const DeviceGuard *guard) {
    if (guard->switched)
        cu.CtxSetCurrent(guard->previous);
}
