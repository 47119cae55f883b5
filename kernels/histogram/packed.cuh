// strategy: packed. One byte of shared memory for each bin, so that fewer blocks need read each
// tile. A byte that wraps is made good in the output.
//
// Lanes that add to one word take turns here, and hot bins wrap often. So while the data is
// skewed, a small cache of full counters stands in front.
#pragma once

#include "cache.cuh"

// The byte of `bin` in the word `old` has wrapped, and carried into the bytes above it.
__device__ __noinline__ inline void repair_carry(u64 *out, u32 bins, u32 bin, u32 old) {
    atomicAdd(out + bin, u64(256));
    while (++bin % 4 && bin < bins) {
        bool wrapped = (old >> bin % 4 * 8 & 255) == 255;
        atomicAdd(out + bin, wrapped ? u64(255) : u64(-1));
        if (!wrapped)
            break;
    }
}

class PackedCounters {
    static constexpr u32 TILES_PER_CHECK = 4;

    u64 *out;
    u32 bins;
    CachedCounts<u32> cache;
    u32 tiles = 0, last_bin = 0;
    bool skewed = false;

  public:
    __device__ PackedCounters(u64 *out, u32 bins, Layout layout)
        : out(out), bins(bins), cache(out, bins, layout) {}

    __device__ void clear() {
        cache.clear();
        fill_words(cache.end(), (bins + 3) / 4, 0);
    }

    __device__ void add(u32 bin, Unweighted) {
        last_bin = bin;
        if (bin >= bins || (skewed && cache.try_add(bin)))
            return;
        u32 shift = bin % 4 * 8, old = atomicAdd(cache.end() + bin / 4, 1u << shift);
        if ((~old & 255u << shift) == 0)
            repair_carry(out, bins, bin, old);
    }

    __device__ void end_tile() {
        if (tiles++ % TILES_PER_CHECK)
            return;
        bool crowded = __popc(__match_any_sync(ALL_LANES, last_bin / 4)) >= 5;
        skewed = __syncthreads_count(crowded) > int(blockDim.x / 8);
        cache.end_tile();
    }

    __device__ void flush() {
        cache.flush();
        const u8 *bytes = reinterpret_cast<const u8 *>(cache.end());
#pragma unroll 4
        for (u32 bin = threadIdx.x; bin < bins; bin += blockDim.x)
            if (bytes[bin])
                atomicAdd(out + bin, u64(bytes[bin]));
    }
};
