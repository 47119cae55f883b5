#include "tuner/eval/device.h"

#include "tuner/cli/commands.h"
#include "tuner/measure/harness.h"
#include "tuner/process/system.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

/* Starting CUDA, making inputs and running a plain reference may take far longer than a launch. */
enum { SET_UP_SECONDS = 120 };

static int spawn_worker(Device *device) {
    device->timer_started = device->was_used = false;
    map_free(&device->sent, NULL);
    arena_free(&device->sent_memory);
    TRY(map_init(&device->sent, 1 << 12));
    TRY(child_start(GPU_WORKER_WORD, &device->child));
    message_send(device->child.socket, device->start.data, device->start.length);
    return SEGOPS_OK;
}

int device_spawn(const WorkerStart *start, const char *const *spaces, double timeout,
                 Device *device) {
    *device = (Device){.timeout = timeout};
    pthread_mutex_init(&device->lock, NULL);
    buffer_append(&device->start, start, sizeof *start);
    for (int i = 0; i < start->space_count; i++)
        message_put_text(&device->start, spaces[i]);
    TRY(buffer_check(&device->start));
    return spawn_worker(device);
}

/* On failure, stops the worker and sets the error's message. */
static Received receive(Device *device, double seconds) {
    Received result = child_receive(&device->child, seconds, &device->message);
    if (result == RECEIVED)
        return result;
    int signal_number = child_stop(&device->child);
    device->was_killed =
        result == RECEIVE_CLOSED && (signal_number == SIGKILL || signal_number == SIGTERM);
    if (result == RECEIVE_TIMED_OUT)
        error_set("still running after %.3g s", seconds);
    else
        error_set("the worker crashed (%s)", signal_number ? strsignal(signal_number) : "exit");
    return result;
}

static int receive_hello(Device *device, WorkerHello *hello) {
    if (receive(device, SET_UP_SECONDS + device->timeout) != RECEIVED)
        return FAIL(SEGOPS_ERR_NO_GPU, "cannot start on the GPU: %s", segops_last_error());
    memcpy(hello, device->message.data, sizeof *hello);
    if (hello->error)
        child_stop(&device->child);
    return hello->error ? FAIL(hello->error, "%s", hello->message) : SEGOPS_OK;
}

int device_greet(Device *device) { return receive_hello(device, &device->hello); }

static void send_order(Device *device, Order order, const void *first, size_t first_bytes,
                       const void *second, size_t second_bytes) {
    buffer_clear(&device->message);
    buffer_append(&device->message, &order, sizeof order);
    buffer_append(&device->message, first, first_bytes);
    buffer_append(&device->message, second, second_bytes);
    must(device->message.failed ? NULL : device);
    message_send(device->child.socket, device->message.data, device->message.length);
}

static void send_binary(Device *device, const Binary *binary) {
    uint64_t key = binary->node.key;
    if (map_find(&device->sent, key))
        return;
    map_insert(&device->sent, must(arena_alloc(&device->sent_memory, 1, sizeof(MapNode))), key);
    send_order(device, ORDER_BINARY, &key, sizeof key, binary->bytes.data, binary->bytes.length);
}

static int start_timer(Device *device, WorkerHello *hello) {
    CompileRequest request;
    uint64_t key;
    harness_request(device->hello.gpu.cc, &request, &key);
    const Binary *harness = compiler_pool_submit(device->pool, &request, key);
    TRY(compiler_pool_wait(device->pool, harness));
    send_binary(device, harness);
    send_order(device, ORDER_START_TIMER, NULL, 0, NULL, 0);
    TRY(receive_hello(device, hello));
    device->timer_started = true;
    return SEGOPS_OK;
}

int device_start_timer(Device *device, CompilerPool *pool) {
    device->pool = pool;
    TRY(start_timer(device, &device->hello));
    /* Later workers must use the same timer, since times of two timers cannot be compared. */
    ((WorkerStart *)device->start.data)->method.use_events = device->hello.uses_events;
    return SEGOPS_OK;
}

static int replace_worker(Device *device) {
    WorkerHello hello;
    child_stop(&device->child);
    TRY(spawn_worker(device));
    TRY(receive_hello(device, &hello));
    TRY(start_timer(device, &hello));
    if (hello.uses_events == device->hello.uses_events)
        return SEGOPS_OK;
    child_stop(&device->child);
    return FAIL(SEGOPS_ERR_NO_GPU, "CUPTI stopped working during the run: %s", hello.message);
}

static void exchange(Device *device, const Request *request, double expected_seconds,
                     Reply *reply) {
    bool was_used = device->was_used, is_set_up = false;
    device->was_used = true;
    send_order(device, ORDER_MEASURE, request, sizeof *request, NULL, 0);
    Received result = receive(device, SET_UP_SECONDS + device->timeout);
    for (; result == RECEIVED && device->message.length == 0; is_set_up = true)
        result = receive(device, device->timeout + expected_seconds);
    if (result == RECEIVED) {
        memcpy(reply, device->message.data, sizeof *reply);
        error_set("%s", reply->message);
    } else if (is_set_up)
        reply->verdict = result == RECEIVE_TIMED_OUT ? VERDICT_TIMEOUT
                         : device->was_killed        ? VERDICT_MACHINE
                                                     : VERDICT_FAULT;
    else
        reply->error = SEGOPS_ERR_CUDA;
    if (reply->poisoned)
        child_stop(&device->child);
    /* A worker may be killed from outside, or be left damaged by an earlier candidate. */
    reply->doubtful |= was_used && (result == RECEIVE_CLOSED || reply->error == SEGOPS_ERR_CUDA) &&
                       result != RECEIVE_TIMED_OUT;
}

static void ask(Device *device, const Request *request, const Binary *const *binaries,
                size_t binary_count, double expected_seconds, Reply *reply) {
    *reply = (Reply){0};
    if ((!device->child.pid || !device->timer_started) && replace_worker(device)) {
        reply->error = SEGOPS_ERR_NO_GPU;
        return;
    }
    for (size_t i = 0; i < binary_count; i++)
        send_binary(device, binaries[i]);
    exchange(device, request, expected_seconds, reply);
}

void device_measure(Device *device, const Request *request, const Binary *const *binaries,
                    size_t binary_count, double expected_seconds, Reply *reply) {
    pthread_mutex_lock(&device->lock);
    double start = now_seconds();
    ask(device, request, binaries, binary_count, expected_seconds, reply);
    if (reply->doubtful)
        ask(device, request, binaries, binary_count, expected_seconds, reply);
    device->busy_seconds += now_seconds() - start;
    pthread_mutex_unlock(&device->lock);
    snprintf(reply->message, sizeof reply->message, "%s", segops_last_error());
}

void device_close(Device *device) {
    child_stop(&device->child);
    map_free(&device->sent, NULL);
    arena_free(&device->sent_memory);
    buffer_free(&device->start);
    buffer_free(&device->message);
    pthread_mutex_destroy(&device->lock);
}
