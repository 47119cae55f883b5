// The gradient for the weights of a gathered sum: for each row and head, the dot product of
// grad[ids[row]] and x[index[row]]. See docs/gather.md.
//
// Knobs:
//   lanes   threads that share a product; a power of two, up to a warp
#include "gather/indices.cuh"
#include "segment/values.cuh"

constexpr int ROWS = 4; // adjacent ones for each thread, with two loads each

template <class T, int N>
__global__ void __launch_bounds__(256, 3)
    dot_rows(const T *grad, const T *x, Indices ids, Indices index, u32 rows, u32 segments,
             u32 table, u32 heads, u32 head_vectors, u32 lanes, T *out) {
    using Row = Packed<T, N>;
    const u64 team = (u64(blockIdx.x) * blockDim.x + threadIdx.x) >> (__ffs(lanes) - 1);
    const u64 first_row = team / heads * ROWS;
    const u32 head = u32(team % heads), lane = threadIdx.x & (lanes - 1);
    i64 segment[ROWS], source[ROWS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        source[k] = i64(smaller<u64>(first_row + k, rows - 1));
        segment[k] = ids[source[k]];
    }
    if (index.array) {
#pragma unroll
        for (int k = 0; k < ROWS; k++)
            source[k] = index[source[k]];
    }
    // A dropped row reads row 0, so that the loads need no branch.
    const Row *left[ROWS], *right[ROWS];
    bool is_kept[ROWS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        is_kept[k] = (u64(segment[k]) < segments) & (u64(source[k]) < table);
        const auto start = [&](const T *array, i64 row) {
            return reinterpret_cast<const Row *>(array) +
                   (u64(is_kept[k] ? u32(row) : 0) * heads + head) * head_vectors;
        };
        left[k] = start(grad, segment[k]), right[k] = start(x, source[k]);
    }
    Widened<T> sums[ROWS] = {};
#pragma unroll 1
    for (u32 vector = lane; vector < (segments && table ? head_vectors : 0); vector += lanes) {
        Row a[ROWS], b[ROWS];
#pragma unroll
        for (int k = 0; k < ROWS; k++)
            a[k] = load_readonly(left[k] + vector), b[k] = load_readonly(right[k] + vector);
#pragma unroll
        for (int k = 0; k < ROWS; k++)
#pragma unroll
            for (int i = 0; i < N; i++)
                sums[k] += a[k].get(i) * b[k].get(i);
    }
#pragma unroll 1
    for (u32 step = lanes / 2; step; step /= 2)
#pragma unroll
        for (int k = 0; k < ROWS; k++)
            sums[k] += __shfl_xor_sync(ALL_LANES, sums[k], step);
#pragma unroll
    for (int k = 0; k < ROWS; k++)
        if (lane == 0 && first_row + k < rows)
            out[(first_row + k) * heads + head] = T(is_kept[k] ? sums[k] : 0);
}
