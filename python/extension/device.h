/* Making a device current, which segops.h leaves to its caller. Call these with the GIL held. */
#ifndef PYTHON_DEVICE_H
#define PYTHON_DEVICE_H

#include "python/extension/module.h"

enum { MAX_DEVICES = 128 };

typedef struct {
    bool switched;
    void *previous;
} DeviceGuard;

/* Keeps the thread's context if it is on this device, else switches to the primary one. */
int device_enter(int device, DeviceGuard *guard);
void device_leave(const DeviceGuard *guard);

#endif
