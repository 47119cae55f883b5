#include "runtime/launch/blocks.h"

#include "runtime/launch/context.h"

#include <pthread.h>
#include <stdlib.h>

enum { SMALLEST_BLOCK = 1 << 10 };

typedef struct block {
    struct block *next;
    unsigned long long context;
    CUdeviceptr memory;
    size_t bytes;
    bool is_taken;
    CUevent last_use;
    CUstream stream;          /* of its last use; only a hint, as handles are used again */
    _Atomic uint64_t capture; /* 1 + the id of the capture whose graph holds it, or 0 */
} Block;

typedef struct {
    unsigned long long context;
    size_t bytes;
    CUstream stream;
    uint64_t capture;
    CUgraph graph;
} Request;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Block *blocks;

static bool is_idle(const Block *block, unsigned long long context) {
    return block->context == context && !block->is_taken && !block->capture &&
           cu.EventQuery(block->last_use) == CUDA_SUCCESS;
}

/* A graph has no events to go by, so only the same stream may use one of its blocks again. */
static bool is_available(const Block *block, const Request *request) {
    bool follows = block->context == request->context && !block->is_taken &&
                   block->stream == request->stream && block->capture == request->capture &&
                   !(request->capture && request->stream == CU_STREAM_PER_THREAD);
    return follows || is_idle(block, request->context);
}

static Block *find_block(const Request *request) {
    Block *best = NULL;
    for (Block *block = blocks; block; block = block->next)
        if (block->bytes >= request->bytes && block->bytes / 2 <= request->bytes &&
            (!best || block->bytes < best->bytes) && is_available(block, request))
            best = block;
    return best;
}

/* Waits for the GPU. */
static void release_unused(unsigned long long context) {
    for (Block **link = &blocks, *block; (block = *link);) {
        if (block->context != context || block->is_taken || block->capture ||
            cu.EventSynchronize(block->last_use) != CUDA_SUCCESS) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        cu.MemFree(block->memory);
        cu.EventDestroy(block->last_use);
        free(block);
    }
}

/* Sizes are rounded up by at most an eighth, so that calls which grow slowly leave few blocks. */
static size_t rounded_up(size_t bytes) {
    size_t step = (size_t)1 << (60 - __builtin_clzll(bytes));
    return (bytes + step - 1) / step * step;
}

static int add_block(const Request *request, Block **added) {
    Block made = {.context = request->context, .bytes = rounded_up(request->bytes)};
    CUresult result = cu.MemAlloc(&made.memory, made.bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && !request->capture) {
        release_unused(request->context);
        result = cu.MemAlloc(&made.memory, made.bytes = request->bytes);
    }
    TRY(driver_check(result, "cuMemAlloc"));
    *added = malloc(sizeof **added);
    int error = *added ? CU(EventCreate, &made.last_use, CU_EVENT_DISABLE_TIMING) : FAIL_MEMORY();
    if (error) {
        cu.MemFree(made.memory);
        free(*added);
        return error;
    }
    made.next = blocks;
    **added = made;
    blocks = *added;
    return SEGOPS_OK;
}

/* The driver calls this when the graph, its clones and their launches are all gone. */
static void CUDA_CB leave_graph(void *block) { ((Block *)block)->capture = 0; }

static int take_block(const Request *request, CUdeviceptr *memory) {
    Block *block = find_block(request);
    if (!block)
        TRY(add_block(request, &block));
    else if (!request->capture)
        TRY(CU(StreamWaitEvent, request->stream, block->last_use, 0));
    if (block->capture != request->capture) {
        block->capture = request->capture;
        graph_on_destroy(request->graph, leave_graph, block);
    }
    block->is_taken = true;
    *memory = block->memory;
    return SEGOPS_OK;
}

int blocks_allocate(unsigned long long context, size_t bytes, CUstream stream,
                    CUdeviceptr *memory) {
    Request request = {context, bytes < SMALLEST_BLOCK ? SMALLEST_BLOCK : bytes, stream, 0, NULL};
    TRY(capture_of(stream, &request.capture, &request.graph));
    pthread_mutex_lock(&lock);
    CUstreamCaptureMode mode = capture_relax();
    int error = take_block(&request, memory);
    capture_restore(mode);
    pthread_mutex_unlock(&lock);
    return error;
}

/* If the event cannot be recorded, nothing shows when the block is free, so it stays taken. */
int blocks_free(unsigned long long context, CUdeviceptr memory, CUstream stream) {
    pthread_mutex_lock(&lock);
    Block *block = blocks;
    while (block && (block->context != context || block->memory != memory))
        block = block->next;
    int error = !block           ? FAIL(SEGOPS_ERR_ARGUMENT, "this memory is not from our pool")
                : block->capture ? SEGOPS_OK
                                 : CU(EventRecord, block->last_use, stream);
    if (!error) {
        block->stream = stream;
        block->is_taken = false;
    }
    pthread_mutex_unlock(&lock);
    return error;
}
