// strategy: packed. One byte of shared memory for each bin, so that fewer blocks need read each
// tile. A byte that wraps is made good in the output.
//
// Lanes that add to one word take turns here, and hot bins wrap often. So while the data is
// skewed, a small cache of full counters stands in front.
#pragma once

#include "cache.cuh"

// If adding to the word `old` wrapped the byte of `bin`, repairs that and each byte it carried
// into.
__device__ __noinline__ inline void repair_wrap(u64 *out, u32 bins, u32 bin, u32 old) {
    for (u64 carry = 0; bin < bins; carry = 1) {
        bool wrapped = (old >> bin % 4 * 8 & 255) == 255;
        if (wrapped || carry)
            atomicAdd(out + bin, (wrapped ? 256 : 0) - carry);
        if (!wrapped || ++bin % 4 == 0)
            return;
    }
}

class PackedCounters {
    static constexpr u32 TILES_PER_CHECK = 4, TOP_BITS = 0x80808080;

    u64 *out;
    u32 bins;
    CachedCounts<u32> cache;
    // Elements that are not for this table add 0 to a word past the bins, one for each lane.
    u32 spare_bin = (bins + 3) / 4 * 4 + threadIdx.x % WARP * 4;
    u32 tiles = 0, sample = 0;
    bool skewed = false;

    template <int N> __device__ void add_to_bytes(Batch<u32, N> batch) {
        u32 old[N], fallen = 0; // only a wrap makes the top bit of a byte fall
        for_each<N>([&](int i) {
            u32 bin = min(batch.at[i], spare_bin);
            u32 one = __funnelshift_l(0, bin < bins, 8 * bin); // shifts modulo 32
            old[i] = atomicAdd(cache.end() + bin / 4, one);
            fallen |= old[i] & ~(old[i] + one);
        });
        if (fallen & TOP_BITS)
            for_each<N>([&](int i) {
                if ((old[i] >> batch.at[i] % 4 * 8 & 255) == 255)
                    repair_wrap(out, bins, batch.at[i], old[i]);
            });
    }

  public:
    __device__ PackedCounters(u64 *out, u32 bins, Layout layout)
        : out(out), bins(bins), cache(out, bins, layout) {}

    __device__ void clear() {
        cache.clear();
        fill_words(cache.end(), (bins + 3) / 4 + WARP, 0);
    }

    template <int N> __device__ void add(Batch<u32, N> batch, Batch<Unweighted, N>) {
        sample = batch.at[0];
        if (!skewed || cache.absorb(batch))
            add_to_bytes(batch);
        rejoin_warp<N>();
    }

    __device__ void end_tile() {
        if (tiles++ % TILES_PER_CHECK)
            return;
        bool crowded = __popc(__match_any_sync(ALL_LANES, sample / 4)) > 1;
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
