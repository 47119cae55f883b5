// Plain segment reduce and its gradients, in 64 bits, for sorted offsets or ids.
#include "common.cuh"

enum class How { sum, mean, min, max };

// Rows are first added up in runs, which keeps a giant segment quick.
constexpr i64 RUN = 1024;

template <class T> using Exact = Select<is_float<T>, f64, i64>;

template <class T> __device__ Exact<T> exact(T value) { return Widened<T>(value); }

__device__ i64 thread_number() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }

struct Segments {
    const void *indices;
    bool by_ids, wide;
    i64 rows, count;

    __device__ i64 index(i64 i) const {
        return wide ? ((const i64 *)indices)[i] : ((const i32 *)indices)[i];
    }
    __device__ i64 indices_below(i64 value) const {
        i64 low = 0, high = by_ids ? rows : count + 1;
        while (low < high) {
            const i64 middle = (low + high) / 2;
            if (index(middle) < value)
                low = middle + 1;
            else
                high = middle;
        }
        return low;
    }
    __device__ i64 start(i64 segment) const {
        const i64 row = by_ids ? indices_below(segment) : index(segment);
        return row < 0 ? 0 : row > rows ? rows : row;
    }
    // -1 for a row that is in none.
    __device__ i64 holding(i64 row) const {
        const i64 segment = by_ids ? index(row) : indices_below(row + 1) - 1;
        return segment >= 0 && segment < count ? segment : -1;
    }
};

template <class E> __device__ E combine(How how, E a, E b) {
    if (how == How::sum || how == How::mean || a != a || b != b)
        return a + b;
    return (how == How::min) == (a < b) ? a : b;
}

template <class T, How how>
__global__ void reduce_runs(const T *x, i64 rows, i64 width, Exact<T> *runs) {
    const i64 i = thread_number();
    if (i >= rows / RUN * width)
        return;
    const T *column = x + i / width * RUN * width + i % width;
    Exact<T> total = exact(column[0]);
    for (i64 row = 1; row < RUN; row++)
        total = combine(how, total, exact(column[row * width]));
    runs[i] = total;
}

template <class T, How how>
__global__ void reduce_segments(const T *x, const void *indices, bool by_ids, bool wide, i64 rows,
                                i64 width, i64 count, const Exact<T> *runs, int fill, T *out) {
    const i64 i = thread_number();
    if (i >= count * width)
        return;
    const Segments segments = {indices, by_ids, wide, rows, count};
    const i64 column = i % width;
    const i64 begin = segments.start(i / width), end = segments.start(i / width + 1);
    Exact<T> total = fill;
    for (i64 row = begin; row < end;) {
        const bool whole_run = row % RUN == 0 && row + RUN <= end;
        const Exact<T> value =
            whole_run ? runs[row / RUN * width + column] : exact(x[row * width + column]);
        total = row == begin ? value : combine(how, total, value);
        row += whole_run ? RUN : 1;
    }
    out[i] = T(Widened<T>(how == How::mean && begin < end ? total / (end - begin) : total));
}

template <class T>
__global__ void spread_gradient(const T *grad, const void *indices, bool by_ids, bool wide,
                                i64 rows, i64 width, i64 count, bool mean, T *grad_x) {
    const i64 i = thread_number();
    if (i >= rows * width)
        return;
    const Segments segments = {indices, by_ids, wide, rows, count};
    const i64 segment = segments.holding(i / width);
    f64 value = segment >= 0 ? exact(grad[segment * width + i % width]) : 0;
    if (segment >= 0 && mean)
        value /= f64(segments.start(segment + 1) - segments.start(segment));
    grad_x[i] = T(Widened<T>(value));
}

template <class T> __device__ bool ties(T value, T result) {
    const f64 a = exact(value), b = exact(result);
    return a == b || (a != a && b != b);
}

template <class T>
__global__ void count_ties(const T *x, const T *out, const void *indices, bool by_ids, bool wide,
                           i64 rows, i64 width, i64 count, u64 *tie_counts) {
    const i64 i = thread_number();
    if (i >= rows * width)
        return;
    const i64 segment = Segments{indices, by_ids, wide, rows, count}.holding(i / width);
    const i64 at = segment * width + i % width;
    if (segment >= 0 && ties(x[i], out[at]))
        atomicAdd(tie_counts + at, u64(1));
}

template <class T>
__global__ void route_gradient(const T *grad, const T *x, const T *out, const void *indices,
                               bool by_ids, bool wide, i64 rows, i64 width, i64 count,
                               const u64 *tie_counts, T *grad_x) {
    const i64 i = thread_number();
    if (i >= rows * width)
        return;
    const i64 segment = Segments{indices, by_ids, wide, rows, count}.holding(i / width);
    const i64 at = segment * width + i % width;
    const bool receives = segment >= 0 && ties(x[i], out[at]);
    grad_x[i] = T(Widened<T>(receives ? exact(grad[at]) / f64(tie_counts[at]) : 0));
}
