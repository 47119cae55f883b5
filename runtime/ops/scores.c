#include "runtime/ops/typed.h"

#include <inttypes.h>

int segops_accuracy_of_scores(const void *scores, segops_type type, int64_t rows, int64_t classes,
                              const void *labels, segops_type label_type, int64_t label_count,
                              int64_t k, const int64_t *ignore_index, int64_t *counts,
                              float *accuracy, const segops_call *call) {
    const char *op = "accuracy_of_scores";
    if (type != SEGOPS_F16 && type != SEGOPS_BF16 && type != SEGOPS_F32 && type != SEGOPS_F64)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: scores must be f16, bf16, f32 or f64", op);
    if (label_type != SEGOPS_I32 && label_type != SEGOPS_I64)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: labels must be i32 or i64", op);
    if (label_count != rows)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: %" PRId64 " rows of scores, but %" PRId64 " labels",
                    op, rows, label_count);
    if (k < 1)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: k must be at least 1, not %" PRId64, op, k);

    TypedCall typed;
    TRY(typed_begin(call, &typed));
    const int32_t ignores = ignore_index != NULL;
    const int64_t ignored = ignores ? *ignore_index : 0;
    const int64_t shape[] = {type, label_type, rows, classes};
    const void *args[] = {scores,   labels, &k,       &ignores,
                          &ignored, counts, accuracy, typed.call.status};
    return typed_end(&typed, TYPED_LAUNCH(&typed, op, shape, args));
}
