/* The driver calls InitializeInjection() of the library that CUDA_INJECTION64_PATH names, and CUPTI
 * then calls back around each launch. Nothing here prints or exits: failures go in the table. */
#include "tuner/inject/inject.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALL(name) CUPTI_DRIVER_TRACE_CBID_cu##name
#define ON_BOTH_STREAMS(name, kind)                                                                \
    {CALL(name), kind, false}, { CALL(name##_ptsz), kind, true }

/* Each kernel's first launches are timed. A graph is taken to hold so many kernels. */
enum { FIRST_LAUNCHES = 2, GRAPH_KERNELS = 32 };

typedef enum { PLAIN, EXTENDED, COOPERATIVE, GRAPH, BEGIN_CAPTURE, END_CAPTURE } CallKind;

typedef struct {
    CUpti_CallbackId id;
    CallKind kind;
    bool has_thread_stream; /* a null stream is the thread's own */
} Watched;

static const Watched watched[] = {
    ON_BOTH_STREAMS(LaunchKernel, PLAIN),
    ON_BOTH_STREAMS(LaunchKernelEx, EXTENDED),
    ON_BOTH_STREAMS(LaunchCooperativeKernel, COOPERATIVE),
    ON_BOTH_STREAMS(GraphLaunch, GRAPH),
    ON_BOTH_STREAMS(StreamBeginCapture, BEGIN_CAPTURE),
    ON_BOTH_STREAMS(StreamBeginCapture_v2, BEGIN_CAPTURE),
#if CUDA_VERSION >= 12030
    ON_BOTH_STREAMS(StreamBeginCaptureToGraph, BEGIN_CAPTURE),
#endif
    ON_BOTH_STREAMS(StreamEndCapture, END_CAPTURE),
};

/* Held from before a launch that is being saved until after it, so no other comes between. */
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_saving;
static int open_captures; /* waiting for the GPU would spoil them */
static pid_t own_process;
static char folder[PATH_MAX / 2];

static LaunchCall read_extended(const cuLaunchKernelEx_params *given) {
    const CUlaunchConfig *config = given->config;
    LaunchCall call = {.function = given->f, .params = given->kernelParams, .extra = given->extra};
    if (!config)
        return call;
    call.stream = config->hStream;
    call.geometry = (Geometry){{config->gridDimX, config->gridDimY, config->gridDimZ},
                               {config->blockDimX, config->blockDimY, config->blockDimZ},
                               {1, 1, 1},
                               .shared_bytes = config->sharedMemBytes};
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && value->clusterDim.x)
            memcpy(call.geometry.cluster, &value->clusterDim, sizeof call.geometry.cluster);
        else if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            call.geometry.cooperative = value->cooperative;
    }
    return call;
}

/* A cooperative launch has the same parameters as a plain one, but for the last. */
static LaunchCall read_plain(const cuLaunchKernel_params *given, bool is_cooperative) {
    return (LaunchCall){.function = given->f,
                        .stream = given->hStream,
                        .geometry = {{given->gridDimX, given->gridDimY, given->gridDimZ},
                                     {given->blockDimX, given->blockDimY, given->blockDimZ},
                                     {1, 1, 1},
                                     .shared_bytes = given->sharedMemBytes,
                                     .cooperative = is_cooperative},
                        .params = given->kernelParams,
                        .extra = is_cooperative ? NULL : given->extra};
}

static void note_failure(void) {
    snprintf(kernel_table->failure, sizeof kernel_table->failure, "%s", segops_last_error());
}

static int meet_kernel(KernelRow *row, const char *symbol) {
    int device;
    TRY(driver_load());
    if (!kernel_table->gpu.cc && cu.CtxGetDevice(&device) == CUDA_SUCCESS)
        TRY(gpu_query(device, &kernel_table->gpu));
    choose_meet(row, symbol);
    return SEGOPS_OK;
}

static bool goes_into_graph(const Watched *what, CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (open_captures && cu.StreamIsCapturing)
        cu.StreamIsCapturing(!stream && what->has_thread_stream ? CU_STREAM_PER_THREAD : stream,
                             &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static void before_launch(const Watched *what, const CUpti_CallbackData *data) {
    KernelRow *row = data->symbolName ? row_of(data->symbolName) : NULL;
    if (!row)
        return;
    if (!row->is_seen && meet_kernel(row, data->symbolName))
        note_failure();
    row->is_seen = true;
    LaunchCall call = what->kind == EXTENDED
                          ? read_extended(data->functionParams)
                          : read_plain(data->functionParams, what->kind == COOPERATIVE);
    call.symbol = data->symbolName;
    call.context = data->context;
    if (goes_into_graph(what, call.stream))
        return;
    row->launches++;
    bool is_wanted = !open_captures && choose_wants(row, &call);
    pace_admit(1, is_wanted || row->launches <= FIRST_LAUNCHES);
    is_saving = is_wanted && choose_before(row, &call);
}

static void before_graph(const CUpti_CallbackData *data) {
    const cuGraphLaunch_params *given = data->functionParams;
    bool is_timed = pace_admit(GRAPH_KERNELS, ++kernel_table->graph_launches <= FIRST_LAUNCHES);
    kernel_table->timed_graph_launches += is_timed;
    graphs_note_launch(given->hGraph, data->correlationId, is_timed);
}

static void before_call(const Watched *what, const CUpti_CallbackData *data) {
    pthread_mutex_lock(&gate);
    if (what->kind <= COOPERATIVE)
        before_launch(what, data);
    else if (what->kind == GRAPH)
        before_graph(data);
    open_captures += what->kind == BEGIN_CAPTURE;
    if (!is_saving)
        pthread_mutex_unlock(&gate);
}

static void after_call(const Watched *what, CUresult result) {
    bool ends_capture = what->kind == BEGIN_CAPTURE
                            ? result != CUDA_SUCCESS
                            : what->kind == END_CAPTURE && result != CUDA_ERROR_ILLEGAL_STATE &&
                                  result != CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    if (is_saving)
        choose_after(result);
    else if (ends_capture)
        pthread_mutex_lock(&gate);
    else
        return;
    open_captures -= ends_capture && open_captures;
    is_saving = false;
    pthread_mutex_unlock(&gate);
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *details) {
    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        modules_add(((const CUpti_ResourceData *)details)->resourceDescriptor);
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API)
        return;
    const CUpti_CallbackData *data = details;
    const Watched *what = watched;
    while (what < watched + COUNT_OF(watched) - 1 && what->id != id)
        what++;
    int programs_errno = errno;
    if (data->callbackSite == CUPTI_API_ENTER)
        before_call(what, data);
    else
        after_call(what, *(const CUresult *)data->functionReturnValue);
    errno = programs_errno;
}

/* A forked child inherits this handler, but not CUPTI's threads. */
static void flush_at_exit(void) {
    if (getpid() == own_process)
        cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

static int start(void) {
    CUpti_SubscriberHandle subscriber;
    TRY(choose_start(folder));
    driver_limit_toolkit();
    TRY(cupti_subscribe(on_callback, rows_take_records, &subscriber));
    TRY(cupti_check(cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                         CUPTI_CBID_RESOURCE_MODULE_LOADED)));
    for (size_t i = 0; i < COUNT_OF(watched); i++) /* an older CUPTI lacks some */
        cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, watched[i].id);
    pace_admit(0, true);
    own_process = getpid();
    atexit(flush_at_exit);
    return SEGOPS_OK;
}

__attribute__((visibility("default"))) int InitializeInjection(void) {
    const char *parent = getenv(FOLDER_VARIABLE);
    if (parent && !*folder &&
        snprintf(folder, sizeof folder, "%s/process-XXXXXX", parent) < (int)sizeof folder &&
        mkdtemp(folder) && rows_open(folder) == SEGOPS_OK && start())
        note_failure();
    return 1;
}
