#include "runtime/ops/typed.h"

#include <inttypes.h>

static bool is_index_type(segops_type type) { return type == SEGOPS_I32 || type == SEGOPS_I64; }

int segops_accuracy(const void *indices, segops_type index_type, int64_t rows, int64_t k,
                    const void *labels, segops_type label_type, int64_t label_count,
                    int64_t *counts, float *accuracy, const segops_call *call) {
    if (!is_index_type(index_type) || !is_index_type(label_type))
        return FAIL(SEGOPS_ERR_ARGUMENT, "accuracy: %s must be i32 or i64",
                    is_index_type(index_type) ? "labels" : "indices");
    if (label_count != rows)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "accuracy: %" PRId64 " rows of indices, but %" PRId64 " labels", rows,
                    label_count);

    const int64_t shape[] = {index_type, label_type, rows, k};
    const void *args[] = {indices, labels, counts, accuracy};
    TypedCall typed;
    TRY(typed_begin(call, &typed));
    return typed_end(&typed, TYPED_LAUNCH(&typed, "accuracy", shape, args));
}
