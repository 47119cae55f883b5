// Passes keep scattered atomics in L2, at the price of reading the input once for each. A sample
// shows when that is wasted: the input is sorted, in runs, or crowded into a part of the bins.
#pragma once

#include "binning.cuh"
#include "table.cuh"

// The whole block calls this. Every block draws the same sample, and so gets the same answer.
template <class Bin, class T, class Binning>
__device__ bool one_pass_will_do(const T *x, i64 n, Bin bins, u32 passes, const Binning &bin_of) {
    constexpr u32 REGIONS = 32, NEXT = 33, NEAR = 4096;
    __shared__ u32 in_region[REGIONS];
    if (n <= NEXT)
        return true;
    if (threadIdx.x < REGIONS)
        in_region[threadIdx.x] = 0;
    __syncthreads();

    u64 at = __umul64hi((threadIdx.x + 1) * 0x9e3779b97f4a7c15ull, u64(n - NEXT));
    Bin bin = bins_of<Bin>(bin_of, Batch<T, 1>{{load_readonly(x + at)}}).at[0];
    Bin next = bins_of<Bin>(bin_of, Batch<T, 1>{{load_readonly(x + at + NEXT)}}).at[0];
    bool scattered = bin < bins && max(bin, next) - min(bin, next) > NEAR;
    u32 region = scattered ? u32(bin / (bins / REGIONS + 1)) : 0;
    if (scattered)
        atomicAdd(in_region + region, 1u);
    __syncthreads();

    // L2 still holds the busiest regions, up to two passes' worth.
    u32 own = in_region[region], busier = 0;
#pragma unroll 1
    for (u32 other = 0; other < REGIONS; other++)
        busier += in_region[other] > own || (in_region[other] == own && other < region);
    bool misses = scattered && busier * passes >= 2 * REGIONS;
    return __syncthreads_count(misses) <= int(blockDim.x / 8);
}
