#include "base/sized.h"
#include "runtime/ops/segment.h"

#include <inttypes.h>

/* The positions of 'argmin' and 'argmax' among segment_gather's values of `how` are those of
 * SEGOPS_MIN and SEGOPS_MAX, plus this. */
enum { WITH_ROWS = 2 };

static int launch_group(TypedCall *typed, const void *ids, segops_type index_type, int64_t rows,
                        int64_t count, const int32_t *order, const int32_t *offsets) {
    const int64_t shape[] = {index_type, rows, count};
    const void *args[] = {ids, order, offsets, typed->call.status};
    return TYPED_LAUNCH(typed, "segment_group", shape, args);
}

int segops_group(const void *ids, segops_type index_type, int64_t rows, int64_t count,
                 int32_t *order, int32_t *offsets, const segops_call *call) {
    TypedCall typed;
    TRY(segments_check_index_type("group", index_type));
    TRY(typed_begin(call, &typed));
    return typed_end(&typed, launch_group(&typed, ids, index_type, rows, count, order, offsets));
}

/* Copies the caller's struct, with a value in each field that an axis takes. */
static int read_gather(const char *op, const segops_gather *given, int64_t rows,
                       segops_gather *gather) {
    *gather = SEGOPS_INIT(segops_gather);
    if (given) {
        TRY(CHECK_SIZE(given, segops_gather));
        COPY_SIZED(gather, given);
    }
    if (gather->heads < 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: heads is negative", op);
    gather->heads += gather->heads == 0;
    if (!gather->index) {
        gather->index_type = SEGOPS_I64;
        gather->x_rows = rows;
    }
    return segments_check_index_type(op, gather->index_type);
}

/* Replaces ids with offsets and an order, in temporary memory. */
static int group_first(TypedCall *typed, int64_t rows, segops_segments *segments,
                       segops_gather *gather) {
    if (gather->order)
        return FAIL(SEGOPS_ERR_ARGUMENT, "segment_gather: an order goes with offsets, not ids");
    if (rows < 0 || rows > INT32_MAX || segments->count < 0 || segments->count > INT32_MAX)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "segment_gather: %" PRId64 " rows or %" PRId64 " segments are out of range",
                    rows, segments->count);
    void *memory;
    TRY(typed_temporary(typed, (size_t)(rows + segments->count + 1) * sizeof(int32_t), &memory));
    const int32_t *order = memory, *offsets = order + rows;
    TRY(launch_group(typed, segments->ids, segments->index_type, rows, segments->count, order,
                     offsets));
    gather->order = order;
    segments->offsets = offsets;
    segments->index_type = SEGOPS_I32;
    return SEGOPS_OK;
}

int segops_segment_gather(const void *x, segops_type type, int64_t rows, int64_t width,
                          const segops_segments *segments, const segops_gather *gather,
                          segops_reduction how, const void *fill, void *out,
                          const segops_call *call) {
    const char *op = "segment_gather";
    segops_gather own;
    Fill converted;
    TypedCall typed;
    TRY(segments_check(op, segments, rows));
    TRY(read_gather(op, gather, rows, &own));
    TRY(segments_check_reduction(op, how));
    if (own.from_rows && how != SEGOPS_MIN && how != SEGOPS_MAX)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: only a min or max has from_rows", op);
    TRY(segments_convert_fill(fill, type, &converted));
    TRY(typed_begin(call, &typed));
    segops_segments sorted = {.count = segments->count,
                              .offsets = segments->offsets,
                              .ids = segments->ids,
                              .index_type = segments->index_type};
    int error = sorted.offsets ? SEGOPS_OK : group_first(&typed, rows, &sorted, &own);
    const int64_t shape[] = {type,
                             (int64_t)how + (own.from_rows ? WITH_ROWS : 0),
                             own.index != NULL,
                             own.order != NULL,
                             sorted.index_type,
                             own.index_type,
                             segments_alignment((uintptr_t)x | (uintptr_t)out),
                             rows,
                             own.x_rows,
                             width,
                             own.weights ? own.heads : 0,
                             sorted.count};
    const void *args[] = {x,   sorted.offsets, own.order,        own.index, own.weights, &converted,
                          out, own.from_rows,  typed.call.status};
    return typed_end(&typed, error ? error : TYPED_LAUNCH(&typed, op, shape, args));
}

int segops_segment_dot(const void *grad, const void *x, segops_type type, int64_t rows,
                       int64_t width, const segops_segments *segments, const segops_gather *gather,
                       void *out, const segops_call *call) {
    const char *op = "segment_dot";
    segops_gather own;
    TypedCall typed;
    TRY(segments_check(op, segments, rows));
    if (segments->offsets)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: needs ids, not offsets", op);
    TRY(read_gather(op, gather, rows, &own));
    TRY(typed_begin(call, &typed));
    const int64_t shape[] = {type,
                             own.index != NULL,
                             segments->index_type,
                             own.index_type,
                             segments_alignment((uintptr_t)grad | (uintptr_t)x),
                             rows,
                             own.x_rows,
                             width,
                             own.heads,
                             segments->count};
    const void *args[] = {grad, x, segments->ids, own.index, out};
    return typed_end(&typed, TYPED_LAUNCH(&typed, op, shape, args));
}
