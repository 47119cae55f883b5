#include "runtime/ops/segment.h"

/* The axes of both ops in spaces/softmax.yaml. */
enum { DTYPE, BY_IDS, INDEX_TYPE, ROWS, WIDTH, SEGMENTS, AXIS_COUNT };

typedef struct {
    int64_t shape[AXIS_COUNT];
    const void *indices;
} SoftmaxCall;

static int describe_call(const char *op, segops_type type, int64_t rows, int64_t width,
                         const segops_segments *segments, SoftmaxCall *described) {
    TRY(segments_check(op, segments, rows));
    if (type != SEGOPS_F16 && type != SEGOPS_BF16 && type != SEGOPS_F32 && type != SEGOPS_F64)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: the type must be f16, bf16, f32 or f64", op);
    *described = (SoftmaxCall){
        .shape = {[DTYPE] = type,
                  [BY_IDS] = !segments->offsets,
                  [INDEX_TYPE] = segments->index_type,
                  [ROWS] = rows,
                  [WIDTH] = width,
                  [SEGMENTS] = segments->count},
        .indices = segments->offsets ? segments->offsets : segments->ids,
    };
    return SEGOPS_OK;
}

int segops_segment_softmax(const void *x, segops_type type, int64_t rows, int64_t width,
                           const segops_segments *segments, void *out, const segops_call *call) {
    const char *op = "segment_softmax";
    SoftmaxCall described;
    TypedCall typed;
    TRY(describe_call(op, type, rows, width, segments, &described));
    TRY(typed_begin(call, &typed));
    const void *args[] = {x, described.indices, out, typed.call.status};
    return typed_end(&typed, TYPED_LAUNCH(&typed, op, described.shape, args));
}

int segops_segment_softmax_backward(const void *grad, const void *out, segops_type type,
                                    int64_t rows, int64_t width, const segops_segments *segments,
                                    void *grad_x, const segops_call *call) {
    const char *op = "segment_softmax_backward";
    SoftmaxCall described;
    TypedCall typed;
    TRY(describe_call(op, type, rows, width, segments, &described));
    TRY(typed_begin(call, &typed));
    const void *args[] = {grad, out, described.indices, grad_x, typed.call.status};
    return typed_end(&typed, TYPED_LAUNCH(&typed, op, described.shape, args));
}
