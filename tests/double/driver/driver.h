/* The driver's objects. Work is queued, and runs in the order of issue when someone waits. */
#ifndef TESTS_DOUBLE_DRIVER_DRIVER_H
#define TESTS_DOUBLE_DRIVER_DRIVER_H

#include "runtime/compile/cubin.h"
#include "tests/double/emulator/emulator.h"
#include "tests/double/state.h"

#pragma GCC visibility push(default)
#include <cuda.h>
#undef cuCtxCreate /* CUDA 13 means a later form by this name */
#define cuCtxCreate cuCtxCreate_v2
CUresult cuCtxCreate(CUcontext *context, unsigned flags, CUdevice device);
#undef cuStreamGetCaptureInfo /* and by this one */
#define cuStreamGetCaptureInfo cuStreamGetCaptureInfo_v2
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                CUgraph *graph, const CUgraphNode **nodes, size_t *count);
#include <cupti.h>
#pragma GCC visibility pop

enum { MAX_DEVICES = 8, DEFAULT_SHARED_BYTES = 48 * 1024, JUNK_BYTE = 0xcd };

typedef struct CUctx_st {
    unsigned long long id;
    int device;
    bool destroyed;
} Context;

typedef struct Work Work;

typedef struct CUuserObject_st {
    void *user;
    CUhostFn destroy;
    struct CUuserObject_st *next;
} UserObject;

typedef struct CUgraph_st {
    Work *first, *last;
    unsigned id;
    UserObject *objects;
    int holders;
} Graph;

typedef struct CUstream_st {
    Context *context;
    unsigned id;
    bool blocking, destroyed;
    /* While it captures: */
    Graph *graph;
    CUstreamCaptureMode mode;
    const void *capturing_thread;
    bool invalidated;
    struct CUstream_st *next_capturing;
} Stream;

typedef struct CUevent_st {
    bool timed, recorded, pending;
    uint64_t at_ns;
    unsigned last_record; /* the correlation of that work */
    unsigned capture;     /* the graph that it was last recorded in, or 0 */
} Event;

typedef struct CUlib_st Library;
typedef enum { HANDLE_KERNEL = 0x4b524e4c, HANDLE_FUNCTION = 0x46554e43 } HandleKind;

typedef struct CUkern_st {
    HandleKind kind;
    Library *library;
    KernelInfo info;
    struct CUfunc_st *functions; /* one for each context that asked */
    struct CUkern_st *next;
} Kernel;

typedef struct CUfunc_st {
    HandleKind kind;
    Kernel *kernel;
    Context *context;
    int max_dynamic_shared;
    bool large_clusters;
    struct CUfunc_st *next;
} Function;

typedef enum { WORK_KERNEL, WORK_MEMSET, WORK_COPY, WORK_EVENT, WORK_WAIT, WORK_JUNK } WorkKind;

struct Work {
    WorkKind kind;
    Work *next;
    Context *context;
    unsigned stream_id, correlation, graph_id, graph_launch;
    /* A kernel. */
    const Kernel *kernel;
    EmuIndex grid, block, cluster;
    unsigned shared_bytes;
    /* A memset or copy. */
    void *to;
    const void *from; /* NULL: from the payload */
    size_t bytes;
    int value, copy_kind;
    Event *event;
    unsigned awaited; /* the correlation of an event's record */
    /* A kernel's parameters, each at a multiple of PARAM_ALIGNMENT, or the bytes to copy. */
    size_t payload_bytes;
    char *payload;
};

enum { PARAM_ALIGNMENT = 64 };
static inline size_t param_stride(int bytes) {
    return ((size_t)bytes + PARAM_ALIGNMENT - 1) / PARAM_ALIGNMENT * PARAM_ALIGNMENT;
}

/* context.c */
typedef enum { NEEDS_INIT, NEEDS_CONTEXT } Needs;
CUresult driver_admit(Needs needs);
/* Starts a driver call: takes the lock, and returns if the call cannot be made. */
#define ENTER(needs)                                                                               \
    LOCK();                                                                                        \
    TRY(driver_admit(needs))
Context *current_context(void);
extern CUresult sticky_fault;

/* device.c */
int device_count(void);
int device_attribute(int device, CUdevice_attribute attribute); /* -1 if unknown */
void device_uuid(int device, CUuuid *uuid);

/* memory.c */
CUresult memory_allocate(int device, size_t bytes, void **memory);
void memory_add_symbol(void *address, size_t bytes);

/* pool.c: whether `memory` is a pool's, and if so, that it has been freed. */
bool pool_free(void *memory, const Stream *stream);
/* All queued work has run, so any stream may have what was freed. */
void pools_settle(void);

/* stream.c */
/* The stream behind a handle, NULL for a default stream. Refuses one that cannot take work now. */
CUresult stream_resolve(CUstream handle, Stream **stream);
/* For a call that a capture forbids: fails, and invalidates the captures that forbid it. */
CUresult capture_forbids(bool even_if_relaxed);
/* Copies the work into the queue or the stream's graph. The payload is taken over. */
CUresult stream_submit(CUstream handle, Work work);
extern _Thread_local unsigned graph_launch; /* the correlation of this thread's latest */

/* queue.c */
void queue_add(Work work);
/* Runs all queued work, and returns the sticky fault, if there is one. */
CUresult queue_drain(void);
/* The same, counted as a wait. */
CUresult queue_wait(void);
/* Lets the device idle. */
void clock_idle(uint64_t nanoseconds);
/* The energy used by the last multiple of the counter's step. */
uint64_t clock_millijoules(void);

/* library.c */
/* The function that a CUfunction or CUkernel stands for in the current context. */
CUresult function_resolve(CUfunction handle, Function **function);
const char *function_symbol(CUfunction handle);
int kernel_thread_limit(const Kernel *kernel);
/* Builds the kernel's library for the host, once. *entry stays NULL if it has no source. */
CUresult kernel_emulation(const Kernel *kernel, EmuMachine **machine, const EmuKernel **entry);

/* tools/cupti.c */
/* These tell the subscriber, if it has asked. Call the first without the lock, before a driver call
 * with no result and after it with one. */
void callback_call(unsigned id, const void *params, CUfunction function, CUresult *result);
void callback_module(const void *cubin, size_t bytes);
#define WITH_CALLBACKS(name, params, function, call)                                               \
    callback_call(CUPTI_DRIVER_TRACE_CBID_##name, params, function, NULL);                         \
    CUresult result_ = (call);                                                                     \
    callback_call(CUPTI_DRIVER_TRACE_CBID_##name, params, function, &result_);                     \
    return result_
void activity_record(const Work *work, uint64_t start_ns, uint64_t end_ns);

#endif
