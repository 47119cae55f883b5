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
    bool has_pools; /* some virtual GPUs have none */
} Context;

typedef struct {
    const Context *context;
    bool borrowed; /* the thread had none, and got device 0's primary context */
} Entered;

/* Makes sure that a context is current, until context_leave(). Takes no lock once it is known. */
int context_enter(Entered *entered);
void context_leave(const Entered *entered);

/* Stream-ordered memory from the device's private pool. */
int context_allocate(const Context *context, size_t bytes, CUstream stream, CUdeviceptr *memory);
int context_free(const Context *context, CUdeviceptr memory, CUstream stream);
/* Makes that pool ahead of its first use. */
int context_prepare_pool(const Context *context);

/* Between these two, set-up calls cannot invalidate a stream capture. */
CUstreamCaptureMode capture_relax(void);
void capture_restore(CUstreamCaptureMode mode);
/* Sets `capture` to 1 + the id of the stream's capture, and `graph` to its graph; else both to 0.
 */
int capture_of(CUstream stream, uint64_t *capture, CUgraph *graph);
/* Calls `release` when the graph is gone; or never, where the driver refuses. */
void graph_on_destroy(CUgraph graph, CUhostFn release, void *user);

#endif
