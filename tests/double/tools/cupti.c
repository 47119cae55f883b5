/* CUPTI's callbacks, and its activity records: stamped by the virtual clock, given at a flush. */
#include "tests/double/driver/driver.h"

#include <string.h>

/* Virtual time starts at 0, which a record uses for "not measured". */
#define EPOCH_NS UINT64_C(1700000000000000000)

/* Layouts that CUDA 12 and 13 both declare; later ones only add fields. */
typedef union {
    CUpti_ActivityKind kind;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemset4 memset;
    CUpti_ActivityMemcpy5 memcpy;
} Activity;

static bool subscribed, enabled[CUPTI_ACTIVITY_KIND_COUNT];
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static Buffer pending; /* of Activity */
static size_t dropped;
static CUpti_CallbackFunc subscribers_callback;
static void *subscribers_data;
static bool watches_call[CUPTI_DRIVER_TRACE_CBID_SIZE], watches_modules;

#define STAMPS(activity_kind)                                                                      \
    .kind = (activity_kind), .start = EPOCH_NS + start_ns, .end = EPOCH_NS + end_ns,               \
    .deviceId = work->context->device, .contextId = work->context->id,                             \
    .streamId = work->stream_id,                                                                   \
    .correlationId = work->graph_id ? work->graph_launch : work->correlation

/* As on a GPU, a graph's kernel goes on writing to its last record while recording is off. */
static void overwrite_end(const CUpti_ActivityKernel9 *kernel) {
    for (size_t i = pending.length / sizeof(Activity); i--;) {
        Activity *earlier = (Activity *)pending.data + i;
        if (earlier->kind == kernel->kind && earlier->kernel.graphId == kernel->graphId) {
            earlier->kernel.end = kernel->end;
            return;
        }
    }
}

void activity_record(const Work *work, uint64_t start_ns, uint64_t end_ns) {
    Activity activity;
    if (work->kind == WORK_KERNEL)
        activity.kernel =
            (CUpti_ActivityKernel9){STAMPS(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL),
                                    .name = work->kernel->info.symbol,
                                    .graphId = work->graph_id,
                                    .registersPerThread = work->kernel->info.registers,
                                    .gridX = (int)work->grid.x,
                                    .gridY = (int)work->grid.y,
                                    .gridZ = (int)work->grid.z,
                                    .blockX = (int)work->block.x,
                                    .blockY = (int)work->block.y,
                                    .blockZ = (int)work->block.z,
                                    .staticSharedMemory = work->kernel->info.static_shared,
                                    .dynamicSharedMemory = (int)work->shared_bytes};
    else if (work->kind == WORK_MEMSET)
        activity.memset = (CUpti_ActivityMemset4){STAMPS(CUPTI_ACTIVITY_KIND_MEMSET),
                                                  .value = work->value, .bytes = work->bytes};
    else
        activity.memcpy = (CUpti_ActivityMemcpy5){
            STAMPS(CUPTI_ACTIVITY_KIND_MEMCPY), .copyKind = work->copy_kind, .bytes = work->bytes};
    if (work->kind == WORK_KERNEL && work->graph_id && !enabled[activity.kind])
        overwrite_end(&activity.kernel);
    if (enabled[activity.kind] && request_buffer)
        buffer_append(&pending, &activity, sizeof activity);
}

static void zero_stamps(Activity *activity) {
    if (activity->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        activity->memset.start = activity->memset.end = 0;
    else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        activity->memcpy.start = activity->memcpy.end = 0;
    else
        activity->kernel.start = activity->kernel.end = 0;
}

/* A fault spoils the last record of a flush. */
static Buffer take_pending(void) {
    LOCK();
    Buffer taken = pending;
    pending = (Buffer){0};
    if (strikes(&settings.sound_flushes))
        return taken;
    if (taken.length && strikes(&settings.dropped)) {
        taken.length -= sizeof(Activity);
        dropped++;
    }
    if (taken.length && strikes(&settings.zero_stamps))
        zero_stamps((Activity *)(taken.data + taken.length) - 1);
    return taken;
}

/* Returns whether it keeps a buffer, as CUPTI does one with an incomplete record. */
static bool hold_buffer(bool is_forced) {
    static uint8_t *held;
    static size_t bytes;
    if (!is_forced && !held && settings.holds_records)
        request_buffer(&held, &bytes, &(size_t){0});
    if (is_forced && held) {
        complete_buffer(NULL, 0, held, bytes, 0);
        held = NULL;
    }
    return held;
}

/* Records arrive last first: their order is not promised. */
CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    if (!request_buffer)
        return CUPTI_ERROR_INVALID_OPERATION;
    if (hold_buffer(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED))
        return CUPTI_SUCCESS;
    Buffer taken = take_pending();
    const Activity *activities = (const Activity *)taken.data;
    size_t left = taken.length / sizeof(Activity);
    while (left) {
        uint8_t *buffer = NULL;
        size_t bytes = 0, most = 0, used = 0;
        request_buffer(&buffer, &bytes, &most);
        if (!buffer || (uintptr_t)buffer % 8 || bytes < sizeof(Activity))
            break;
        for (; left && used + sizeof(Activity) <= bytes; used += sizeof(Activity))
            memcpy(buffer + used, &activities[--left], sizeof(Activity));
        complete_buffer(NULL, 0, buffer, bytes, used);
    }
    LOCK();
    dropped += left;
    buffer_free(&taken);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t bytes, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(Activity) : buffer;
    if (next >= buffer + bytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    (void)context, (void)stream;
    LOCK();
    *count = dropped;
    dropped = 0;
    return CUPTI_SUCCESS;
}

static CUptiResult set_enabled(CUpti_ActivityKind kind, bool on) {
    LOCK();
    if (settings.cupti_refused)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kind != CUPTI_ACTIVITY_KIND_MEMSET &&
        kind != CUPTI_ACTIVITY_KIND_MEMCPY)
        return CUPTI_ERROR_INVALID_KIND;
    queue_drain(); /* the change is for work that is issued from now on */
    enabled[kind] = on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return set_enabled(kind, true); }

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return set_enabled(kind, false); }

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    LOCK();
    if (!request || !complete)
        return CUPTI_ERROR_INVALID_PARAMETER;
    request_buffer = request;
    complete_buffer = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *user) {
    LOCK();
    if (subscribed || settings.cupti_refused)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscribed = true;
    subscribers_callback = callback;
    subscribers_data = user;
    *subscriber = (CUpti_SubscriberHandle)&subscribed;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
    LOCK();
    subscribed = false;
    return subscriber ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    if (subscriber && domain == CUPTI_CB_DOMAIN_DRIVER_API && id < COUNT_OF(watches_call))
        watches_call[id] = enable;
    else if (subscriber && domain == CUPTI_CB_DOMAIN_RESOURCE &&
             id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        watches_modules = enable;
    else
        return CUPTI_ERROR_INVALID_PARAMETER;
    return CUPTI_SUCCESS;
}

void callback_call(unsigned id, const void *params, CUfunction function, CUresult *result) {
    if (watches_call[id])
        subscribers_callback(
            subscribers_data, CUPTI_CB_DOMAIN_DRIVER_API, id,
            &(CUpti_CallbackData){.callbackSite = result ? CUPTI_API_EXIT : CUPTI_API_ENTER,
                                  .correlationId = graph_launch,
                                  .functionParams = params,
                                  .functionReturnValue = result,
                                  .symbolName = function_symbol(function),
                                  .context = current_context()});
}

void callback_module(const void *cubin, size_t bytes) {
    CUpti_ModuleResourceData module = {.cubinSize = bytes, .pCubin = cubin};
    if (watches_modules)
        subscribers_callback(subscribers_data, CUPTI_CB_DOMAIN_RESOURCE,
                             CUPTI_CBID_RESOURCE_MODULE_LOADED,
                             &(CUpti_ResourceData){.resourceDescriptor = &module});
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
    *text = result == CUPTI_SUCCESS ? "CUPTI_SUCCESS"
            : result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                ? "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED"
                : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}
