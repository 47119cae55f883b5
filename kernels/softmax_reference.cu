// What the tuner checks segment softmax against: tables [segments, width] of maxima and sums, in
// f64, filled by atomics.
#include "common.cuh"

template <class Index> struct Problem {
    const Index *indices;
    bool by_ids;
    i64 rows, width, segments;

    // An element's place in the tables, or -1 if its row is in no segment.
    __device__ i64 place(i64 element) const {
        const i64 row = element / width;
        i64 segment = by_ids ? indices[row] : -1; // else the last offset that the row has reached
        for (i64 end = segments + 1; !by_ids && segment + 1 < end;) {
            const i64 middle = (segment + end) / 2;
            (indices[middle] <= row ? segment : end) = middle;
        }
        return 0 <= segment && segment < segments ? segment * width + element % width : -1;
    }
};

__device__ inline i64 thread_number() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }

// Bits that are in the order of the numbers.
__device__ inline u64 ordered(f64 x) {
    const u64 bits = bit_cast<u64>(x);
    return bits >> 63 ? ~bits : bits | 1ull << 63;
}
__device__ inline f64 number(u64 bits) {
    return bit_cast<f64>(bits >> 63 ? bits ^ 1ull << 63 : ~bits);
}

template <class T> __device__ f64 exact(T x) { return Widened<T>(x); }

template <class Index> __global__ void flag_strays(Problem<Index> p, int *status) {
    const i64 i = thread_number(), limit = p.by_ids ? p.segments : p.rows + 1;
    if (i < (p.by_ids ? p.rows : p.segments + 1) && (p.indices[i] < 0 || p.indices[i] >= limit))
        raise_flags(status, FLAG_OUT_OF_RANGE);
}

template <class T, class Index>
__global__ void find_maxima(Problem<Index> p, const T *x, u64 *maxima) {
    const i64 i = thread_number(), at = i < p.rows * p.width ? p.place(i) : -1;
    if (at >= 0 && ordered(exact(x[i])) > *(volatile u64 *)&maxima[at])
        atomicMax(&maxima[at], ordered(exact(x[i])));
}

// Sums x * grad, or without grad exp(x - max). A thread takes 64 rows, to spare a long segment
// most of its atomics.
template <class T, class Index>
__global__ void find_sums(Problem<Index> p, const T *x, const T *grad, const u64 *maxima,
                          f64 *sums) {
    const i64 first = thread_number() / p.width * 64, end = min(first + 64, p.rows);
    f64 sum = 0;
    for (i64 row = first; row < end; row++) {
        const i64 i = row * p.width + thread_number() % p.width, at = p.place(i);
        if (at < 0)
            continue;
        sum += grad ? exact(x[i]) * exact(grad[i]) : exp(exact(x[i]) - number(maxima[at]));
        if (row + 1 == end || p.place(i + p.width) != at) {
            atomicAdd(&sums[at], sum);
            sum = 0;
        }
    }
}

template <class T, class Index>
__global__ void write_results(Problem<Index> p, const T *x, const T *grad, const u64 *maxima,
                              const f64 *sums, T *out) {
    const i64 i = thread_number();
    if (i >= p.rows * p.width)
        return;
    const i64 at = p.place(i);
    const f64 result = at < 0 ? 0
                       : grad ? exact(x[i]) * (exact(grad[i]) - sums[at])
                              : exp(exact(x[i]) - number(maxima[at])) / sums[at];
    out[i] = T(Widened<T>(result));
}
