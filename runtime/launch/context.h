/* The caller's CUDA context, and what the process keeps for each device. */
#ifndef RUNTIME_LAUNCH_CONTEXT_H
#define RUNTIME_LAUNCH_CONTEXT_H

#include "base/map.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/gpu.h"

#include <stdbool.h>

typedef struct {
    MapNode node;
    unsigned long long id; /* never reused, unlike a context's address */
    const Gpu *gpu;
    int device;
} Context;

typedef struct {
    const Context *context;
    bool borrowed; /* the thread had none, and got device 0's primary context */
} Entered;

/* Makes sure that a context is current, until context_leave(). Takes no lock once it is known. */
int context_enter(Entered *entered);
void context_leave(const Entered *entered);

/* Stream-ordered memory from the device's private pool. Free it with cu.MemFreeAsync(). */
int context_allocate(const Context *context, size_t bytes, CUstream stream, CUdeviceptr *memory);
/* Makes that pool ahead of its first use. */
int context_prepare_pool(const Context *context);

/* Between these two, set-up calls cannot invalidate a stream capture. */
CUstreamCaptureMode capture_relax(void);
void capture_restore(CUstreamCaptureMode mode);

#endif
