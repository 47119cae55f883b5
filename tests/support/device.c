#include "tests/support/device.h"

#include "tests/support/driver_extras.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 256, GUARD_BYTE = 0xa5, JUNK_BYTE = 0x7b };

typedef struct {
    CUdeviceptr base, start;
    size_t bytes;
} Allocation;

DriverExtras cu_extra;
static Buffer allocations;

static void *driver_symbol(const char *name) {
    const char *chosen = getenv("SEGOPS_DRIVER");
    void *library = dlopen(chosen && *chosen ? chosen : "libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    return library ? dlsym(library, name) : NULL;
}

bool device_is_emulated(void) { return driver_symbol("double_control") != NULL; }

static void fetch_extras(void) {
    PFN_cuGetProcAddress_v12000 get_address = driver_symbol("cuGetProcAddress_v2");
#define FETCH(name, version)                                                                       \
    get_address("cu" #name, (void **)&cu_extra.name, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM,   \
                NULL);
    DRIVER_EXTRAS(FETCH)
#undef FETCH
}

void require_driver(void) {
    if (driver_load() && !device_is_emulated())
        skip_without("a GPU");
}

void require_device(void) {
    static CUcontext primary;
    require_driver();
    assert_ok(driver_load());
    if (!primary) {
        fetch_extras();
        assert_ok(CU(DevicePrimaryCtxRetain, &primary, 0));
    }
    assert_ok(CU(CtxSetCurrent, primary));
}

void require_real_gpu(void) {
    require_device();
    if (device_is_emulated())
        skip_without("a GPU, not the test double");
}

/* Each of these waits, so that streams that do not follow the default one see the result. */
void device_fill(void *device, int byte, size_t bytes) {
    assert_ok(CU(MemsetD8Async, (CUdeviceptr)device, byte, bytes, NULL));
    assert_ok(CU(StreamSynchronize, NULL));
}

void device_write(void *device, const void *host, size_t bytes) {
    if (bytes)
        assert_ok(CU(MemcpyHtoDAsync, (CUdeviceptr)device, host, bytes, NULL));
    assert_ok(CU(StreamSynchronize, NULL));
}

void device_read(void *host, const void *device, size_t bytes) {
    assert_cuda(cu.CtxSynchronize());
    if (bytes)
        assert_ok(CU(MemcpyDtoHAsync, host, (CUdeviceptr)device, bytes, NULL));
    assert_ok(CU(StreamSynchronize, NULL));
}

void *device_alloc(size_t bytes, size_t offset) {
    Allocation made = {.bytes = bytes};
    size_t total = GUARD_BYTES + offset + bytes + GUARD_BYTES;
    assert_ok(CU(MemAlloc, &made.base, total));
    made.start = made.base + GUARD_BYTES + offset;
    assert_ok(CU(MemsetD8Async, made.start - GUARD_BYTES, GUARD_BYTE, GUARD_BYTES, NULL));
    assert_ok(CU(MemsetD8Async, made.start + bytes, GUARD_BYTE, GUARD_BYTES, NULL));
    device_fill((void *)made.start, JUNK_BYTE, bytes);
    buffer_append(&allocations, &made, sizeof made);
    assert_ok(buffer_check(&allocations));
    return (void *)made.start;
}

void *device_upload(const void *host, size_t bytes, size_t offset) {
    void *device = device_alloc(bytes, offset);
    device_write(device, host, bytes);
    return device;
}

/* The first changed byte of a guard, or -1. */
static int find_damage(CUdeviceptr guard) {
    unsigned char bytes[GUARD_BYTES];
    device_read(bytes, (void *)guard, sizeof bytes);
    for (int i = 0; i < GUARD_BYTES; i++)
        if (bytes[i] != GUARD_BYTE)
            return i;
    return -1;
}

void device_free_all(void) {
    while (allocations.length) {
        Allocation last;
        allocations.length -= sizeof last;
        memcpy(&last, allocations.data + allocations.length, sizeof last);
        int before = find_damage(last.start - GUARD_BYTES);
        int after = find_damage(last.start + last.bytes);
        assert_ok(CU(MemFree, last.base));
        if (before >= 0)
            fail_msg("a write %d bytes before an array of %zu", GUARD_BYTES - before, last.bytes);
        if (after >= 0)
            fail_msg("a write %d bytes after an array of %zu", after, last.bytes);
    }
}

int *device_counting(int n) {
    int *host = malloc(n * sizeof *host);
    assert_non_null(host);
    for (int i = 0; i < n; i++)
        host[i] = i;
    int *device = device_upload(host, n * sizeof *host, 0);
    free(host);
    return device;
}

int device_int(const int *device) {
    int value;
    device_read(&value, device, sizeof value);
    return value;
}

CUstream new_stream(void) {
    CUstream stream;
    assert_ok(CU(StreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

TestGraph graph_begin(void) {
    TestGraph graph = {.stream = new_stream()};
    assert_cuda(cu_extra.StreamBeginCapture(graph.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    return graph;
}

void graph_end(TestGraph *graph) {
    assert_cuda(cu_extra.StreamEndCapture(graph->stream, &graph->captured));
    assert_cuda(cu_extra.GraphInstantiateWithFlags(&graph->executable, graph->captured, 0));
}

void graph_replay(const TestGraph *graph) {
    assert_cuda(cu_extra.GraphLaunch(graph->executable, graph->stream));
}

void graph_free(const TestGraph *graph) {
    assert_cuda(cu_extra.GraphExecDestroy(graph->executable));
    assert_cuda(cu_extra.GraphDestroy(graph->captured));
    assert_cuda(cu.StreamDestroy(graph->stream));
}
