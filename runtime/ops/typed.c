#include "runtime/ops/typed.h"

#include "base/sized.h"
#include "runtime/launch/scratch.h"
#include "runtime/plan/plan.h"
#include "runtime/serve/handle.h"

int typed_begin(const segops_call *call, TypedCall *typed) {
    *typed = (TypedCall){.call = SEGOPS_INIT(segops_call), .scratch = SEGOPS_INIT(segops_scratch)};
    if (!call)
        return SEGOPS_OK;
    TRY(CHECK_SIZE(call, segops_call));
    COPY_SIZED(&typed->call, call);
    if (call->explain)
        *call->explain = NULL;
    if (call->scratch) {
        TRY(CHECK_SIZE(call->scratch, segops_scratch));
        COPY_SIZED(&typed->scratch, call->scratch);
    }
    return SEGOPS_OK;
}

static int free_pooled(const TypedCall *typed) {
    Entered entered;
    TRY(context_enter(&entered));
    int error = context_free(entered.context, (CUdeviceptr)typed->pooled, typed->call.stream);
    context_leave(&entered);
    return error;
}

int typed_end(TypedCall *typed, int error) {
    int freeing = typed->pooled ? free_pooled(typed) : SEGOPS_OK;
    return error ? error : freeing;
}

int typed_launch(TypedCall *typed, const char *name, const int64_t *shape, size_t axes,
                 const void *const *args, size_t arg_count) {
    segops_op *op;
    TRY(handle_find_shipped(typed->call.handle, name, &op));
    if (!typed->call.explain)
        return segops_launch(op, shape, axes, args, arg_count, &typed->scratch, typed->call.stream);
    segops_free(*typed->call.explain);
    return segops_explain(op, shape, axes, typed->call.explain);
}

int typed_temporary(TypedCall *typed, size_t bytes, void **device) {
    segops_scratch *scratch = &typed->scratch;
    bytes = (bytes + SCRATCH_ALIGNMENT - 1) / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
    Entered entered;
    TRY(context_enter(&entered));
    CUdeviceptr memory = 0;
    bool pooled;
    int error = scratch_take(entered.context, scratch, bytes, typed->call.stream, &memory, &pooled);
    context_leave(&entered);
    if (error)
        return error;
    *device = (void *)memory; // NOLINT(performance-no-int-to-ptr): device pointers are integers
    if (pooled)
        typed->pooled = *device;
    else if (*device == scratch->data) {
        scratch->data = (char *)scratch->data + bytes;
        scratch->bytes -= bytes;
    }
    return SEGOPS_OK;
}

static int read_back(CUstream stream, void *host, const void *device, size_t bytes) {
    CUstreamCaptureStatus capture;
    TRY(CU(StreamIsCapturing, stream, &capture));
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return FAIL(SEGOPS_ERR_ARGUMENT, "this call waits for the GPU to learn a size, which a "
                                         "captured stream cannot do: give the size yourself");
    return driver_read(host, (CUdeviceptr)device, bytes, stream);
}

int typed_read_back(TypedCall *typed, void *host, const void *device, size_t bytes) {
    Entered entered;
    TRY(context_enter(&entered));
    int error = read_back(typed->call.stream, host, device, bytes);
    context_leave(&entered);
    return error;
}
