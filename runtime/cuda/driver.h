/* The CUDA driver, loaded with dlopen. Each function is fetched at the version named here. */
#ifndef RUNTIME_CUDA_DRIVER_H
#define RUNTIME_CUDA_DRIVER_H

#include "base/error.h"

#include <cuda.h>
#include <cudaTypedefs.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
    X(Init, 2000) X(DriverGetVersion, 2020) X(GetErrorName, 6000) X(GetErrorString, 6000) \
    X(DeviceGet, 2000) X(DeviceGetCount, 2000) X(DeviceGetName, 2000) X(DeviceGetUuid, 11040) \
    X(DeviceGetAttribute, 2000) X(DeviceTotalMem, 3020) X(DevicePrimaryCtxRetain, 7000) \
    X(CtxGetCurrent, 4000) X(CtxSetCurrent, 4000) X(CtxGetId, 12000) X(CtxGetDevice, 2000) \
    X(CtxSynchronize, 2000) \
    X(LibraryLoadData, 12000) X(LibraryUnload, 12000) X(LibraryGetKernel, 12000) \
    X(LibraryGetGlobal, 12000) X(KernelGetFunction, 12000) \
    X(FuncGetModule, 11000) X(ModuleGetGlobal, 3020) X(PointerGetAttributes, 7000) \
    X(MemGetAddressRange, 3020) \
    X(FuncGetAttribute, 2020) X(FuncSetAttribute, 9000) X(OccupancyMaxActiveClusters, 11070) \
    X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050) X(TensorMapEncodeTiled, 12000) \
    X(LaunchKernel, 4000) X(LaunchKernelEx, 11060) \
    X(MemAlloc, 3020) X(MemFree, 3020) X(MemGetInfo, 3020) X(MemHostAlloc, 2020) \
    X(MemsetD8Async, 3020) X(MemcpyDtoDAsync, 3020) X(MemcpyDtoHAsync, 3020) \
    X(MemcpyHtoDAsync, 3020) \
    X(MemPoolCreate, 11020) X(MemPoolSetAttribute, 11020) X(MemAllocFromPoolAsync, 11020) \
    X(MemFreeAsync, 11020) \
    X(StreamCreate, 2000) X(StreamDestroy, 4000) X(StreamSynchronize, 2000) \
    X(StreamIsCapturing, 10000) X(ThreadExchangeStreamCaptureMode, 10010) \
    X(StreamGetCaptureInfo, 11030) X(StreamWaitEvent, 3020) X(EventQuery, 2000) \
    X(UserObjectCreate, 11030) X(GraphRetainUserObject, 11030) \
    X(EventCreate, 2000) X(EventRecord, 2000) X(EventElapsedTime, 2000) X(EventDestroy, 4000) \
    X(EventSynchronize, 2000)
/* clang-format on */

typedef struct {
#define DECLARE(name, version) PFN_cu##name##_v##version name;
    DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE
} Driver;

/* Valid once driver_load() has succeeded: cu.LaunchKernel(...). */
extern Driver cu;

/* Loads and initialises the driver, once. SEGOPS_ERR_NO_GPU comes with one clear sentence. */
int driver_load(void);
/* Makes toolkit_open() fit a driver that another is starting. Starts nothing. */
void driver_limit_toolkit(void);
/* A bit for each device whose primary context this process holds. Loads and starts nothing. */
uint64_t driver_devices_in_use(void);
/* Sets the message for a failed driver call, and returns the matching segops_error. */
int driver_fail(CUresult result, const char *call);

static inline int driver_check(CUresult result, const char *call) {
    return result == CUDA_SUCCESS ? SEGOPS_OK : driver_fail(result, call);
}

/* TRY(CU(MemAlloc, &pointer, bytes)); */
#define CU(name, ...) driver_check(cu.name(__VA_ARGS__), "cu" #name)

/* Copies from the device, and waits for the stream. */
static inline int driver_read(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    TRY(CU(MemcpyDtoHAsync, to, from, bytes, stream));
    return CU(StreamSynchronize, stream);
}

#endif
