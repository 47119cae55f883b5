// With tens of thousands of bins, the atomics that add every block's table to the output take as
// long as much of the counting. So each block may leave the low bits of each count in scratch, for
// another kernel to add up. Few counts have more bits than that.
#pragma once

#include "table.cuh"

// Counts of so many bits, side by side in words.
template <u32 BITS> struct Fields {
    static constexpr u32 PER_WORD = 32 / BITS, FULL = (1 << BITS) - 1;

    // The count of `bin`, in the word that holds it.
    __device__ static u32 of(u32 word, u32 bin) { return word >> bin % PER_WORD * BITS & FULL; }
};

// Scratch has a table for each block, in the order of the grid. Returns null if it is too small.
__device__ inline u8 *table_in(OptionalScratch scratch, u32 block, u32 blocks, u32 table_bytes) {
    bool fits = scratch.bytes && scratch.bytes >= i64(blocks) * table_bytes;
    return fits ? scratch.data + i64(block) * table_bytes : nullptr;
}

// The tables of all parts make a row, with a field for each bin. A block adds up 32 words of each
// row, and its 8 warps share out the rows.
template <u32 BITS>
__global__ void __launch_bounds__(256) merge_tables(OptionalScratch scratch, u32 blocks, u32 parts,
                                                    u32 table_bytes, u32 bins, u64 *out) {
    constexpr u32 WARPS = 8, LOADS = 17, PER_WORD = Fields<BITS>::PER_WORD;
    __shared__ u32 of_warp[WARPS][WARP * PER_WORD];
    auto words = reinterpret_cast<const u32 *>(table_in(scratch, 0, blocks, table_bytes));
    u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, word = blockIdx.x * WARP + lane;
    u32 rows = blocks / parts, row_words = parts * table_bytes / 4;
    wait_for_previous_kernel();
    if (!words)
        return;

    // Every other one of the first four fields, so that each has room for a sum.
    constexpr u32 EVEN = Fields<BITS>::FULL * (1 + (1 << 2 * BITS)), WIDE = (1 << 2 * BITS) - 1;
    u32 sums[PER_WORD] = {};
    for (u32 first = warp; first < rows && word < row_words; first += WARPS * LOADS) {
        u32 loaded[LOADS], pairs[2] = {};
        for_each<LOADS>([&](int i) {
            u32 row = first + i * WARPS;
            loaded[i] = row < rows ? words[i64(row) * row_words + word] : 0;
        });
        for_each<LOADS>([&](int i) {
            for_each<2>([&](int j) { pairs[j] += loaded[i] >> j * BITS & EVEN; });
            if constexpr (PER_WORD == 5)
                sums[4] += Fields<BITS>::of(loaded[i], 4);
        });
        for_each<4>([&](int j) { sums[j] += pairs[j % 2] >> j / 2 * 2 * BITS & WIDE; });
    }
    for_each<PER_WORD>([&](int j) { of_warp[warp][lane * PER_WORD + j] = sums[j]; });
    __syncthreads();

    u32 bin = blockIdx.x * WARP * PER_WORD + threadIdx.x, count = 0;
    if (threadIdx.x >= WARP * PER_WORD || bin >= bins)
        return;
    for_each<WARPS>([&](int i) { count += of_warp[i][threadIdx.x]; });
    atomicAdd(out + bin, u64(count));
}
