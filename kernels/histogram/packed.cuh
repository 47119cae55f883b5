// strategy: packed. One byte of shared memory for each bin, so that fewer blocks need read each
// tile. A byte that wraps is made good in the output.
//
// Lanes that add to one word take turns here, and hot bins wrap often. So while the data is
// skewed, full counters for hot bins stand in front, and runs are added several at a time.
#pragma once

#include "table.cuh"

// Full counters for bins that a few lanes name now and then, which are most likely the hot ones.
class HotBins {
    static constexpr u32 BITS = 10, SLOTS = 1 << BITS, FREE = ~0u;
    u32 *keys = pinned(shared_words());

    __device__ static u32 slot_of(u32 bin) { return bin * GOLDEN >> (32 - BITS); }
    __device__ u32 *counter(u32 slot) const { return keys + SLOTS + slot; }

  public:
    // The first word of shared memory that is left free. There is a spare counter before it.
    __device__ u32 *end() const { return counter(SLOTS + 4); }

    __device__ void clear() const {
        fill_words(keys, SLOTS, FREE);
        fill_words(counter(0), SLOTS, 0);
    }

    __device__ void nominate(u32 bin) const { atomicCAS(keys + slot_of(bin), FREE, bin); }

    // Counts the hot bins of a batch, and replaces them with `none`.
    template <int N> __device__ void absorb(Batch<u32, N> &batch, u32 none) const {
        u32 held[N];
        for_each<N>(
            [&](int i) { held[i] = static_cast<volatile u32 *>(keys)[slot_of(batch.at[i])]; });
        for_each<N>([&](int i) {
            bool hit = held[i] == batch.at[i];
            atomicAdd(counter(hit ? slot_of(batch.at[i]) : SLOTS), 1u);
            batch.at[i] = hit ? none : batch.at[i];
        });
    }

    // A barrier must come first.
    __device__ void empty(u64 *out) const {
#pragma unroll 1
        for (u32 slot = threadIdx.x; slot < SLOTS; slot += blockDim.x) {
            if (*counter(slot))
                atomicAdd(out + keys[slot], u64(*counter(slot)));
            keys[slot] = FREE;
            *counter(slot) = 0;
        }
    }
};

// The byte of `bin` in the word `old` has wrapped. Repairs that, and each byte that it carried
// into.
__device__ __noinline__ inline void repair_wrap(u64 *out, u32 bins, u32 bin, u32 old) {
    atomicAdd(out + bin, u64(256));
    for (bool carry = true; carry && ++bin % 4 && bin < bins;) {
        carry = (old >> bin % 4 * 8 & 255) == 255;
        atomicAdd(out + bin, carry ? u64(255) : u64(-1));
    }
}

// WIDTH is how many elements of a batch were neighbours in the input.
template <int WIDTH> class PackedCounters {
    static constexpr u32 TILES_PER_CHECK = 4, TILES_PER_RENEWAL = 32, TOP_BITS = 0x80808080;

    u64 *out;
    u32 bins;
    HotBins hot;
    // Elements that are not for this table add 0 to a word past the bins, one for each lane.
    u32 spare_bin = (bins + 3) / 4 * 4 + threadIdx.x % WARP * 4;
    u32 tiles = 0, sample = 0;
    bool skewed = false;

    template <u32 COUNT, int N> __device__ void add_to_bytes(Batch<u32, N> batch) {
        u32 old[N], fallen = 0; // only a wrap makes the top bit of a byte fall
        for_each<N>([&](int i) {
            u32 bin = batch.at[i];
            u32 step = __funnelshift_l(0, bin < bins ? COUNT : 0, 8 * bin); // shifts modulo 32
            old[i] = atomicAdd(hot.end() + bin / 4, step);
            fallen |= old[i] & ~(old[i] + step);
        });
        if (fallen & TOP_BITS)
            for_each<N>([&](int i) {
                u32 bin = batch.at[i];
                if ((old[i] >> bin % 4 * 8 & 255) + COUNT > 255 && bin < bins)
                    repair_wrap(out, bins, bin, old[i]);
            });
    }

    template <int N> __device__ bool has_any(Batch<u32, N> batch) const {
        u32 least = bins;
        for_each<N>([&](int i) { least = min(least, batch.at[i]); });
        return least < bins;
    }

    // Returns false, having done nothing, unless the batch is all runs.
    template <int RUN, int N> __device__ bool add_runs(Batch<u32, N> batch) {
        if constexpr (N >= RUN) {
            Batch<u32, N / RUN> runs;
            u32 differences = 0;
            for_each<N / RUN>([&](int i) { runs.at[i] = batch.at[i * RUN]; });
            for_each<N>([&](int i) { differences |= batch.at[i] ^ runs.at[i / RUN]; });
            if (differences == 0)
                add_to_bytes<RUN>(runs);
            return differences == 0;
        }
        return false;
    }

    // Returns whether that was all.
    template <int N> __device__ bool add_skewed(Batch<u32, N> &batch) {
        if (!has_any(batch))
            return true;
        hot.absorb(batch, spare_bin);
        if (!has_any(batch))
            return true;
        if (threadIdx.x % WARP == tiles % WARP && batch.at[0] < bins)
            hot.nominate(batch.at[0]);
        return add_runs<4>(batch) || (WIDTH == 2 && add_runs<2>(batch));
    }

  public:
    __device__ PackedCounters(u64 *out, u32 bins, Layout) : out(out), bins(bins) {}

    __device__ void clear() {
        hot.clear();
        fill_words(hot.end(), (bins + 3) / 4 + WARP, 0);
    }

    template <int N> __device__ void add(Batch<u32, N> batch, Batch<Unweighted, N>) {
        sample = batch.at[0];
        for_each<N>([&](int i) { batch.at[i] = min(batch.at[i], spare_bin); });
        if (!skewed || !add_skewed(batch))
            add_to_bytes<1>(batch);
        rejoin_warp<N>();
    }

    __device__ void end_tile() {
        if (tiles++ % TILES_PER_CHECK)
            return;
        bool crowded = __popc(__match_any_sync(ALL_LANES, sample / 4)) > 1;
        skewed = __syncthreads_count(crowded) > int(blockDim.x / 8);
        if (tiles % TILES_PER_RENEWAL == 1) {
            hot.empty(out);
            __syncthreads();
        }
    }

    __device__ void flush() {
        __syncthreads();
        hot.empty(out);
        const u8 *bytes = reinterpret_cast<const u8 *>(hot.end());
#pragma unroll 4
        for (u32 bin = threadIdx.x; bin < bins; bin += blockDim.x)
            if (bytes[bin])
                atomicAdd(out + bin, u64(bytes[bin]));
    }

    __device__ void flush(u8 *bytes) {
        __syncthreads();
        hot.empty(out);
#pragma unroll 4
        for (u32 i = threadIdx.x; 16 * i < bins; i += blockDim.x)
            reinterpret_cast<uint4 *>(bytes)[i] = reinterpret_cast<uint4 *>(hot.end())[i];
    }
};
