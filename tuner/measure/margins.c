#include "tuner/measure/margins.h"

#include "base/types.h"

enum { LEAST_MARGIN_BYTES = 256 << 10, MOST_MARGIN_BYTES = 4 << 20, PIECE_BYTES = 128 << 10 };

int64_t margin_bytes(const PlannedArg *arg) {
    if (!arg->present || arg->role == ARG_OUT || arg->role == ARG_SCALAR)
        return GUARD_BYTES;
    int64_t bytes = LEAST_MARGIN_BYTES;
    while (bytes < arg->bytes && bytes < MOST_MARGIN_BYTES)
        bytes *= 2;
    return bytes;
}

static void add_margin(Buffer *table, CUdeviceptr start, CUdeviceptr end, int side) {
    for (; start < end; start += PIECE_BYTES) {
        int bytes = end - start < PIECE_BYTES ? (int)(end - start) : PIECE_BYTES;
        buffer_append(table, &(Margin){start, bytes, side}, sizeof(Margin));
    }
}

/* Each of two items gets half of the gap between them. Moves `start` and `end` to the outer ones.
 */
static void add_gaps(const Buffers *buffers, int arg, Buffer *table, CUdeviceptr *start,
                     CUdeviceptr *end) {
    int64_t item_bytes = buffers->plan.list.repeat * type_info[buffers->plan.args[arg].type].bytes;
    CUdeviceptr last_end = 0, size = (CUdeviceptr)buffers->args[arg].array.bytes;
    for (size_t i = 0; i < buffers->list.count; i++) {
        CUdeviceptr item = (uintptr_t)buffers->list.data[i];
        if (!item)
            continue;
        if (last_end) {
            CUdeviceptr middle = item - (item - last_end) / size / 2 * size;
            add_margin(table, last_end, middle, SIDE_AFTER);
            add_margin(table, middle, item, SIDE_BEFORE);
        } else
            *start = item;
        *end = last_end = item + (CUdeviceptr)(buffers->list.lengths[i] * item_bytes);
    }
}

int margins_create(Harness *harness, Buffers *buffers, int arg) {
    ArgBuffer *made = &buffers->args[arg];
    const Array *array = &made->array;
    CUdeviceptr bytes = (CUdeviceptr)margin_bytes(&buffers->plan.args[arg]);
    CUdeviceptr start = array->data, end = start + (CUdeviceptr)(array->count * array->bytes);
    CUdeviceptr first = start - bytes, last = end + bytes;
    Buffer table = {0};
    if (buffers->plan.args[arg].role == ARG_LIST)
        add_gaps(buffers, arg, &table, &start, &end);
    add_margin(&table, first, start, SIDE_BEFORE);
    add_margin(&table, end, last, SIDE_AFTER);
    made->margin_count = (int64_t)(table.length / sizeof(Margin));
    int error = buffer_check(&table);
    if (!error)
        error = harness_allocate(harness, (int64_t)table.length, &made->margins);
    if (!error) /* the driver reads pageable memory before it returns */
        error = CU(MemcpyHtoDAsync, made->margins, table.data, table.length, harness->stream);
    buffer_free(&table);
    return error ? error : margins_paint(harness, buffers, arg, BOTH_SIDES, PAINT_USUAL);
}

/* An integer input usually has 1, which is harmless as an index; outputs have guards there. */
static uint64_t bits_of(const ArgBuffer *arg, Paint paint) {
    static const double reals[PAINT_COUNT] = {0, 0.5, INFINITY, -INFINITY};
    const Array *array = &arg->array;
    uint64_t top_bit = (uint64_t)1 << (8 * array->bytes - 1);
    bool is_float = array_is_float(array), is_signed = array->kind == NUMBER_SIGNED;
    if (paint == PAINT_USUAL)
        return is_float || arg->is_output ? 0x0101010101010101U * GUARD_BYTE : 1;
    if (is_float)
        return number_from_real(reals[paint], array->bytes, array->kind);
    if (paint == PAINT_SMALL)
        return is_signed ? 0 : 2;
    return (is_signed ? top_bit : 0) - (paint == PAINT_HIGHEST);
}

int margins_paint(Harness *harness, const Buffers *buffers, int arg, int sides, Paint paint) {
    const ArgBuffer *own = &buffers->args[arg];
    if (!own->margins)
        return SEGOPS_OK;
    uint64_t mask = UINT64_MAX >> (64 - 8 * own->array.bytes);
    uint64_t bits = (bits_of(own, paint) & mask) * (UINT64_MAX / mask);
    return HARNESS_LAUNCH(harness, KERNEL_PAINT, own->margin_count, &own->margins, &sides, &bits);
}
