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
static int device_limit; /* past the last device that has words */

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

/* Importing it arranges the report at exit. */
static int import_exit(void) {
    PyObject *module = PyImport_ImportModule("segops._exit");
    Py_XDECREF(module);
    return module ? 0 : -1;
}

static int prepare_device(int device) {
    if (import_exit())
        return -1;
    /* The first call may come while a graph is being captured. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cu.ThreadExchangeStreamCaptureMode(&mode);
    /* Other threads may have run during the import. */
    int failed = words_of[device].on_device ? 0 : make_words(&words_of[device]);
    cu.ThreadExchangeStreamCaptureMode(&mode);
    device_limit = device < device_limit ? device_limit : device + 1;
    return failed;
}

int status_of_site(int device, FlaggingOp op, bool by_offsets, int32_t **status) {
    const Words *words = &words_of[device];
    int site;
    if ((!words->on_device && prepare_device(device)) || site_find(op, &site))
        return -1;
    *status = (by_offsets ? (int32_t *)words->on_host : words->on_device) + site;
    return 0;
}

/* ---- Messages ---- */

static const char *describe_flags(int32_t flags) {
    if (!(flags & SEGOPS_FLAG_UNSORTED))
        return "a value, id or offset was out of range, and was dropped or clamped";
    return flags & SEGOPS_FLAG_OUT_OF_RANGE
               ? "offsets were out of range and not sorted, so there is no result"
               : "offsets were not sorted, so there is no result";
}

/* A line for each site that has flags, but none for a gradient that only repeats a forward call. */
static PyObject *describe_sites(const int32_t flags[MAX_SITES]) {
    int32_t forward = 0;
    for (int site = 0; site < MAX_SITES; site++)
        if (flags[site] && site_op(site) == OP_SEGMENT_REDUCE)
            forward |= flags[site];
    PyObject *text = PyUnicode_FromString("");
    for (int site = 0; text && site < MAX_SITES; site++) {
        if (!flags[site] || (site_op(site) == OP_SEGMENT_BACKWARD && !(flags[site] & ~forward)))
            continue;
        PyObject *name = site_name(site), *earlier = text;
        text = name ? PyUnicode_FromFormat("%U%sin %U, %s", earlier,
                                           PyUnicode_GetLength(earlier) ? "\n" : "", name,
                                           describe_flags(flags[site]))
                    : NULL;
        Py_XDECREF(name);
        Py_DECREF(earlier);
    }
    return text;
}

/* ---- Reading ---- */

static int is_capturing(CUstream stream, bool *capturing) {
    CUstreamCaptureStatus capture;
    if (CU(StreamIsCapturing, stream, &capture))
        return -1;
    *capturing = capture != CU_STREAM_CAPTURE_STATUS_NONE;
    return 0;
}

/* Waits for the stream, or with `whole_device` for all streams, and copies `count` words. */
static int read_words(const int32_t *words, int count, CUstream stream, bool whole_device,
                      int32_t *flags) {
    PyThreadState *thread = PyEval_SaveThread();
    CUresult result = whole_device ? cu.CtxSynchronize() : CUDA_SUCCESS;
    if (result == CUDA_SUCCESS && count)
        result =
            cu.MemcpyDtoHAsync(flags, (CUdeviceptr)words, (size_t)count * sizeof *flags, stream);
    if (result == CUDA_SUCCESS)
        result = cu.StreamSynchronize(stream);
    PyEval_RestoreThread(thread);
    return raise_driver(result, "waiting for the GPU");
}

/* Adds the words on the host that have any `wanted` flag to `flags`, and clears them. */
static void take_host_words(const Words *words, int32_t wanted, int32_t flags[MAX_SITES]) {
    for (int site = 0; words->on_host && site < site_count(); site++)
        if (words->on_host[site] & wanted) {
            flags[site] |= words->on_host[site];
            words->on_host[site] = 0;
        }
}

static bool any_offsets_decreased(void) {
    int32_t flags = 0;
    int sites = site_count();
    for (const Words *words = words_of; words < words_of + device_limit; words++)
        for (int site = 0; words->on_host && site < sites; site++)
            flags |= words->on_host[site];
    return flags & SEGOPS_FLAG_UNSORTED;
}

static int raise_decreased(CUstream stream) {
    bool capturing;
    if (is_capturing(stream, &capturing))
        return -1;
    /* The call that is at fault may still be running, and would flag itself again. */
    if (!capturing && read_words(NULL, 0, stream, false, NULL))
        return -1;
    int32_t flags[MAX_SITES] = {0};
    for (int device = 0; device < device_limit; device++)
        take_host_words(&words_of[device], SEGOPS_FLAG_UNSORTED, flags);
    PyObject *text = describe_sites(flags);
    if (text && PyUnicode_GetLength(text)) /* else another thread has raised meanwhile */
        PyErr_Format(data_exception, "earlier, %U", text);
    Py_XDECREF(text);
    return PyErr_Occurred() ? -1 : 0;
}

int status_raise_earlier(void *stream) {
    return any_offsets_decreased() ? raise_decreased(stream) : 0;
}

int status_clear(int32_t *status, void *stream) {
    bool capturing;
    if (is_capturing(stream, &capturing))
        return -1;
    if (capturing)
        return RAISE(PyExc_ValueError, "check=True waits for the GPU, which a captured stream "
                                       "cannot do: call segops.check() after the replay");
    return CU(MemsetD8Async, (CUdeviceptr)status, 0, sizeof *status, stream);
}

int status_raise(const int32_t *status, void *stream) {
    int32_t flags = 0;
    if (read_words(status, 1, stream, false, &flags))
        return -1;
    return flags ? RAISE(data_exception, "%s", describe_flags(flags)) : 0;
}

static int take_all_words(const Words *words, int32_t flags[MAX_SITES]) {
    int32_t found[MAX_SITES] = {0};
    int sites = site_count();
    if (read_words(words->on_device, sites, words->stream, true, found))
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
    int32_t flags[MAX_SITES] = {0}, all = 0;
    for (int device = 0; device < device_limit; device++) {
        DeviceGuard guard = {0};
        bool failed = words_of[device].on_device &&
                      (device_enter(device, &guard) || take_all_words(&words_of[device], flags));
        device_leave(&guard);
        if (failed)
            return NULL;
    }
    for (int site = 0; site < MAX_SITES; site++)
        all |= flags[site];
    return Py_BuildValue("NN", describe_sites(flags), PyBool_FromLong(all & SEGOPS_FLAG_UNSORTED));
}
