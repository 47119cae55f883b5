/* Device memory is host memory, far apart in a large range that is otherwise inaccessible. */
#include "tests/double/driver/driver.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define RANGE_BYTES ((size_t)128 << 30)
#define MARGIN_BYTES ((size_t)32 << 30) /* on each side: any 32-bit index lands in it */
enum { ALIGNMENT = 256, GAP_BYTES = 1 << 20, MOST_JUNK_BYTES = 4 << 20 };
enum { COPY_TO_DEVICE = 1, COPY_TO_HOST = 2, COPY_ON_DEVICE = 8 }; /* as CUPTI numbers them */

typedef enum { SPAN_DEVICE, SPAN_PINNED, SPAN_SYMBOL } SpanKind;

typedef struct {
    char *start;
    size_t bytes;
    SpanKind kind;
    int device;
} Span;

static void *spans; /* a search tree */
static size_t used[MAX_DEVICES];

/* Spans that overlap are equal. */
static int compare_spans(const void *left, const void *right) {
    const Span *a = left, *b = right;
    return (b->start + b->bytes <= a->start) - (a->start + a->bytes <= b->start);
}

static Span *find_overlap(const void *start, size_t bytes) {
    Span **found = tfind(&(Span){.start = (char *)start, .bytes = bytes}, &spans, compare_spans);
    return found ? *found : NULL;
}

static const Span *find_holder(const void *start, size_t bytes) {
    const Span *span = find_overlap(start, 1);
    return span && bytes <= (size_t)(span->start + span->bytes - (char *)start) ? span : NULL;
}

static void add_span(Span span) {
    Span *kept = allocate(sizeof span);
    *kept = span;
    tsearch(kept, &spans, compare_spans);
}

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

/* Goes round the range, so that a freed address stays inaccessible for long. */
static char *find_free_pages(size_t bytes) {
    static char *range;
    static size_t next = MARGIN_BYTES;
    if (!range)
        range =
            mmap(NULL, RANGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED || bytes > RANGE_BYTES - 2 * MARGIN_BYTES)
        return NULL;
    for (;; next += GAP_BYTES) {
        if (next + bytes > RANGE_BYTES - MARGIN_BYTES)
            next = MARGIN_BYTES;
        char *pages = range + next;
        if (!find_overlap(pages - GAP_BYTES, bytes + 2 * (size_t)GAP_BYTES)) {
            next += bytes + GAP_BYTES;
            return pages;
        }
    }
}

/* The memory ends as close to an inaccessible page as its alignment allows. */
static CUresult map_span(Span span, void **memory) {
    size_t page_bytes = round_up(span.bytes, EMU_PAGE_BYTES);
    char *pages = find_free_pages(page_bytes);
    if (!pages || mprotect(pages, page_bytes, PROT_READ | PROT_WRITE))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *memory = span.start = pages + page_bytes - round_up(span.bytes, ALIGNMENT);
    memset(pages, JUNK_BYTE, page_bytes < MOST_JUNK_BYTES ? page_bytes : MOST_JUNK_BYTES);
    add_span(span);
    return CUDA_SUCCESS;
}

static CUresult unmap_span(void *memory, SpanKind kind) {
    Span *span = find_overlap(memory, 1);
    if (!span || span->start != memory || span->kind != kind)
        return CUDA_ERROR_INVALID_VALUE;
    char *pages = span->start - (uintptr_t)span->start % EMU_PAGE_BYTES;
    madvise(pages, round_up(span->bytes, EMU_PAGE_BYTES), MADV_DONTNEED);
    mprotect(pages, round_up(span->bytes, EMU_PAGE_BYTES), PROT_NONE);
    if (kind == SPAN_DEVICE) {
        used[span->device] -= span->bytes;
        counters.device_bytes -= span->bytes;
    }
    tdelete(span, &spans, compare_spans);
    free(span);
    return CUDA_SUCCESS;
}

static size_t free_bytes(int device) {
    size_t total = (size_t)settings.memory_mb << 20;
    return total > used[device] ? total - used[device] : 0;
}

CUresult memory_allocate(int device, size_t bytes, void **memory) {
    if (!bytes)
        return CUDA_ERROR_INVALID_VALUE;
    if (bytes > free_bytes(device) || strikes(&settings.out_of_memory))
        return CUDA_ERROR_OUT_OF_MEMORY;
    TRY(map_span((Span){.bytes = bytes, .kind = SPAN_DEVICE, .device = device}, memory));
    used[device] += bytes;
    counters.device_bytes += bytes;
    return CUDA_SUCCESS;
}

void memory_add_symbol(void *address, size_t bytes) {
    if (!find_overlap(address, bytes))
        add_span((Span){.start = address, .bytes = bytes, .kind = SPAN_SYMBOL});
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t bytes) {
    ENTER(NEEDS_CONTEXT);
    TRY(capture_forbids(false));
    void *memory;
    TRY(memory_allocate(current_context()->device, bytes, &memory));
    *pointer = (CUdeviceptr)memory;
    counters.allocations++;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr pointer) {
    ENTER(NEEDS_CONTEXT);
    TRY(capture_forbids(false));
    TRY(queue_wait());
    if (!pointer || pool_free((void *)pointer, NULL))
        return CUDA_SUCCESS;
    return unmap_span((void *)pointer, SPAN_DEVICE);
}

CUresult cuMemGetInfo(size_t *available, size_t *total) {
    ENTER(NEEDS_CONTEXT);
    *available = free_bytes(current_context()->device);
    *total = (size_t)settings.memory_mb << 20;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *bytes, CUdeviceptr pointer) {
    ENTER(NEEDS_CONTEXT);
    const Span *span = find_overlap((void *)pointer, 1);
    if (!span)
        return CUDA_ERROR_NOT_FOUND;
    *start = (CUdeviceptr)span->start;
    *bytes = span->bytes;
    return CUDA_SUCCESS;
}

/* What is no CUDA memory has zeros. */
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *asked, void **answers,
                                CUdeviceptr pointer) {
    ENTER(NEEDS_INIT);
    const Span *span = pointer + 1 ? find_overlap((void *)pointer, 1) : NULL;
    for (unsigned i = 0; i < count; i++)
        if (asked[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)answers[i] = !span                       ? 0
                                      : span->kind == SPAN_PINNED ? CU_MEMORYTYPE_HOST
                                                                  : CU_MEMORYTYPE_DEVICE;
        else if (asked[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED)
            *(unsigned *)answers[i] = 0;
        else if (asked[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *(CUdeviceptr *)answers[i] = span ? (CUdeviceptr)span->start : 0;
        else if (asked[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(size_t *)answers[i] = span ? span->bytes : 0;
        else
            return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
    (void)flags;
    ENTER(NEEDS_CONTEXT);
    TRY(capture_forbids(false));
    return map_span((Span){.bytes = bytes ? bytes : 1, .kind = SPAN_PINNED}, memory);
}

CUresult cuMemFreeHost(void *memory) {
    ENTER(NEEDS_CONTEXT);
    TRY(capture_forbids(false));
    TRY(queue_wait());
    return unmap_span(memory, SPAN_PINNED);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    ENTER(NEEDS_CONTEXT);
    if (!bytes)
        return CUDA_SUCCESS;
    if (!find_holder((void *)to, bytes) && !settings.host_memory)
        return CUDA_ERROR_INVALID_VALUE;
    counters.memsets++;
    return stream_submit(
        stream, (Work){.kind = WORK_MEMSET, .to = (void *)to, .bytes = bytes, .value = value});
}

/* Pageable memory is read at once, and written only after a wait, as by the real driver. */
static CUresult copy(void *to, const void *from, size_t bytes, int kind, CUstream handle) {
    ENTER(NEEDS_CONTEXT);
    if (!bytes)
        return CUDA_SUCCESS;
    Stream *stream;
    TRY(stream_resolve(handle, &stream));
    bool to_pageable = !find_holder(to, bytes), from_pageable = !find_holder(from, bytes);
    if (!to || !from || (to_pageable && kind != COPY_TO_HOST) ||
        (from_pageable && kind != COPY_TO_DEVICE && !settings.host_memory))
        return CUDA_ERROR_INVALID_VALUE;
    bool captured = stream && stream->graph;
    Work work = {.kind = WORK_COPY, .to = to, .from = from, .bytes = bytes, .copy_kind = kind};
    if (from_pageable && !captured) {
        work.from = NULL;
        work.payload = memcpy(allocate(bytes), from, bytes);
        work.payload_bytes = bytes;
    }
    counters.copies++;
    TRY(stream_submit(handle, work));
    return to_pageable && !captured ? queue_wait() : CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return copy((void *)to, (void *)from, bytes, COPY_ON_DEVICE, stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return copy(to, (void *)from, bytes, COPY_TO_HOST, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    return copy((void *)to, from, bytes, COPY_TO_DEVICE, stream);
}
