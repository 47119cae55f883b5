#include "python/extension/device.h"

#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
    X(Init, 2000) X(GetErrorString, 6000) X(DevicePrimaryCtxRetain, 7000) X(CtxGetDevice, 2000) \
    X(CtxGetCurrent, 4000) X(CtxSetCurrent, 4000) X(CtxSynchronize, 2000) X(MemAlloc, 3020) \
    X(MemsetD8Async, 3020) X(MemcpyDtoHAsync, 3020) X(StreamCreate, 2000) \
    X(StreamSynchronize, 2000) X(StreamIsCapturing, 10000) X(ThreadExchangeStreamCaptureMode, 10010)
/* clang-format on */

static struct {
#define DECLARE(name, version) PFN_cu##name##_v##version name;
    DRIVER_FUNCTIONS(DECLARE)
    bool loaded;
} cu;

enum { MAX_DEVICES = 128 };

typedef struct {
    CUcontext primary;
    CUstream stream; /* for the status word alone */
    int32_t *status;
} Device;

static Device devices[MAX_DEVICES];

static int raise_driver(CUresult result, const char *function) {
    if (result == CUDA_SUCCESS)
        return 0;
    const char *text = "unknown error";
    cu.GetErrorString(result, &text);
    return RAISE(segops_exception, "%s failed: %s", function, text ? text : "unknown error");
}
#define CU(name, ...) raise_driver(cu.name(__VA_ARGS__), "cu" #name)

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
    CUcontext previous, *primary = &devices[device].primary;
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

static int zero_now(const Device *device, CUdeviceptr word) {
    if (CU(MemsetD8Async, word, 0, sizeof *device->status, device->stream))
        return -1;
    return CU(StreamSynchronize, device->stream);
}

static int make_status(Device *device) {
    CUdeviceptr word;
    if ((!device->stream && CU(StreamCreate, &device->stream, CU_STREAM_NON_BLOCKING)) ||
        CU(MemAlloc, &word, sizeof *device->status) || zero_now(device, word))
        return -1;
    device->status = (int32_t *)word;
    return 0;
}

int device_shared_status(int device, int32_t **status) {
    int failed = 0;
    if (!devices[device].status) {
        /* The first call may come while a graph is being captured. */
        CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        cu.ThreadExchangeStreamCaptureMode(&mode);
        failed = make_status(&devices[device]);
        cu.ThreadExchangeStreamCaptureMode(&mode);
    }
    *status = devices[device].status;
    return failed;
}

int status_clear(int32_t *status, void *stream) {
    CUstreamCaptureStatus capture;
    if (CU(StreamIsCapturing, stream, &capture))
        return -1;
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return RAISE(PyExc_ValueError, "check=True waits for the GPU, which a captured stream "
                                       "cannot do: call segops.check() after the replay");
    return CU(MemsetD8Async, (CUdeviceptr)status, 0, sizeof *status, stream);
}

/* Waits for the stream, or with `whole_device` for all streams. */
static int read_flags(const int32_t *status, CUstream stream, bool whole_device, int32_t *flags) {
    PyThreadState *thread = PyEval_SaveThread();
    CUresult result = whole_device ? cu.CtxSynchronize() : CUDA_SUCCESS;
    if (result == CUDA_SUCCESS)
        result = cu.MemcpyDtoHAsync(flags, (CUdeviceptr)status, sizeof *flags, stream);
    if (result == CUDA_SUCCESS)
        result = cu.StreamSynchronize(stream);
    PyEval_RestoreThread(thread);
    return raise_driver(result, "waiting for the GPU");
}

static int raise_flags(int32_t flags, const char *when) {
    bool dropped = flags & SEGOPS_FLAG_OUT_OF_RANGE, unsorted = flags & SEGOPS_FLAG_UNSORTED;
    if (!dropped && !unsorted)
        return 0;
    return RAISE(
        data_exception, "%s%s%s%s", when, dropped ? "a value, id or offset was out of range" : "",
        dropped && unsorted ? ", and " : "", unsorted ? "ids or offsets were not sorted" : "");
}

int status_raise(const int32_t *status, void *stream) {
    int32_t flags;
    return read_flags(status, stream, false, &flags) ? -1 : raise_flags(flags, "");
}

static int take_flags(int index, int32_t *all_flags) {
    const Device *device = &devices[index];
    DeviceGuard guard;
    int32_t flags = 0;
    bool failed = device_enter(index, &guard) ||
                  read_flags(device->status, device->stream, true, &flags) ||
                  (flags && zero_now(device, (CUdeviceptr)device->status));
    device_leave(&guard);
    *all_flags |= flags;
    return failed ? -1 : 0;
}

PyObject *native_check(PyObject *Py_UNUSED(module), PyObject *const *Py_UNUSED(args),
                       Py_ssize_t Py_UNUSED(count)) {
    int32_t flags = 0;
    for (int i = 0; i < MAX_DEVICES; i++)
        if (devices[i].status && take_flags(i, &flags))
            return NULL;
    return raise_flags(flags, "since the last segops.check(), ") ? NULL : Py_NewRef(Py_None);
}
