/* What the tuner and a GPU worker say to each other. The worker keeps only what it can make again,
 * so a new one can take its place after any request.
 *
 *   tuner: WorkerStart, then each space's name and text   worker: WorkerHello
 *   tuner: ORDER_BINARY, its key and its bytes
 *   tuner: ORDER_START_TIMER, after the harness's parts   worker: WorkerHello, with the timer
 *   tuner: ORDER_MEASURE, a Request and its recording     worker: an empty message once the inputs
 *                                                         and the reference are ready, and before
 *                                                         each retry; then a WorkerReply */
#ifndef TUNER_EVAL_PROTOCOL_H
#define TUNER_EVAL_PROTOCOL_H

#include "tuner/eval/call_data.h"
#include "tuner/measure/timer.h"

typedef struct {
    int device, space_count;
    bool wrap_device;        /* take `device` modulo the number of devices */
    uint64_t parent_devices; /* those on which the tuner's own process has a context */
    Method method;
    CallData call; /* for the first space */
} WorkerStart;

typedef struct {
    int error;
    char message[ERROR_MESSAGE_BYTES]; /* the error; else why CUPTI is not used, or empty */
    Gpu gpu;
    int device_count, cuda_version;
    /* Only in the second hello. */
    char driver[DRIVER_NAME_BYTES];
    bool uses_events;
    double peak_bytes_per_us; /* of its memory, or 0 */
    int64_t memory_budget;    /* the bytes of inputs and outputs that it keeps ready */
} WorkerHello;

typedef enum { ORDER_BINARY, ORDER_START_TIMER, ORDER_MEASURE } Order;

typedef struct {
    int error;     /* the input, the reference or the machine failed; the reply's reason says how */
    bool poisoned; /* the worker must be replaced */
    bool doubtful; /* earlier requests may be to blame, and no longer can be: ask again */
    Reply reply;
} WorkerReply;

/* In the worker: serves requests until the socket is closed. */
int gpu_worker_serve(int socket);

#endif
