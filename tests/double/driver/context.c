#include "tests/double/driver/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { CONTEXT_STACK_DEPTH = 8 };

CUresult sticky_fault;
static bool initialised, forked;
static Context *primaries[MAX_DEVICES];
static _Thread_local struct {
    Context *contexts[CONTEXT_STACK_DEPTH];
    int depth;
} stack;

Context *current_context(void) { return stack.depth ? stack.contexts[stack.depth - 1] : NULL; }

CUresult driver_admit(Needs needs) {
    if (!initialised || forked)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (needs == NEEDS_INIT)
        return CUDA_SUCCESS;
    if (!current_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    return current_context()->destroyed ? CUDA_ERROR_CONTEXT_IS_DESTROYED : sticky_fault;
}

static void after_fork(void) { forked = true; }

static void inject(void) {
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    if (initialize)
        initialize();
}

CUresult cuInit(unsigned flags) {
    static pthread_once_t injected = PTHREAD_ONCE_INIT;
    pthread_once(&injected, inject);
    LOCK();
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (!device_count())
        return CUDA_ERROR_NO_DEVICE;
    if (!initialised)
        pthread_atfork(NULL, NULL, after_fork);
    initialised = true;
    return driver_admit(NEEDS_INIT);
}

static CUresult make_context(CUdevice device, Context **context) {
    static unsigned long long made;
    if (device < 0 || device >= device_count())
        return CUDA_ERROR_INVALID_DEVICE;
    *context = allocate_handle(sizeof **context);
    **context = (Context){.id = ++made, .device = device};
    return CUDA_SUCCESS;
}

static CUresult push(Context *context) {
    if (!context || context->destroyed || stack.depth == CONTEXT_STACK_DEPTH)
        return CUDA_ERROR_INVALID_CONTEXT;
    stack.contexts[stack.depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ENTER(NEEDS_INIT);
    if (device < 0 || device >= device_count())
        return CUDA_ERROR_INVALID_DEVICE;
    if (!primaries[device])
        TRY(make_context(device, &primaries[device]));
    *context = primaries[device];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    ENTER(NEEDS_INIT);
    if (device < 0 || device >= device_count())
        return CUDA_ERROR_INVALID_DEVICE;
    *flags = 0;
    *active = primaries[device] != NULL;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    ENTER(NEEDS_INIT);
    bool retained = device >= 0 && device < device_count() && primaries[device];
    return retained ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxCreate(CUcontext *context, unsigned flags, CUdevice device) {
    (void)flags;
    ENTER(NEEDS_INIT);
    TRY(make_context(device, context));
    return push(*context);
}

CUresult cuCtxDestroy(CUcontext context) {
    ENTER(NEEDS_INIT);
    if (!context || context->destroyed || context == primaries[context->device])
        return CUDA_ERROR_INVALID_CONTEXT;
    queue_wait();
    context->destroyed = true;
    stack.depth -= context == current_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    ENTER(NEEDS_INIT);
    return push(context);
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    ENTER(NEEDS_INIT);
    if (!stack.depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context)
        *context = current_context();
    stack.depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    ENTER(NEEDS_INIT);
    stack.depth -= stack.depth > 0;
    return context ? push(context) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    ENTER(NEEDS_INIT);
    *context = current_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
    ENTER(NEEDS_INIT);
    context = context ? context : current_context();
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    *id = context->id;
    return context->destroyed ? CUDA_ERROR_CONTEXT_IS_DESTROYED : CUDA_SUCCESS;
}

static int64_t setup_ms(void) {
    LOCK();
    return settings.setup_ms;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    if (setup_ms())
        usleep((useconds_t)(1000 * setup_ms()));
    ENTER(NEEDS_CONTEXT);
    *device = current_context()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    ENTER(NEEDS_CONTEXT);
    TRY(capture_forbids(true));
    return queue_wait();
}
