/* What segops.h leaves to its caller: making a device current, and keeping a status word.
 * Call these with the GIL held. */
#ifndef PYTHON_DEVICE_H
#define PYTHON_DEVICE_H

#include "python/extension/module.h"

typedef struct {
    bool switched;
    void *previous;
} DeviceGuard;

/* Keeps the thread's context if it is on this device, else switches to the primary one. */
int device_enter(int device, DeviceGuard *guard);
void device_leave(const DeviceGuard *guard);

/* The rest need their device entered. */

/* The word that segops.check() reads. It is never freed, so a graph may hold its address. */
int device_shared_status(int device, int32_t **status);
/* Refuses a stream that is being captured, which could not be waited for. */
int status_clear(int32_t *status, void *stream);
/* Waits for the stream, and raises DataError for any flag. */
int status_raise(const int32_t *status, void *stream);

#endif
