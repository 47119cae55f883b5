/* The driver's functions that the extension calls itself. */
#ifndef PYTHON_DRIVER_H
#define PYTHON_DRIVER_H

#include "python/extension/module.h"

#include <cuda.h>
#include <cudaTypedefs.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
    X(Init, 2000) X(GetErrorString, 6000) X(DevicePrimaryCtxRetain, 7000) X(CtxGetDevice, 2000) \
    X(CtxGetCurrent, 4000) X(CtxSetCurrent, 4000) X(CtxSynchronize, 2000) X(MemAlloc, 3020) \
    X(MemHostAlloc, 2020) X(MemsetD8Async, 3020) X(MemcpyDtoHAsync, 3020) X(StreamCreate, 2000) \
    X(StreamSynchronize, 2000) X(StreamIsCapturing, 10000) X(ThreadExchangeStreamCaptureMode, 10010)
/* clang-format on */

typedef struct {
#define DECLARE(name, version) PFN_cu##name##_v##version name;
    DRIVER_FUNCTIONS(DECLARE)
    bool loaded;
} Driver;

/* Valid once a device has been entered. */
extern Driver cu;

int raise_driver(CUresult result, const char *function);
#define CU(name, ...) raise_driver(cu.name(__VA_ARGS__), "cu" #name)

#endif
