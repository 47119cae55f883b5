// The plain kernels that those in gather.cu and gather_dot.cu are checked against.
#include "common.cuh"

__device__ i64 read(const void *array, int wide, i64 i) {
    return wide ? static_cast<const i64 *>(array)[i] : static_cast<const i32 *>(array)[i];
}

// A thread for each element of the result. The offsets never decrease.
template <class T>
__global__ void plain_gather(const T *x, const void *offsets, int wide_offsets, const i32 *order,
                             const void *index, int wide_index, const T *weights, i64 rows,
                             i64 table, i64 width, i64 heads, i64 segments, int averages, int sign,
                             Widened<T> fill, T *out, i64 *from_rows, int *status) {
    using Exact = Select<is_float<T>, f64, i64>;
    const i64 at = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (at <= segments && u64(read(offsets, wide_offsets, at)) > u64(rows))
        raise_flags(status, FLAG_OUT_OF_RANGE);
    if (at >= segments * width)
        return;
    const i64 segment = at / width, column = at % width;
    const i64 from = read(offsets, wide_offsets, segment);
    const i64 to = read(offsets, wide_offsets, segment + 1);
    Exact total = 0;
    i64 count = 0, best_row = rows;
    for (i64 position = from < 0 ? 0 : from; position < to && position < rows; position++) {
        const i64 row = order ? order[position] : position;
        const i64 source = row < 0 || row >= rows ? -1 : index ? read(index, wide_index, row) : row;
        if (source < 0 || source >= table) {
            raise_flags(status, FLAG_OUT_OF_RANGE);
            continue;
        }
        Widened<T> value = x[source * width + column];
        if (weights)
            value *= Widened<T>(weights[row * heads + column / (width / heads)]);
        // `sign` is -1 for a min, 1 for a max, and else 0.
        const bool wins = sign < 0 ? value < total : value > total;
        if (!sign)
            total += value;
        else if (!count || wins || (value != value && total == total))
            total = value, best_row = row;
        count++;
    }
    out[at] = T(count ? Widened<T>(averages ? total / count : total) : fill);
    if (from_rows)
        from_rows[at] = best_row;
}

template <class T>
__global__ void plain_dot(const T *grad, const T *x, const void *ids, int wide_ids,
                          const void *index, int wide_index, i64 rows, i64 segments, i64 table,
                          i64 width, i64 heads, T *out) {
    const i64 at = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (at >= rows * heads)
        return;
    const i64 row = at / heads, head = at % heads;
    const i64 segment = read(ids, wide_ids, row);
    const i64 source = index ? read(index, wide_index, row) : row;
    f64 sum = 0;
    if (segment >= 0 && segment < segments && source >= 0 && source < table)
        for (i64 column = head * (width / heads); column < (head + 1) * (width / heads); column++)
            sum += f64(Widened<T>(grad[segment * width + column])) *
                   Widened<T>(x[source * width + column]);
    out[at] = T(Widened<T>(sum));
}
