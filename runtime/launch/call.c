#include "runtime/launch/call.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The loader knows a library by its path, and descriptors are reused. So the path spells a serial
 * number, in parts that lead nowhere. */
static void *open_descriptor(int fd) {
    static atomic_uint serial;
    char path[128], *at = stpcpy(path, "/proc/self/fd");
    for (unsigned bits = ++serial; bits; bits /= 2)
        at = stpcpy(at, bits % 2 ? "/./" : "//");
    snprintf(at, sizeof path - (size_t)(at - path), "%d", fd);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
}

int call_load(Kernel *kernel) {
    const KernelInfo *info = &kernel->info;
    int fd = memfd_create("segops-call", MFD_CLOEXEC);
    bool is_written =
        fd >= 0 && write(fd, info->cubin, info->cubin_bytes) == (ssize_t)info->cubin_bytes;
    int cause = errno;
    void *library = is_written ? open_descriptor(fd) : NULL;
    if (fd >= 0)
        close(fd);
    kernel->entry = library ? dlsym(library, SEGOPS_CALL_ENTRY) : NULL;
    if (!kernel->entry)
        return FAIL(is_written ? SEGOPS_ERR_COMPILE : SEGOPS_ERR_IO,
                    "cannot load the library of a call: %s",
                    is_written ? dlerror() : strerror(cause));
    return SEGOPS_OK;
}

/* The function's other streams all wait for the default stream, and it for them. So it is enough to
 * order that one with the caller's. */
typedef struct {
    segops_call_frame frame;
    Kernel *kernel;
    CUevent event; /* once the default stream follows the caller's */
    bool is_captured;
    int error;
} Call;

static int order(Call *call, CUstream first, CUstream second) {
    TRY(CU(EventRecord, call->event, first));
    return CU(StreamWaitEvent, second, call->event, 0);
}

/* Under capture the function must join its streams itself, or the capture fails. */
static int fork_streams(Call *call) {
    CUstream stream = call->frame.stream;
    CUstreamCaptureStatus status;
    if (call->event || !stream || stream == CU_STREAM_LEGACY)
        return SEGOPS_OK;
    TRY(CU(StreamIsCapturing, stream, &status));
    call->is_captured = status != CU_STREAM_CAPTURE_STATUS_NONE;
    if (call->is_captured)
        return SEGOPS_OK;
    TRY(CU(EventCreate, &call->event, CU_EVENT_DISABLE_TIMING));
    return order(call, stream, CU_STREAM_LEGACY);
}

static int join_streams(Call *call) {
    if (!call->event)
        return SEGOPS_OK;
    int error = order(call, CU_STREAM_LEGACY, call->frame.stream);
    cu.EventDestroy(call->event);
    return error;
}

/* Later calls fork before they start, so that their streams can overlap. */
static void leave_stream(segops_call_frame *frame) {
    Call *call = (Call *)frame;
    atomic_store_explicit(&call->kernel->leaves_stream, true, memory_order_relaxed);
    call->error = call->error ? call->error : fork_streams(call);
}

static int fail_in_function(const Step *step, const segops_call_frame *frame) {
    enum { INVALID_CONFIGURATION = 9 }; /* only the runtime API has it */
    int code = frame->cuda_error;
    bool is_unfit = code == CUDA_ERROR_INVALID_VALUE || code == INVALID_CONFIGURATION ||
                    code == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
                    code == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    const char *name = step->name.pieces[0].text;
    return FAIL(is_unfit                           ? SEGOPS_ERR_RESOURCES
                : code == CUDA_ERROR_OUT_OF_MEMORY ? SEGOPS_ERR_MEMORY
                                                   : SEGOPS_ERR_CUDA,
                "the call of %.*s failed: %s", (int)strcspn(name, "<"), name, frame->failure);
}

int call_run(const Plan *plan, PlannedStep *planned, CUstream stream) {
    const Step *step = planned->step;
    Call call = {.frame = {.stream = stream, .leave_stream = leave_stream, .report = plan->report},
                 .kernel = (Kernel *)planned->kernel};
    if (!step->takes_stream ||
        atomic_load_explicit(&call.kernel->leaves_stream, memory_order_relaxed))
        call.error = fork_streams(&call);
    if (call.is_captured && !step->takes_stream)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "%s: a call can be captured in a graph only if it is passed `stream`",
                    plan->op->name);
    if (!call.error)
        call.kernel->entry(planned->params, &call.frame);
    int error = join_streams(&call);
    return call.frame.failure[0] ? fail_in_function(step, &call.frame)
           : call.error          ? call.error
                                 : error;
}
