/* The tuner's side of a GPU worker. It replaces a worker that has faulted or hung. */
#ifndef TUNER_EVAL_DEVICE_H
#define TUNER_EVAL_DEVICE_H

#include "base/arena.h"
#include "tuner/eval/protocol.h"
#include "tuner/process/child.h"
#include "tuner/process/compiler_pool.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock; /* the GPU serves one request at a time */
    Buffer start;         /* the first message to each worker */
    WorkerHello hello;
    double timeout;
    CompilerPool *pool;
    Child child;
    bool timer_started, was_used;
    bool was_killed; /* the last worker ended by a signal that no kernel raises */
    Map sent;        /* the binaries that this worker has */
    Arena sent_memory;
    Buffer message;
    double busy_seconds;
} Device;

/* Starts the worker without waiting for it. Call device_close() even after a failure. */
int device_spawn(const WorkerStart *start, const char *const *spaces, double timeout,
                 Device *device);
/* Waits until `hello` has the GPU. */
int device_greet(Device *device);
/* Waits until `hello` has the timer too. */
int device_start_timer(Device *device, CompilerPool *pool);
void device_close(Device *device);

/* Sends whichever of the binaries the worker lacks, then the request. A fault, a crash or a hang
 * becomes the reply's verdict; one in the reference becomes its error. `expected_seconds` is added
 * to the deadline. Safe from any thread. */
void device_measure(Device *device, const Request *request, const Binary *const *binaries,
                    size_t binary_count, double expected_seconds, Reply *reply);

#endif
