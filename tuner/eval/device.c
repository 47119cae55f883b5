#include "tuner/eval/device.h"

#include "tuner/process/system.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

/* Starting CUDA, making inputs and running a plain reference may take far longer than a launch. */
enum { SET_UP_SECONDS = 120, ENERGY_SECONDS = 10, SLOWER_THAN_EXPECTED = 8 };

/* Why a worker gave no answer. */
typedef struct {
    Verdict verdict; /* VERDICT_OK where it did */
    char reason[64];
} Silence;

static int send_message(Device *device) {
    TRY(buffer_check(&device->message));
    message_send(device->child.socket, device->message.data, device->message.length);
    return SEGOPS_OK;
}

static int send_order(Device *device, Order order, const void *first, size_t first_bytes,
                      const void *second, size_t second_bytes) {
    buffer_clear(&device->message);
    buffer_append(&device->message, &order, sizeof order);
    buffer_append(&device->message, first, first_bytes);
    buffer_append(&device->message, second, second_bytes);
    return send_message(device);
}

static int send_binary(Device *device, const Binary *binary) {
    uint64_t key = binary->node.key;
    if (map_find(&device->sent, key))
        return SEGOPS_OK;
    MapNode *node = arena_alloc(&device->sent_memory, 1, sizeof *node);
    if (!node)
        return FAIL_MEMORY();
    TRY(send_order(device, ORDER_BINARY, &key, sizeof key, binary->bytes.data,
                   binary->bytes.length));
    map_insert(&device->sent, node, key);
    return SEGOPS_OK;
}

void device_close(Device *device) {
    child_stop(&device->child);
    map_free(&device->sent, NULL);
    arena_free(&device->sent_memory);
    buffer_free(&device->message);
    device->timer_started = device->was_used = false;
}

int device_spawn(Device *device) {
    device_close(device);
    TRY(map_init(&device->sent, 1 << 12));
    TRY(printed_open(&device->printed));
    TRY(child_start(device->workers, GPU_WORKER_WORD, device->printed.fd, &device->child));
    device->start.space_count = device->spaces->count;
    device->start.parent_devices = driver_devices_in_use();
    buffer_append(&device->message, &device->start, sizeof device->start);
    for (int i = 0; i < device->spaces->count; i++) {
        const NamedSpace *space = &device->spaces->all[i];
        message_put_text(&device->message, space->name);
        message_put_text(&device->message, space->text ? space->text : "");
    }
    return send_message(device);
}

/* Stops a worker that gives no answer. */
static int receive(Device *device, double seconds, Silence *silence) {
    Received result = child_receive(&device->child, seconds, &device->message);
    *silence = (Silence){.verdict = VERDICT_OK};
    if (result == RECEIVED)
        return SEGOPS_OK;
    int signal_number = child_stop(&device->child);
    TRY(child_excuse(&device->child, result));
    bool from_outside = signal_number == SIGKILL || signal_number == SIGTERM;
    silence->verdict = result == RECEIVE_TIMED_OUT ? VERDICT_TIMEOUT
                       : from_outside              ? VERDICT_MACHINE
                                                   : VERDICT_FAULT;
    if (result == RECEIVE_TIMED_OUT)
        snprintf(silence->reason, sizeof silence->reason, "still running after %.3g s", seconds);
    else
        snprintf(silence->reason, sizeof silence->reason, "the worker crashed (%s)",
                 signal_number ? strsignal(signal_number) : "exit");
    return SEGOPS_OK;
}

static int receive_hello(Device *device, WorkerHello *hello) {
    Silence silence;
    TRY(receive(device, SET_UP_SECONDS + device->timeout, &silence));
    if (silence.verdict != VERDICT_OK || device->message.length != sizeof *hello) {
        child_stop(&device->child);
        return FAIL(SEGOPS_ERR_NO_GPU,
                    "cannot start on the GPU: %s; it is %s, and must be segtune " SEGOPS_VERSION,
                    silence.verdict ? silence.reason : "the worker's answer is foreign",
                    device->workers->program);
    }
    memcpy(hello, device->message.data, sizeof *hello);
    if (hello->error)
        child_stop(&device->child);
    return hello->error ? FAIL(hello->error, "%s", hello->message) : SEGOPS_OK;
}

int device_greet(Device *device) { return receive_hello(device, &device->hello); }

static int send_harness(Device *device) {
    const Binary *parts[HARNESS_PARTS];
    for (int i = 0; i < HARNESS_PARTS; i++) {
        CompileRequest request;
        uint64_t key;
        harness_request(i, device->hello.gpu.cc, &request, &key);
        TRY(compiler_pool_submit(device->pool, &request, key, &parts[i]));
    }
    for (int i = 0; i < HARNESS_PARTS; i++) {
        TRY(compiler_pool_wait(device->pool, parts[i]));
        TRY(send_binary(device, parts[i]));
    }
    return SEGOPS_OK;
}

static int start_timer(Device *device, WorkerHello *hello) {
    TRY(send_harness(device));
    TRY(send_order(device, ORDER_START_TIMER, NULL, 0, NULL, 0));
    TRY(receive_hello(device, hello));
    device->timer_started = true;
    return SEGOPS_OK;
}

int device_start_timer(Device *device) {
    TRY(start_timer(device, &device->hello));
    /* Later workers must use the same timer, since times of two timers cannot be compared. */
    device->start.method.use_events = device->hello.uses_events;
    return SEGOPS_OK;
}

static int replace_worker(Device *device) {
    WorkerHello hello;
    TRY(device_spawn(device));
    TRY(receive_hello(device, &hello));
    TRY(start_timer(device, &hello));
    if (hello.uses_events == device->hello.uses_events)
        return SEGOPS_OK;
    child_stop(&device->child);
    return FAIL(SEGOPS_ERR_NO_GPU, "CUPTI stopped working during the run: %s", hello.message);
}

static double seconds_allowed(const Device *device, const Request *request) {
    double each = SLOWER_THAN_EXPECTED * 1e-6 * request->expected_us * request->samples +
                  (device->start.method.energy ? ENERGY_SECONDS : 0);
    return device->timeout + each * request->config_count;
}

static int exchange(Device *device, const Request *request, WorkerReply *answer) {
    bool was_used = device->was_used, is_set_up = false;
    Silence silence;
    device->was_used = true;
    const char *recording = request->recording ? request->recording : "";
    TRY(send_order(device, ORDER_MEASURE, request, sizeof *request, recording,
                   strlen(recording) + 1));
    TRY(receive(device, SET_UP_SECONDS + device->timeout, &silence));
    for (; silence.verdict == VERDICT_OK && device->message.length == 0; is_set_up = true)
        TRY(receive(device, seconds_allowed(device, request), &silence));
    if (silence.verdict == VERDICT_OK)
        memcpy(answer, device->message.data, sizeof *answer);
    else {
        *answer = (WorkerReply){.error = is_set_up ? SEGOPS_OK : SEGOPS_ERR_CUDA,
                                .reply.verdict = is_set_up ? silence.verdict : VERDICT_OK};
        memcpy(answer->reply.reason, silence.reason, sizeof silence.reason);
    }
    if (answer->poisoned)
        child_stop(&device->child);
    /* A worker may be killed from outside, or be left damaged by an earlier candidate. */
    answer->doubtful |= was_used && silence.verdict != VERDICT_TIMEOUT &&
                        (silence.verdict != VERDICT_OK || answer->error == SEGOPS_ERR_CUDA);
    return SEGOPS_OK;
}

static int ask(Device *device, const Request *request, const BinaryList *binaries,
               WorkerReply *answer) {
    if ((!device->child.pid || !device->timer_started) && replace_worker(device)) {
        TRY(workers_check(device->workers));
        return SEGOPS_ERR_NO_GPU;
    }
    for (size_t i = 0; i < binaries->count; i++)
        TRY(send_binary(device, binaries->items[i]));
    return exchange(device, request, answer);
}

int device_measure(Device *device, const Request *request, const BinaryList *binaries,
                   Reply *reply) {
    WorkerReply answer;
    pthread_mutex_lock(&device->lock);
    double start = now_seconds();
    int error = ask(device, request, binaries, &answer);
    if (!error && answer.doubtful)
        error = ask(device, request, binaries, &answer);
    printed_collect(&device->printed);
    device->busy_seconds += now_seconds() - start;
    pthread_mutex_unlock(&device->lock);
    TRY(error);
    *reply = answer.reply;
    return answer.error ? FAIL(answer.error, "%s", reply->reason) : SEGOPS_OK;
}
