// strategy: packed. Six bits of shared memory for each bin, so that one block can hold a whole
// vocabulary. A field that wraps is made good in the output.
//
// Lanes that add to one word take turns here, and hot bins wrap often. So a bin that has wrapped
// gets a full counter, and runs are added several at a time.
#pragma once

#include "merge.cuh"

// Full counters, for the bins that are named first.
class HotBins {
    static constexpr u32 BITS = 11, SLOTS = 1 << BITS, FREE = ~0u;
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

    __device__ static void nominate(u32 bin) {
        atomicCAS(shared_words() + slot_of(bin), FREE, bin);
    }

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

using Sixes = Fields<6>;

// Corrects the output for so many wraps of a field, each of which carried 1 into the next.
__device__ __forceinline__ void add_wraps(u64 *out, u32 bins, u32 bin, u64 wraps) {
    atomicAdd(out + bin, wraps * (Sixes::FULL + 1));
    if (++bin % Sixes::PER_WORD && bin < bins)
        atomicAdd(out + bin, -wraps);
}

// The bin that a thread wrapped last. Its further wraps are saved up, or a hot bin whose slot is
// taken would queue on one word of the output.
struct LastWrap {
    u32 bin = ~0u, repeats = 0;

    __device__ void settle(u64 *out, u32 bins) {
        if (repeats)
            add_wraps(out, bins, bin, repeats);
        repeats = 0;
    }
};

// The field of `bin` in the word `old` has wrapped, and so has each full one that it carried into.
__device__ __noinline__ inline LastWrap repair_wrap(u64 *out, u32 bins, u32 bin, u32 old,
                                                    bool in_run, LastWrap last) {
    if (!in_run || bin == last.bin) // most runs are over by now, and would only fill the slots
        HotBins::nominate(bin);
    if (bin == last.bin) {
        last.repeats++;
    } else {
        last.settle(out, bins);
        last.bin = bin;
        add_wraps(out, bins, bin, 1);
    }
    while (++bin % Sixes::PER_WORD && bin < bins && Sixes::of(old, bin) == Sixes::FULL)
        add_wraps(out, bins, bin, 1);
    return last;
}

// WIDTH is how many elements of a batch were neighbours in the input.
template <int WIDTH> class PackedCounters {
    static constexpr u32 TILES_PER_CHECK = 16, TOP_BITS = 0x20820820;

    u64 *out;
    u32 bins;
    HotBins hot;
    // Elements that are not for this table add 0 to a word past the bins, one for each lane.
    u32 spare_bin = (words() + threadIdx.x % WARP) * Sixes::PER_WORD;
    u32 tiles = 0;
    LastWrap last;

    __device__ u32 words() const { return (bins + Sixes::PER_WORD - 1) / Sixes::PER_WORD; }

    template <u32 COUNT, int N> __device__ void add_to_fields(Batch<u32, N> batch) {
        u32 old[N], fallen = 0; // only a wrap makes the top bit of a field fall
        for_each<N>([&](int i) {
            u32 bin = batch.at[i], word = __umulhi(bin, ~0u / Sixes::PER_WORD + 1);
            u32 step = (bin < bins ? COUNT : 0) << (6 * bin - 30 * word);
            old[i] = atomicAdd(hot.end() + word, step);
            fallen |= old[i] & ~(old[i] + step);
        });
        if (fallen & TOP_BITS)
            for_each<N>([&](int i) {
                u32 bin = batch.at[i];
                if (Sixes::of(old[i], bin) + COUNT > Sixes::FULL && bin < bins)
                    last = repair_wrap(out, bins, bin, old[i], COUNT > 1, last);
            });
    }

    // Returns false, having done nothing, unless the batch is all runs.
    template <int RUN, int N> __device__ bool add_runs(Batch<u32, N> batch) {
        if constexpr (N >= RUN) {
            Batch<u32, N / RUN> runs;
            u32 differences = 0;
            for_each<N / RUN>([&](int i) { runs.at[i] = batch.at[i * RUN]; });
            for_each<N>([&](int i) { differences |= batch.at[i] ^ runs.at[i / RUN]; });
            if (differences == 0)
                add_to_fields<RUN>(runs);
            return differences == 0;
        }
        return false;
    }

    __device__ void empty_all_but_fields() {
        last.settle(out, bins);
        __syncthreads();
        hot.empty(out);
    }

  public:
    __device__ PackedCounters(u64 *out, u32 bins, Layout) : out(out), bins(bins) {}

    __device__ void clear() {
        hot.clear();
        fill_words(hot.end(), words() + WARP, 0);
    }

    template <int N> __device__ void add(Batch<u32, N> batch, Batch<Unweighted, N>) {
        for_each<N>([&](int i) { batch.at[i] = min(batch.at[i], spare_bin); });
        hot.absorb(batch, spare_bin);
        if (!add_runs<4>(batch) && !(WIDTH == 2 && add_runs<2>(batch)))
            add_to_fields<1>(batch);
        rejoin_warp<N>();
    }

    // Starts afresh if a very hot bin has found its slot taken.
    __device__ void end_tile() {
        if (++tiles % TILES_PER_CHECK)
            return;
        if (__syncthreads_count(last.repeats) > int(blockDim.x / 64)) {
            hot.empty(out);
            __syncthreads();
        }
        last.settle(out, bins);
    }

    __device__ void flush() {
        empty_all_but_fields();
#pragma unroll 4
        for (u32 bin = threadIdx.x; bin < bins; bin += blockDim.x)
            if (u32 count = Sixes::of(hot.end()[bin / Sixes::PER_WORD], bin))
                atomicAdd(out + bin, u64(count));
    }

    __device__ void flush(u8 *fields) {
        empty_all_but_fields();
#pragma unroll 4
        for (u32 i = threadIdx.x; 4 * i < words(); i += blockDim.x)
            reinterpret_cast<uint4 *>(fields)[i] = reinterpret_cast<uint4 *>(hot.end())[i];
    }
};
