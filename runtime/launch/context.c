#include "runtime/launch/context.h"

#include "base/hash.h"
#include "runtime/launch/blocks.h"

#include <pthread.h>
#include <stdlib.h>

enum { MAX_DEVICES = 128 };

typedef struct {
    Gpu gpu;
    _Atomic(CUmemoryPool) pool;
} Device;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Device devices[MAX_DEVICES];
static _Atomic(MapNode *) context_heads[64];
static Map contexts = MAP_OVER(context_heads);
static _Atomic(CUcontext) first_primary;

CUstreamCaptureMode capture_relax(void) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cu.ThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void capture_restore(CUstreamCaptureMode mode) { cu.ThreadExchangeStreamCaptureMode(&mode); }

int capture_of(CUstream stream, uint64_t *capture, CUgraph *graph) {
    CUstreamCaptureStatus status;
    cuuint64_t id = 0;
    TRY(CU(StreamGetCaptureInfo, stream, &status, &id, graph, NULL, NULL));
    if (status == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        return driver_fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "cuStreamGetCaptureInfo");
    *capture = status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? 1 + id : 0;
    *graph = *capture ? *graph : NULL;
    return SEGOPS_OK;
}

void graph_on_destroy(CUgraph graph, CUhostFn release, void *user) {
    CUuserObject object;
    if (!cu.UserObjectCreate(&object, user, release, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC))
        cu.GraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
}

static int borrow_primary(void) {
    CUcontext primary = atomic_load(&first_primary);
    if (!primary) {
        CUdevice device;
        TRY(CU(DeviceGet, &device, 0));
        TRY(CU(DevicePrimaryCtxRetain, &primary, device));
        atomic_store(&first_primary, primary);
    }
    return CU(CtxSetCurrent, primary);
}

static int add_context(unsigned long long id, uint64_t key, const Context **found) {
    *found = map_find(&contexts, key);
    if (*found)
        return SEGOPS_OK;
    CUdevice device;
    TRY(CU(CtxGetDevice, &device));
    if (device < 0 || device >= MAX_DEVICES)
        return FAIL(SEGOPS_ERR_NO_GPU, "device %d is past the limit of %d", device, MAX_DEVICES);
    if (!devices[device].gpu.cc)
        TRY(gpu_query(device, &devices[device].gpu));
    int has_pools = 0;
    TRY(CU(DeviceGetAttribute, &has_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, device));
    Context *context = malloc(sizeof *context);
    if (!context)
        return FAIL_MEMORY();
    *context =
        (Context){.id = id, .gpu = &devices[device].gpu, .device = device, .has_pools = has_pools};
    map_insert(&contexts, &context->node, key);
    *found = context;
    return SEGOPS_OK;
}

static int find_context(unsigned long long id, const Context **context) {
    uint64_t key = hash_word(0, id);
    *context = map_find(&contexts, key);
    if (*context)
        return SEGOPS_OK;
    pthread_mutex_lock(&lock);
    int error = add_context(id, key, context);
    pthread_mutex_unlock(&lock);
    return error;
}

int context_enter(Entered *entered) {
    TRY(driver_load());
    *entered = (Entered){0};
    unsigned long long id = 0;
    CUresult result = cu.CtxGetId(NULL, &id);
    if (result == CUDA_ERROR_NOT_INITIALIZED) /* it was, so this is a child of that process */
        return FAIL(SEGOPS_ERR_CUDA, "CUDA does not work in a process that was forked after its "
                                     "first use: fork earlier, or start a new process");
    CUcontext current;
    if (result != CUDA_SUCCESS && cu.CtxGetCurrent(&current) == CUDA_SUCCESS && !current) {
        TRY(borrow_primary());
        entered->borrowed = true;
        result = cu.CtxGetId(NULL, &id);
    }
    int error = driver_check(result, "cuCtxGetId");
    if (!error)
        error = find_context(id, &entered->context);
    if (error)
        context_leave(entered);
    return error;
}

void context_leave(const Entered *entered) {
    if (entered->borrowed)
        cu.CtxSetCurrent(NULL);
}

static int make_pool(int device) {
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}};
    CUmemoryPool pool;
    cuuint64_t keep_all = UINT64_MAX;
    int no = 0;
    TRY(CU(MemPoolCreate, &pool, &properties));
    TRY(CU(MemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all));
    /* Otherwise the driver may make one stream wait for another, to reuse its memory. */
    TRY(CU(MemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, &no));
    atomic_store(&devices[device].pool, pool);
    return SEGOPS_OK;
}

int context_prepare_pool(const Context *context) {
    if (!context->has_pools || atomic_load(&devices[context->device].pool))
        return SEGOPS_OK;
    pthread_mutex_lock(&lock);
    CUstreamCaptureMode mode = capture_relax();
    int error =
        atomic_load(&devices[context->device].pool) ? SEGOPS_OK : make_pool(context->device);
    capture_restore(mode);
    pthread_mutex_unlock(&lock);
    return error;
}

int context_allocate(const Context *context, size_t bytes, CUstream stream, CUdeviceptr *memory) {
    if (!context->has_pools)
        return blocks_allocate(context->id, bytes, stream, memory);
    TRY(context_prepare_pool(context));
    return CU(MemAllocFromPoolAsync, memory, bytes, atomic_load(&devices[context->device].pool),
              stream);
}

int context_free(const Context *context, CUdeviceptr memory, CUstream stream) {
    return context->has_pools ? CU(MemFreeAsync, memory, stream)
                              : blocks_free(context->id, memory, stream);
}
