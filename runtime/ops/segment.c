#include "runtime/ops/segment.h"

#include "base/sized.h"
#include "base/types.h"

#include <inttypes.h>
#include <math.h>

/* The axes of each op in spaces/segment.yaml. */
enum { DTYPE, HOW, BY_IDS, INDEX_TYPE, ALIGN, ROWS, WIDTH, SEGMENTS, AXIS_COUNT };
enum { BY_IDS_IN_ANY_ORDER = 2 };

typedef struct {
    int64_t shape[AXIS_COUNT];
    const void *indices;
} SegmentCall;

int segments_check_index_type(const char *op, segops_type type) {
    if (type != SEGOPS_I32 && type != SEGOPS_I64)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: offsets and ids must be i32 or i64", op);
    return SEGOPS_OK;
}

int segments_check_reduction(const char *op, segops_reduction how) {
    if ((unsigned)how > SEGOPS_MAX)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: %d is not a segops_reduction", op, (int)how);
    return SEGOPS_OK;
}

int segments_check(const char *op, const segops_segments *segments, int64_t rows) {
    if (!segments || segments->size < FIRST_SIZE(segops_segments))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: needs a segops_segments made with SEGOPS_INIT", op);
    /* The ids of no rows may be a null pointer. */
    if (segments->offsets ? segments->ids != NULL : !segments->ids && rows > 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: give either offsets or ids", op);
    return segments_check_index_type(op, segments->index_type);
}

int64_t segments_alignment(uintptr_t addresses) {
    addresses = (addresses | 16) & ~(uintptr_t)1; /* the launch refuses an odd one by name */
    return (int64_t)(addresses & -addresses);
}

static int describe_call(const char *op, segops_type type, int64_t rows, int64_t width,
                         const segops_segments *segments, segops_reduction how, uintptr_t addresses,
                         SegmentCall *described) {
    TRY(segments_check(op, segments, rows));
    TRY(segments_check_reduction(op, how));
    *described = (SegmentCall){
        .shape = {[DTYPE] = type,
                  [HOW] = how,
                  [BY_IDS] = !segments->offsets,
                  [INDEX_TYPE] = segments->index_type,
                  [ALIGN] = segments_alignment(addresses),
                  [ROWS] = rows,
                  [WIDTH] = width,
                  [SEGMENTS] = segments->count},
        .indices = segments->offsets ? segments->offsets : segments->ids,
    };
    return SEGOPS_OK;
}

/* Rounds to odd, so that rounding again to a 16-bit float is the same as rounding once. */
static float narrow_for_half(double value) {
    union {
        float value;
        uint32_t bits;
    } near = {(float)value};
    if (isfinite(near.value) && near.value != value && !(near.bits & 1))
        near.bits += fabs(value) > fabsf(near.value) ? 1 : UINT32_MAX;
    return near.value;
}

int segments_convert_fill(const void *given, segops_type type, Fill *fill) {
    *fill = (Fill){.i64 = 0};
    if (!given)
        return SEGOPS_OK;
    if (type == SEGOPS_F16 || type == SEGOPS_BF16)
        fill->f32 = narrow_for_half(*(const double *)given);
    else if (type == SEGOPS_F32)
        fill->f32 = (float)*(const double *)given;
    else if (type == SEGOPS_F64)
        fill->f64 = *(const double *)given;
    else if (type == SEGOPS_I64)
        fill->i64 = *(const int64_t *)given;
    else if (type == SEGOPS_I32) {
        int64_t wide = *(const int64_t *)given;
        if (wide < INT32_MIN || wide > INT32_MAX)
            return FAIL(SEGOPS_ERR_ARGUMENT, "segment_reduce: fill %" PRId64 " does not fit i32",
                        wide);
        fill->i32 = (int32_t)wide;
    }
    return SEGOPS_OK;
}

int segops_segment_reduce(const void *x, segops_type type, int64_t rows, int64_t width,
                          const segops_segments *segments, segops_reduction how, const void *fill,
                          void *out, const segops_call *call) {
    const char *op = "segment_reduce";
    SegmentCall described;
    Fill converted;
    TypedCall typed;
    TRY(describe_call(op, type, rows, width, segments, how, (uintptr_t)x | (uintptr_t)out,
                      &described));
    segops_segments whole = SEGOPS_INIT(segops_segments);
    COPY_SIZED(&whole, segments);
    if (described.shape[BY_IDS] && !whole.deterministic)
        described.shape[BY_IDS] = BY_IDS_IN_ANY_ORDER;
    TRY(segments_convert_fill(fill, type, &converted));
    TRY(typed_begin(call, &typed));
    const void *args[] = {x, described.indices, &converted, out, typed.call.status};
    return typed_end(&typed, TYPED_LAUNCH(&typed, op, described.shape, args));
}

int segops_segment_reduce_backward(const void *grad, const void *x, const void *out,
                                   segops_type type, int64_t rows, int64_t width,
                                   const segops_segments *segments, segops_reduction how,
                                   void *grad_x, const segops_call *call) {
    const char *op = "segment_reduce_backward";
    bool by_ties = how == SEGOPS_MIN || how == SEGOPS_MAX;
    uintptr_t addresses =
        (uintptr_t)grad | (uintptr_t)grad_x | (by_ties ? (uintptr_t)x | (uintptr_t)out : 0);
    SegmentCall described;
    TypedCall typed;
    TRY(describe_call(op, type, rows, width, segments, how, addresses, &described));
    TRY(typed_begin(call, &typed));
    if (by_ties) {
        described.shape[HOW] = 0; /* the op's only value */
        const void *args[] = {grad, x, out, described.indices, grad_x, typed.call.status};
        return typed_end(&typed, TYPED_LAUNCH(&typed, "segment_route", described.shape, args));
    }
    const void *args[] = {grad, described.indices, grad_x, typed.call.status};
    return typed_end(&typed, TYPED_LAUNCH(&typed, "segment_spread", described.shape, args));
}

static int find_largest_id(TypedCall *typed, const void *ids, segops_type type, int64_t rows,
                           int64_t *largest) {
    enum { MOST_PARTS = 256, LEAST_PART_ROWS = 8192 };
    int64_t of_parts[MOST_PARTS], parts = rows / LEAST_PART_ROWS + 1;
    parts = parts < MOST_PARTS ? parts : MOST_PARTS;
    size_t bytes = (size_t)parts * sizeof *of_parts;
    void *on_device;
    TRY(typed_temporary(typed, bytes, &on_device));
    const int64_t shape[] = {type, rows, parts};
    const void *args[] = {ids, on_device};
    TRY(TYPED_LAUNCH(typed, "segment_largest", shape, args));
    if (typed->call.explain)
        return SEGOPS_OK;
    TRY(typed_read_back(typed, of_parts, on_device, bytes));
    *largest = INT64_MIN;
    for (int64_t i = 0; i < parts; i++)
        *largest = of_parts[i] > *largest ? of_parts[i] : *largest;
    return SEGOPS_OK;
}

int segops_segment_count(const void *ids, segops_type index_type, int64_t rows, int64_t *count,
                         const segops_call *call) {
    const char *op = "segment_count";
    TRY(segments_check_index_type(op, index_type));
    if (rows < 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: rows is negative", op);
    if (!count || (rows && !ids))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: %s is a null pointer", op, count ? "ids" : "count");
    TypedCall typed;
    int64_t largest = 0;
    TRY(typed_begin(call, &typed));
    TRY(typed_end(&typed, rows || typed.call.explain
                              ? find_largest_id(&typed, ids, index_type, rows, &largest)
                              : SEGOPS_OK));
    if (largest < 0 || largest == INT64_MAX)
        return FAIL(SEGOPS_ERR_DATA, "%s: the largest id, %" PRId64 ", is %s", op, largest,
                    largest < 0 ? "negative" : "too large");
    *count = rows ? largest + 1 : 0;
    return SEGOPS_OK;
}
