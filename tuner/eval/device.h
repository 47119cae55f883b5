/* The tuner's side of a GPU worker. It replaces a worker that has faulted or hung. */
#ifndef TUNER_EVAL_DEVICE_H
#define TUNER_EVAL_DEVICE_H

#include "tuner/eval/protocol.h"
#include "tuner/process/compiler_pool.h"
#include "tuner/process/printed.h"
#include "tuner/store/origins.h"

#include <pthread.h>

/* Set the first five fields, then call device_spawn(). */
typedef struct {
    const Workers *workers;
    const SpaceList *spaces;
    WorkerStart start;
    double timeout;
    pthread_mutex_t lock; /* the GPU serves one request at a time */

    CompilerPool *pool; /* must be set before the timer starts */
    WorkerHello hello;
    double busy_seconds;
    Child child;
    Printed printed; /* by all its workers; whoever opened the device closes it */
    bool timer_started, was_used;
    Map sent; /* the binaries that this worker has */
    Arena sent_memory;
    Buffer message;
} Device;

/* Starts a worker, in place of any earlier one, without waiting for it. */
int device_spawn(Device *device);
/* Waits until `hello` has the GPU. */
int device_greet(Device *device);
/* Waits until `hello` has the timer too. */
int device_start_timer(Device *device);
void device_close(Device *device);

/* Sends whichever of the binaries the worker lacks, then the request. A fault, a crash or a hang
 * becomes the reply's verdict; one in the reference is an error. Safe from any thread. */
int device_measure(Device *device, const Request *request, const BinaryList *binaries,
                   Reply *reply);

#endif
