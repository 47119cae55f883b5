#include "runtime/launch/scratch.h"

#include "base/types.h"
#include "runtime/launch/blocks.h"

static bool is_absent(const segops_scratch *scratch) {
    return !scratch || (!scratch->data && !scratch->allocate);
}

int scratch_take(const Context *context, const segops_scratch *scratch, size_t bytes,
                 CUstream stream, CUdeviceptr *memory, bool *pooled) {
    *pooled = is_absent(scratch);
    if (!scratch || *pooled)
        return context_allocate(context, bytes, stream, memory);
    void *data = scratch->data && scratch->bytes >= bytes ? scratch->data : NULL;
    if (!data && !scratch->allocate)
        return FAIL(SEGOPS_ERR_SCRATCH, "the call needs %zu bytes of scratch, but got %zu", bytes,
                    scratch->bytes);
    if (!data)
        data = scratch->allocate(scratch->user, bytes);
    if (!data)
        return FAIL(SEGOPS_ERR_MEMORY, "the caller's allocator refused %zu bytes of scratch",
                    bytes);
    if ((uintptr_t)data % SCRATCH_ALIGNMENT)
        return FAIL(SEGOPS_ERR_ARGUMENT, "scratch must be aligned to %d bytes", SCRATCH_ALIGNMENT);
    *memory = (CUdeviceptr)data;
    return SEGOPS_OK;
}

static int take(const Context *context, const segops_scratch *scratch, size_t bytes,
                CUstream stream, TakenScratch *taken) {
    bool pooled = false;
    *taken = (TakenScratch){0};
    if (bytes)
        TRY(scratch_take(context, scratch, bytes, stream, &taken->memory, &pooled));
    taken->source = pooled ? FROM_POOL : FROM_CALLER;
    return SEGOPS_OK;
}

/* Allocation nodes would limit what can be done with a graph, and optional scratch must not. */
static int take_without_nodes(const Context *context, const segops_scratch *scratch, size_t bytes,
                              CUstream stream, TakenScratch *taken) {
    uint64_t capture = 0;
    CUgraph graph;
    if (is_absent(scratch))
        TRY(capture_of(stream, &capture, &graph));
    if (!capture)
        return take(context, scratch, bytes, stream, taken);
    taken->source = FROM_BLOCKS;
    return blocks_allocate(context->id, bytes, stream, &taken->memory);
}

/* Tries for all of `*bytes`, then for a quarter of what is optional, and last for the caller's
 * buffer or `least`. */
static int take_up_to(const Context *context, const segops_scratch *scratch, size_t least,
                      CUstream stream, size_t *bytes, TakenScratch *taken) {
    size_t at_hand = scratch && scratch->data && scratch->bytes > least ? scratch->bytes : least;
    const size_t tries[] = {*bytes, least + (*bytes - least) / 4};
    for (size_t i = 0; i < COUNT_OF(tries) && (!i || tries[i] > at_hand); i++) {
        int error = take_without_nodes(context, scratch, *bytes = tries[i], stream, taken);
        if (error != SEGOPS_ERR_MEMORY && error != SEGOPS_ERR_SCRATCH)
            return error;
    }
    return take(context, scratch, *bytes = at_hand, stream, taken);
}

int scratch_take_for(Plan *plan, const Context *context, const segops_scratch *scratch,
                     CUstream stream, TakenScratch *taken) {
    size_t bytes = (size_t)plan->scratch_bytes;
    if (plan->optional_scratch < 0)
        return take(context, scratch, bytes, stream, taken);
    PlannedArg *array = &plan->args[plan->optional_scratch];
    TRY(take_up_to(context, scratch, (size_t)array->scratch_offset, stream, &bytes, taken));
    int64_t count = ((int64_t)bytes - array->scratch_offset) / type_info[array->type].bytes;
    array->passed[1] = (uint64_t)(count < array->count ? count : array->count);
    return SEGOPS_OK;
}

int scratch_return(const Context *context, const TakenScratch *taken, CUstream stream) {
    return taken->source == FROM_POOL     ? context_free(context, taken->memory, stream)
           : taken->source == FROM_BLOCKS ? blocks_free(context->id, taken->memory, stream)
                                          : SEGOPS_OK;
}
