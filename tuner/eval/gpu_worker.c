/* The GPU worker's process: it keeps recent cases' buffers, and serves requests until it is killed.
 */
#include "base/hash.h"
#include "tuner/eval/protocol.h"
#include "tuner/measure/calibrate.h"
#include "tuner/measure/measure.h"
#include "tuner/measure/overread.h"
#include "tuner/problem/identity.h"
#include "tuner/problem/recorded_op.h"
#include "tuner/process/child.h"
#include "tuner/process/system.h"
#include "tuner/store/origins.h"

#include <stdio.h>
#include <string.h>

enum { MOST_CASES = 160 };
/* Each has a copy of the CUDA runtime, which takes some of the thread-local keys of a process. */
enum { MOST_LOADED_CALLS = 100 };

typedef struct {
    MapNode node;
    const Op *op;
} RecordedOp;

static _Atomic(MapNode *) recorded_heads[1024];
static Map recorded_ops = MAP_OVER(recorded_heads);

static struct {
    int socket;
    SpaceList spaces;
    CallOp call_op;
    Arena recorded_memory;
    Harness harness;
    Timer timer;
    Buffers *cases; /* the most recently used first */
    int64_t memory_budget;
    Launch launches[MAX_CONFIGS];
} worker;

/* Frees the oldest buffers, until those that are left hold no more than `bytes`. */
static void trim_cases(int64_t bytes) {
    Buffers **link = &worker.cases;
    for (int kept = 0; *link && kept < MOST_CASES && (*link)->bytes <= bytes; kept++) {
        bytes -= (*link)->bytes;
        link = &(*link)->next;
    }
    while (*link) {
        Buffers *buffers = *link;
        *link = buffers->next;
        buffers_free(&worker.harness, buffers);
    }
}

/* Replaces `op` with the one that is timed on the request's recording. */
static int find_recorded_op(const Request *request, const Op **op) {
    const Shape *shape = &request->input.shape;
    uint64_t key =
        hash_bytes(hash_string((uintptr_t)*op, request->recording), shape, sizeof *shape);
    RecordedOp *known = map_find(&recorded_ops, key);
    if (!known) {
        Plan plan;
        TRY(site_bind(&(Site){.op = *op, .gpu = worker.harness.context->gpu}, shape, &plan));
        known = arena_alloc(&worker.recorded_memory, 1, sizeof *known);
        if (!known)
            return FAIL_MEMORY();
        TRY(recorded_op_make(&plan, request->recording, &worker.recorded_memory, &known->op));
        map_insert(&recorded_ops, &known->node, key);
    }
    *op = known->op;
    return SEGOPS_OK;
}

static int build_buffers(const Request *request, Buffers **buffers) {
    *buffers = NULL;
    const Case *input = &request->input;
    const Space *space = worker.spaces.all[input->space].space;
    const Op *op = input->op < space->op_count ? &space->ops[input->op] : NULL;
    if (op && *request->recording)
        TRY(find_recorded_op(request, &op));
    if (!op || identity_of_op(op) != input->identity)
        return FAIL(SEGOPS_ERR_IO, "%s or one of its files was changed during the run",
                    space->path);
    int error = buffers_create(&worker.harness, op, input, buffers);
    if (!error) {
        trim_cases(worker.memory_budget - (*buffers)->bytes);
        error = buffers_build(&worker.harness, *buffers);
    }
    if (error)
        buffers_free(&worker.harness, *buffers);
    return error;
}

/* Leaves the case's buffers first in the list. */
static int find_buffers(const Request *request) {
    const Case *input = &request->input;
    Buffers **link = &worker.cases;
    while (*link && memcmp(&(*link)->input, input, sizeof *input) != 0)
        link = &(*link)->next;
    Buffers *buffers = *link;
    if (buffers)
        *link = buffers->next;
    else {
        int error = build_buffers(request, &buffers);
        if (error == SEGOPS_ERR_MEMORY && worker.cases) {
            trim_cases(0);
            error = build_buffers(request, &buffers);
        }
        TRY(error);
    }
    buffers->next = worker.cases;
    worker.cases = buffers;
    return SEGOPS_OK;
}

static void report_alive(void) { message_send(worker.socket, "", 0); }

/* All that runs the reference, and so comes before the launches' deadline starts. */
static int set_up(const Request *request) {
    TRY(find_buffers(request));
    Buffers *buffers = worker.cases;
    buffers->has_suspect &= request->calibrate && request->config_count == 1 &&
                            config_equal(&buffers->suspect, &request->configs[0]);
    if (!buffers_has_program(buffers))
        return SEGOPS_OK;
    if (request->calibrate)
        TRY(calibrate(&worker.harness, buffers, NULL, NULL));
    return request->find_overread ? overread_find_in_reference(&worker.harness, buffers)
                                  : SEGOPS_OK;
}

static int run_launches(const Request *request, Reply *reply, Result *result) {
    Harness *harness = &worker.harness;
    Buffers *buffers = worker.cases;
    if (request->calibrate && !buffers_has_program(buffers))
        TRY(calibrate(harness, buffers, &worker.launches[0], report_alive));
    if (request->find_overread)
        return overread_find(harness, buffers, &worker.launches[0], report_alive, result);
    /* A race may not strike twice, so what it gave the first time must pass too. */
    if (buffers->has_suspect)
        TRY(verify_outputs(harness, buffers, result));
    if (result->kind != RESULT_RIGHT)
        return SEGOPS_OK;
    return measure(&worker.timer, buffers, request, worker.launches, report_alive, reply, result);
}

static int run_in_buffers(const Request *request, Reply *reply, Result *result) {
    Buffers *buffers = worker.cases;
    int error = launches_prepare(&worker.harness, buffers, request, worker.launches);
    if (error == SEGOPS_ERR_MEMORY && buffers->next) {
        launches_release(&worker.harness, request, worker.launches);
        trim_cases(buffers->bytes);
        error = launches_prepare(&worker.harness, buffers, request, worker.launches);
    }
    reply->was_launched = !error;
    if (!error)
        error = run_launches(request, reply, result);
    launches_release(&worker.harness, request, worker.launches);
    buffers->used = true;
    buffers->has_suspect = result->may_be_rounding;
    buffers->suspect = request->configs[0];
    return error;
}

static void judge(const Request *request, WorkerReply *answer) {
    Reply *reply = &answer->reply;
    Buffers *buffers = worker.cases;
    bool was_used = buffers->used;
    Result result = {.kind = RESULT_RIGHT};
    int error = request->config_count ? run_in_buffers(request, reply, &result) : SEGOPS_OK;
    for (int i = 0; i < MAX_ARGS; i++)
        reply->checks[i] = buffers->args[i].check;
    reply->may_be_rounding = result.may_be_rounding;
    reply->did_damage = result.kind == RESULT_DAMAGED;
    reply->largest_error = result.error;
    /* The damage may be an earlier candidate's, so only fresh buffers convict this one. */
    answer->doubtful = reply->did_damage && was_used;
    /* What one launch has shown of a tolerance holds for no other. */
    if (!error && request->calibrate && !buffers_has_program(buffers))
        error = calibration_forget(&worker.harness, buffers);
    if (reply->did_damage)
        trim_cases(0);
    snprintf(reply->reason, sizeof reply->reason, "%s",
             error ? segops_last_error() : result.reason);
    if (error == SEGOPS_ERR_RESOURCES)
        reply->verdict = VERDICT_OUT_OF_RESOURCES;
    else if (error == SEGOPS_ERR_MEMORY)
        reply->verdict = VERDICT_MACHINE;
    else if (error == SEGOPS_ERR_COMPILE)
        reply->verdict = VERDICT_COMPILE_ERROR;
    else if (error == SEGOPS_ERR_CUDA)
        reply->verdict = VERDICT_FAULT;
    else if (error)
        answer->error = error;
    else if (result.kind != RESULT_RIGHT)
        reply->verdict = VERDICT_WRONG_RESULT;
}

/* A kernel's fault surfaces in some later call, whose name would only mislead. */
static void describe_fault(Reply *reply) {
    const char *cause = harness_wait(&worker.harness) ? strstr(segops_last_error(), ": ") : NULL;
    if (cause)
        snprintf(reply->reason, sizeof reply->reason, "%s%s", overread_suspicion(), cause + 2);
}

static void serve_request(const Request *request) {
    WorkerReply answer = {.error = set_up(request)};
    Reply *reply = &answer.reply;
    if (answer.error)
        snprintf(reply->reason, sizeof reply->reason, "%s", segops_last_error());
    else {
        report_alive();
        judge(request, &answer);
    }
    if (answer.error == SEGOPS_ERR_CUDA || reply->verdict == VERDICT_FAULT)
        describe_fault(reply);
    /* After any failure, samples may be left in the timer; a new process is the simple cure. */
    answer.poisoned = answer.error || reply->verdict == VERDICT_FAULT ||
                      reply->verdict == VERDICT_MACHINE || worker.timer.queued ||
                      worker.harness.loaded_calls > MOST_LOADED_CALLS;
    message_send(worker.socket, &answer, sizeof answer);
}

/* Needs no context, so the tuner can start compiling while one is made. */
static int identify_device(const WorkerStart *start, WorkerHello *hello, int *device) {
    TRY(driver_load());
    TRY(CU(DeviceGetCount, &hello->device_count));
    TRY(CU(DriverGetVersion, &hello->cuda_version));
    *device = start->wrap_device ? start->device % hello->device_count : start->device;
    if (*device >= hello->device_count)
        return FAIL(SEGOPS_ERR_ARGUMENT, "there is no device %d: this machine shows %d", *device,
                    hello->device_count);
    return gpu_query(*device, &hello->gpu);
}

static double peak_bytes_per_us(CUdevice device) {
    int kilohertz = 0, bits = 0;
    cu.DeviceGetAttribute(&kilohertz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, device);
    cu.DeviceGetAttribute(&bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, device);
    return 2 * (kilohertz / 1e3) * (bits / 8.0); /* on both edges of the clock */
}

static int open_device(int device, WorkerHello *hello) {
    CUdevice handle;
    CUcontext context;
    CUstream stream;
    Entered entered;
    size_t free_bytes, all_bytes;
    TRY(CU(DeviceGet, &handle, device));
    TRY(CU(DevicePrimaryCtxRetain, &context, handle));
    TRY(CU(CtxSetCurrent, context));
    TRY(context_enter(&entered));
    TRY(CU(StreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    TRY(CU(MemGetInfo, &free_bytes, &all_bytes));
    hello->peak_bytes_per_us = peak_bytes_per_us(handle);
    hello->memory_budget = worker.memory_budget = (int64_t)free_bytes / 2;
    return harness_open(entered.context, stream, &worker.harness);
}

static int read_spaces(MessageReader *reader, int count) {
    for (int i = 0; i < count; i++) {
        const char *name = message_take_text(reader), *text = message_take_text(reader);
        TRY(spaces_append(&worker.spaces, name, &(SpaceOptions){.text = *text ? text : NULL}));
    }
    return SEGOPS_OK;
}

static void greet(WorkerHello *hello, int error, const char *notice) {
    hello->error = error;
    snprintf(hello->message, sizeof hello->message, "%s", error ? segops_last_error() : notice);
    message_send(worker.socket, hello, sizeof *hello);
}

static void start_timer(const WorkerStart *start, WorkerHello *hello) {
    Buffer notice = {0};
    int error = harness_load(&worker.harness);
    if (!error)
        error = timer_open(&worker.harness, start->method, &worker.timer, &notice);
    worker.timer.own_processes += start->parent_devices >> worker.harness.context->device % 64 & 1;
    worker.timer.own_processes += start->call.waiting;
    memcpy(hello->driver, worker.timer.driver, sizeof hello->driver);
    hello->uses_events = worker.timer.method.use_events;
    greet(hello, error, buffer_text(&notice));
    buffer_free(&notice);
}

static int serve(Buffer *message) {
    MessageReader reader = {message->data};
    WorkerStart start;
    WorkerHello hello = {0};
    message_take(&reader, &start, sizeof start);
    int device = 0, error = read_spaces(&reader, start.space_count);
    if (!error)
        call_data_apply(&start.call, &worker.spaces, &worker.call_op);
    greet(&hello, error ? error : identify_device(&start, &hello, &device), "");
    error = hello.error ? SEGOPS_OK : open_device(device, &hello);
    if (error) /* this stands in for the second hello */
        greet(&hello, error, "");
    if (!hello.error) /* while the harness compiles */
        timer_preload(device, start.method);
    while (!hello.error && message_receive(worker.socket, message) == RECEIVED) {
        Order order;
        reader.at = message->data;
        message_take(&reader, &order, sizeof order);
        if (order == ORDER_BINARY) {
            uint64_t key;
            message_take(&reader, &key, sizeof key);
            TRY(harness_add_binary(&worker.harness, key, reader.at,
                                   message->length - (size_t)(reader.at - message->data)));
        } else if (order == ORDER_START_TIMER)
            start_timer(&start, &hello);
        else {
            Request request;
            message_take(&reader, &request, sizeof request);
            request.recording = message_take_text(&reader);
            serve_request(&request);
        }
    }
    return SEGOPS_OK;
}

int gpu_worker_serve(int socket) {
    worker.socket = socket;
    Buffer message = {0};
    int error = message_receive(socket, &message) == RECEIVED ? serve(&message) : SEGOPS_OK;
    buffer_free(&message);
    return error;
}
