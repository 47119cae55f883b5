// With tens of thousands of bins, the atomics that add every block's table to the output take as
// long as much of the counting. So each block may leave the low byte of each count in scratch, for
// another kernel to add up. Few counts have more bits than that.
#pragma once

#include "table.cuh"

// A table for each block, in the order of the grid. So a row of tables has a byte for each bin.
struct ByteTables {
    u8 *bytes; // or null, if there is too little scratch
    u32 part_bins;

    __device__ ByteTables(OptionalScratch scratch, u32 blocks, u32 part_bins)
        : bytes(scratch.bytes && scratch.bytes >= i64(blocks) * part_bins ? scratch.data : nullptr),
          part_bins(part_bins) {}

    __device__ u8 *own() const { return bytes + i64(blockIdx.x) * part_bins; }
};

// A block adds up 128 bins. Its 8 warps share out the rows.
template <class S>
__global__ void __launch_bounds__(256)
    merge_tables(OptionalScratch scratch, u32 blocks, u32 parts, u32 part_bins, u32 bins, S *out) {
    constexpr u32 WARPS = 8, LOADS = 18, EVEN_BYTES = 0x00ff00ff;
    __shared__ uint4 sums[WARPS][WARP];
    auto words = reinterpret_cast<const u32 *>(ByteTables(scratch, blocks, part_bins).bytes);
    u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, word = blockIdx.x * WARP + lane;
    u32 rows = blocks / parts, row_words = parts * part_bins / 4;
    wait_for_previous_kernel();
    if (!words)
        return;

    uint4 sum{};
    for (u32 first = warp; first < rows && word < row_words; first += WARPS * LOADS) {
        u32 loaded[LOADS], even = 0, odd = 0;
        for_each<LOADS>([&](int i) {
            u32 row = first + i * WARPS;
            loaded[i] = row < rows ? words[i64(row) * row_words + word] : 0;
        });
        for_each<LOADS>([&](int i) {
            even += loaded[i] & EVEN_BYTES;
            odd += loaded[i] >> 8 & EVEN_BYTES;
        });
        sum = {sum.x + u16(even), sum.y + u16(odd), sum.z + (even >> 16), sum.w + (odd >> 16)};
    }
    sums[warp][lane] = sum;
    __syncthreads();

    u32 bin = blockIdx.x * 4 * WARP + threadIdx.x, count = 0;
    if (threadIdx.x >= 4 * WARP || bin >= bins)
        return;
    for_each<WARPS>([&](int i) { count += reinterpret_cast<u32 *>(sums[i])[threadIdx.x]; });
    atomicAdd(out + bin, S(count));
}
