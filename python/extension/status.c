#include "python/extension/status.h"

#include "python/extension/device.h"
#include "python/extension/driver.h"

/* Two words for each site. Kernels touch one only to flag something, but dropped values may be
 * common, and are quicker to flag in device memory. */
typedef struct {
    CUstream stream; /* for the words alone */
    int32_t *on_device;
    volatile int32_t *on_host;
} Words;

enum { WORDS_BYTES = MAX_SITES * sizeof(int32_t) };

static Words words_of[MAX_DEVICES];
static int device_limit, site_limit; /* past the last device that has words; the last site used */

static int zero_now(const Words *words, CUdeviceptr first, size_t bytes) {
    if (CU(MemsetD8Async, first, 0, bytes, words->stream))
        return -1;
    return CU(StreamSynchronize, words->stream);
}

static int make_words(Words *words) {
    CUdeviceptr on_device;
    void *on_host;
    if ((!words->stream && CU(StreamCreate, &words->stream, CU_STREAM_NON_BLOCKING)) ||
        CU(MemAlloc, &on_device, WORDS_BYTES) || zero_now(words, on_device, WORDS_BYTES) ||
        CU(MemHostAlloc, &on_host, WORDS_BYTES,
           CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP))
        return -1;
    words->on_host = memset(on_host, 0, WORDS_BYTES);
    words->on_device = (int32_t *)on_device;
    return 0;
}

static int prepare_device(int device) {
    /* The first call may come while a graph is being captured. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cu.ThreadExchangeStreamCaptureMode(&mode);
    int failed = make_words(&words_of[device]);
    cu.ThreadExchangeStreamCaptureMode(&mode);
    device_limit = device < device_limit ? device_limit : device + 1;
    return failed;
}

int status_word(int device, int word, int32_t **status) {
    const Words *words = &words_of[device];
    if (!words->on_device && prepare_device(device))
        return -1;
    int site = word / 2;
    site_limit = site < site_limit ? site_limit : site + 1;
    *status = (word % 2 ? (int32_t *)words->on_host : words->on_device) + site;
    return 0;
}

/* Calls a function of segops._flags, which words the messages. Takes over `argument`. */
static int report(const char *function, PyObject *argument) {
    PyObject *module = argument ? PyImport_ImportModule("segops._flags") : NULL;
    PyObject *result = module ? PyObject_CallMethod(module, function, "(O)", argument) : NULL;
    Py_XDECREF(module);
    Py_XDECREF(argument);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static PyObject *list_flags(const int32_t flags[MAX_SITES]) {
    return PyBytes_FromStringAndSize((const char *)flags, site_limit * (Py_ssize_t)sizeof *flags);
}

static int is_capturing(CUstream stream, bool *capturing) {
    CUstreamCaptureStatus capture;
    if (CU(StreamIsCapturing, stream, &capture))
        return -1;
    *capturing = capture != CU_STREAM_CAPTURE_STATUS_NONE;
    return 0;
}

int status_refuse_capture(void *stream, const char *message) {
    bool capturing;
    if (is_capturing(stream, &capturing))
        return -1;
    return capturing ? RAISE(PyExc_ValueError, "%s", message) : 0;
}

int status_read(void *host, const void *device, size_t bytes, void *stream, bool whole_device) {
    PyThreadState *thread = PyEval_SaveThread();
    CUresult result = whole_device ? cu.CtxSynchronize() : CUDA_SUCCESS;
    if (result == CUDA_SUCCESS && bytes)
        result = cu.MemcpyDtoHAsync(host, (CUdeviceptr)device, bytes, stream);
    if (result == CUDA_SUCCESS)
        result = cu.StreamSynchronize(stream);
    PyEval_RestoreThread(thread);
    return raise_driver(result, "waiting for the GPU");
}

/* Adds the words on the host that have any `wanted` flag to `flags`, and clears them. */
static void take_host_words(const Words *words, int32_t wanted, int32_t flags[MAX_SITES]) {
    for (int site = 0; words->on_host && site < site_limit; site++)
        if (words->on_host[site] & wanted) {
            flags[site] |= words->on_host[site];
            words->on_host[site] = 0;
        }
}

static bool any_offsets_decreased(void) {
    int32_t flags = 0;
    for (const Words *words = words_of; words < words_of + device_limit; words++)
        for (int site = 0; words->on_host && site < site_limit; site++)
            flags |= words->on_host[site];
    return flags & SEGOPS_FLAG_UNSORTED;
}

static int raise_decreased(CUstream stream) {
    bool capturing;
    if (is_capturing(stream, &capturing))
        return -1;
    /* The call that is at fault may still be running, and would flag itself again. */
    if (!capturing && status_read(NULL, NULL, 0, stream, false))
        return -1;
    int32_t flags[MAX_SITES] = {0};
    for (int device = 0; device < device_limit; device++)
        take_host_words(&words_of[device], SEGOPS_FLAG_UNSORTED, flags);
    return report("raise_earlier", list_flags(flags));
}

int status_raise_earlier(void *stream) {
    return any_offsets_decreased() ? raise_decreased(stream) : 0;
}

int status_clear(int32_t *status, void *stream) {
    return CU(MemsetD8Async, (CUdeviceptr)status, 0, sizeof *status, stream);
}

int status_raise(const int32_t *status, void *stream) {
    int32_t flags = 0;
    if (status_read(&flags, status, sizeof flags, stream, false))
        return -1;
    return flags ? report("raise_own", PyLong_FromLong(flags)) : 0;
}

static int take_all_words(const Words *words, int32_t flags[MAX_SITES]) {
    int32_t found[MAX_SITES] = {0};
    int sites = site_limit;
    if (status_read(found, words->on_device, (size_t)sites * sizeof *found, words->stream, true))
        return -1;
    for (int site = 0; site < sites; site++) {
        if (found[site] && zero_now(words, (CUdeviceptr)&words->on_device[site], sizeof *found))
            return -1;
        flags[site] |= found[site];
    }
    take_host_words(words, ~0, flags);
    return 0;
}

PyObject *native_take_flags(PyObject *Py_UNUSED(module), PyObject *const *Py_UNUSED(args),
                            Py_ssize_t Py_UNUSED(count)) {
    int32_t flags[MAX_SITES] = {0};
    for (int device = 0; device < device_limit; device++) {
        DeviceGuard guard = {0};
        bool failed = words_of[device].on_device &&
                      (device_enter(device, &guard) || take_all_words(&words_of[device], flags));
        device_leave(&guard);
        if (failed)
            return NULL;
    }
    return list_flags(flags);
}
