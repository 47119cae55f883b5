// Counts the rows of indices [rows, k] that hold their label. See docs/accuracy.md.
//
// Knobs:
//   BlockSize  threads in a block
//   Items      rows that a thread has in flight
//   Unroll     indices of each row that it has in flight
//   lanes      threads that share a row, from 1 to 32
//   How        how the counts of threads and blocks are added
#include "common.cuh"

enum Reduce {
    single, // there is one block
    shared, // a tree in shared memory for each block, then add_partials over the blocks
    atomic  // atomics in shared and then in global memory; the last block to add reports
};

// A tally has the number of blocks that have added to it above this bit, and their sum below.
constexpr int TALLY_BITS = 40;

// Returns a bit for each row whose label is among this lane's indices: every lanes-th of the `left`
// from `next` on.
template <int Items, int Unroll, class Index, class Label>
__device__ u32 find_labels(const Index *(&next)[Items], const Label (&label)[Items], i64 left,
                           u32 lanes) {
    u32 hits = 0;
#pragma unroll 1
    for (; left > 0; left -= lanes * Unroll) {
        Index index[Unroll][Items];
#pragma unroll
        for (int u = 0; u < Unroll; u++)
#pragma unroll
            for (int i = 0; i < Items; i++)
                index[u][i] = load_readonly(next[i] + (u * lanes < left ? u * lanes : 0));
#pragma unroll
        for (int i = 0; i < Items; i++) {
#pragma unroll
            for (int u = 0; u < Unroll; u++)
                hits |= (index[u][i] == label[i]) << i;
            next[i] += lanes * Unroll;
        }
    }
    return hits;
}

// A warp takes on adjacent rows, so that between them its lanes read one stretch of the indices.
// Lanes with nothing to read repeat a neighbour's loads, which costs less than a branch.
template <int BlockSize, int Items, int Unroll, class Index, class Label>
__device__ u64 count_correct(const Index *indices, const Label *labels, i64 rows, i64 k,
                             u32 lanes) {
    u32 warp_rows = WARP / lanes, step = BlockSize / WARP * warp_rows;
    u32 lane = threadIdx.x % WARP % lanes, row_in_warp = threadIdx.x % WARP / lanes;
    u32 row_in_step = threadIdx.x / WARP * warp_rows + min(row_in_warp, warp_rows - 1);
    i64 tile = step * Items;
    u64 correct = 0;
    for (i64 first = blockIdx.x * tile; first < rows; first += gridDim.x * tile) {
        const Index *next[Items];
        Label label[Items];
        u32 last = min(rows - first, tile) - 1, present = 0;
#pragma unroll
        for (int i = 0; i < Items; i++) {
            u32 row = min(i * step + row_in_step, last);
            present |= (row == i * step + row_in_step) << i;
            next[i] = indices + (first * k + lane) + row * k;
            label[i] = load_readonly(labels + first + row);
        }
        u32 hits = find_labels<Items, Unroll>(next, label, k - lane, lanes);
        for (u32 distance = 1; distance < lanes; distance *= 2) {
            u32 theirs = __shfl_down_sync(ALL_LANES, hits, distance);
            hits |= lane + distance < lanes ? theirs : 0;
        }
        correct += __popc(hits & present);
    }
    return lane == 0 && row_in_warp < warp_rows ? correct : 0;
}

template <int Lanes> __device__ u64 warp_sum(u64 value) {
#pragma unroll
    for (int distance = Lanes / 2; distance; distance /= 2)
        value += __shfl_down_sync(ALL_LANES, value, distance);
    return value;
}

// Both return the block's sum in its first thread.
template <int BlockSize> __device__ u64 block_sum_by_tree(u64 value) {
    constexpr int warps = BlockSize / WARP;
    __shared__ u64 sums[warps];
    value = warp_sum<WARP>(value);
    if (threadIdx.x % WARP == 0)
        sums[threadIdx.x / WARP] = value;
    __syncthreads();
    return threadIdx.x < WARP ? warp_sum<warps>(sums[threadIdx.x % warps]) : 0;
}

__device__ inline u32 block_sum_by_atomics(u32 value) {
    __shared__ u32 sum;
    if (threadIdx.x == 0)
        sum = 0;
    __syncthreads();
    atomicAdd(&sum, value);
    __syncthreads();
    return sum;
}

__device__ inline void report(u64 correct, i64 rows, u64 *counts, f32 *ratio) {
    counts[0] = correct;
    counts[1] = rows;
    *ratio = rows ? f32(f64(correct) / f64(rows)) : 0;
}

// The tally borrows counts[0].
extern "C" __global__ void clear_tally(u64 *counts) {
    allow_next_kernel();
    counts[0] = 0;
}

// `partials` is only for How == shared.
template <class Index, class Label, Reduce How, int BlockSize, int Items, int Unroll>
__global__ void __launch_bounds__(BlockSize)
    accuracy(const Index *indices, const Label *labels, i64 rows, i64 k, u32 lanes, u64 *partials,
             u64 *counts, f32 *ratio) {
    if (How == shared)
        allow_next_kernel();
    u64 correct = count_correct<BlockSize, Items, Unroll>(indices, labels, rows, k, lanes);
    correct = How == atomic ? block_sum_by_atomics(correct) : block_sum_by_tree<BlockSize>(correct);
    if (threadIdx.x != 0)
        return;
    if (How == single) {
        report(correct, rows, counts, ratio);
    } else if (How == shared) {
        partials[blockIdx.x] = correct;
    } else {
        constexpr u64 one_block = 1ull << TALLY_BITS;
        wait_for_previous_kernel();
        u64 tally = atomicAdd(counts, one_block + correct) + one_block + correct;
        if (tally / one_block == gridDim.x)
            report(tally % one_block, rows, counts, ratio);
    }
}

template <int BlockSize>
__global__ void __launch_bounds__(BlockSize)
    add_partials(const u64 *partials, u32 count, i64 rows, u64 *counts, f32 *ratio) {
    wait_for_previous_kernel();
    u64 correct = 0;
    for (u32 i = threadIdx.x; i < count; i += BlockSize)
        correct += partials[i];
    correct = block_sum_by_tree<BlockSize>(correct);
    if (threadIdx.x == 0)
        report(correct, rows, counts, ratio);
}
