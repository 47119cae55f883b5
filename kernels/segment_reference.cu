// Plain segment reduce and its gradients, in 64 bits, for sorted offsets or for ids in any order.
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
    __device__ i64 offsets_below(i64 value) const {
        i64 low = 0, high = count + 1;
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
        const i64 row = index(segment);
        return row < 0 ? 0 : row > rows ? rows : row;
    }
    // -1 for a row that is in none.
    __device__ i64 holding(i64 row) const {
        const i64 segment = by_ids ? index(row) : offsets_below(row + 1) - 1;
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
__global__ void reduce_segments(const T *x, const void *offsets, bool wide, i64 rows, i64 width,
                                i64 count, const Exact<T> *runs, int fill, T *out) {
    const i64 i = thread_number();
    if (i >= count * width)
        return;
    const Segments segments = {offsets, false, wide, rows, count};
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

__global__ void flag_ids(const void *ids, bool wide, i64 rows, i64 count, int *status) {
    const i64 row = thread_number();
    if (row < rows && Segments{ids, true, wide, rows, count}.holding(row) < 0)
        raise_flags(status, FLAG_OUT_OF_RANGE);
}

// Counts each segment's rows into zeros, and names one of them.
__global__ void count_ids(const void *ids, bool wide, i64 rows, i64 count, u64 *sizes,
                          u64 *members) {
    const i64 row = thread_number();
    if (row >= rows)
        return;
    const i64 segment = Segments{ids, true, wide, rows, count}.holding(row);
    if (segment >= 0 && atomicAdd(sizes + segment, u64(1)) == 0)
        members[segment] = row;
}

// Each total starts as the value of the row that count_ids() named.
template <class T>
__global__ void start_totals(const T *x, i64 width, i64 count, const u64 *sizes, const u64 *members,
                             int fill, Exact<T> *totals) {
    const i64 i = thread_number();
    if (i < count * width)
        totals[i] = sizes[i / width] ? exact(x[members[i / width] * width + i % width]) : fill;
}

template <class T, How how>
__global__ void add_to_totals(const T *x, const void *ids, bool wide, i64 rows, i64 width,
                              i64 count, const u64 *members, Exact<T> *totals) {
    const i64 i = thread_number();
    if (i >= rows * width)
        return;
    const i64 segment = Segments{ids, true, wide, rows, count}.holding(i / width);
    if (segment < 0 || members[segment] == u64(i / width))
        return;
    u64 *total = (u64 *)(totals + segment * width + i % width);
    if (how == How::sum || how == How::mean) {
        using Added = Select<is_float<T>, f64, u64>;
        atomicAdd((Added *)total, Added(exact(x[i])));
        return;
    }
    for (u64 seen = *total, expected = ~seen; seen != expected;) {
        expected = seen;
        const u64 both = bit_cast<u64>(combine(how, bit_cast<Exact<T>>(seen), exact(x[i])));
        if (both != seen)
            seen = atomicCAS(total, expected, both);
    }
}

template <class T, How how>
__global__ void finish_totals(const Exact<T> *totals, i64 width, i64 count, const u64 *sizes,
                              T *out) {
    const i64 i = thread_number();
    if (i >= count * width)
        return;
    const i64 size = sizes[i / width];
    out[i] = T(Widened<T>(how == How::mean && size ? totals[i] / size : totals[i]));
}

template <class T>
__global__ void spread_gradient(const T *grad, const void *indices, bool by_ids, bool wide,
                                i64 rows, i64 width, i64 count, const u64 *sizes, bool mean,
                                T *grad_x) {
    const i64 i = thread_number();
    if (i >= rows * width)
        return;
    const Segments segments = {indices, by_ids, wide, rows, count};
    const i64 segment = segments.holding(i / width);
    f64 value = segment >= 0 ? exact(grad[segment * width + i % width]) : 0;
    if (segment >= 0 && mean)
        value /= by_ids ? f64(sizes[segment])
                        : f64(segments.start(segment + 1) - segments.start(segment));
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

// Runs of 1024 ids go to the parts in turn.
template <class Index> __global__ void largest_of_parts(const Index *ids, i64 rows, i64 *largest) {
    i64 found = -0x7fffffffffffffff - 1;
    for (i64 start = blockIdx.x * RUN; start < rows; start += gridDim.x * RUN)
        for (i64 row = start; row < start + RUN && row < rows; row++)
            found = ids[row] > found ? ids[row] : found;
    largest[blockIdx.x] = found;
}
