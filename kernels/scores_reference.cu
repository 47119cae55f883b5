// What the tuner checks accuracy_of_scores against: a thread for each row, then one for the ratio.
#include "common.cuh"

template <class T, class Label>
__global__ void rank_rows(const T *scores, const Label *labels, i64 rows, i64 classes, i64 k,
                          i32 ignores, i64 ignore_index, u64 *counts, int *status) {
    const i64 row = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    const i64 label = labels[row];
    if (ignores && label == ignore_index)
        return;
    atomicAdd(&counts[1], u64(1));
    if (label < 0 || label >= classes) {
        raise_flags(status, FLAG_OUT_OF_RANGE);
        return;
    }
    const Widened<T> own = scores[row * classes + label];
    i64 ahead = 0;
    for (i64 c = 0; c < classes; c++) {
        const Widened<T> score = scores[row * classes + c];
        const bool greater = score > own || (score != score && own == own);
        const bool equal = score == own || (score != score && own != own);
        ahead += greater || (equal && c < label);
    }
    if (ahead < k)
        atomicAdd(&counts[0], u64(1));
}

extern "C" __global__ void divide(const i64 *counts, f32 *ratio) {
    *ratio = counts[1] ? f32(f64(counts[0]) / f64(counts[1])) : 0;
}
