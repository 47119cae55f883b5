/* Stream-ordered pools. What a stream frees goes only to that stream, until someone waits. */
#include "tests/double/driver/driver.h"

typedef struct CUmemPoolHandle_st {
    int device;
} Pool;

typedef struct Piece {
    const Pool *pool; /* NULL for a graph's, which is never used again */
    void *memory;
    size_t bytes;
    bool in_use, settled;
    const Stream *freed_by;
    struct Piece *next;
} Piece;

static Piece *pieces;

void pools_settle(void) {
    for (Piece *piece = pieces; piece; piece = piece->next)
        piece->settled = true;
}

bool pool_free(void *memory, const Stream *stream) {
    for (Piece *piece = pieces; piece; piece = piece->next) {
        if (piece->memory == memory && piece->in_use) {
            piece->in_use = piece->settled = false;
            piece->freed_by = stream;
            counters.pool_frees++;
            return true;
        }
    }
    return false;
}

static Piece *find_free_piece(const Pool *pool, size_t bytes, const Stream *stream) {
    Piece *best = NULL;
    for (Piece *piece = pieces; piece; piece = piece->next)
        if (piece->pool == pool && !piece->in_use && piece->bytes >= bytes &&
            (piece->settled || piece->freed_by == stream) && (!best || piece->bytes < best->bytes))
            best = piece;
    return best;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
    ENTER(NEEDS_INIT);
    TRY(capture_forbids(false));
    if (settings.no_pools)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED ||
        properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE || properties->location.id < 0 ||
        properties->location.id >= device_count())
        return CUDA_ERROR_INVALID_VALUE;
    *pool = allocate_handle(sizeof **pool);
    (*pool)->device = properties->location.id;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    (void)attribute;
    ENTER(NEEDS_INIT);
    TRY(capture_forbids(false));
    return pool && value ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *pointer, size_t bytes, CUmemoryPool pool,
                                 CUstream handle) {
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_resolve(handle, &stream));
    if (!pool || pool->device != current_context()->device)
        return CUDA_ERROR_INVALID_VALUE;
    bool captured = stream && stream->graph;
    Piece *piece = captured ? NULL : find_free_piece(pool, bytes, stream);
    if (!piece) {
        void *memory;
        TRY(memory_allocate(pool->device, bytes, &memory));
        piece = allocate(sizeof *piece);
        *piece = (Piece){
            .pool = captured ? NULL : pool, .memory = memory, .bytes = bytes, .next = pieces};
        pieces = piece;
    }
    piece->in_use = true;
    counters.pool_allocations++;
    *pointer = (CUdeviceptr)piece->memory;
    return stream_submit(handle, (Work){.kind = WORK_JUNK, .to = piece->memory, .bytes = bytes});
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream handle) {
    ENTER(NEEDS_CONTEXT);
    Stream *stream;
    TRY(stream_resolve(handle, &stream));
    return pool_free((void *)pointer, stream) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
