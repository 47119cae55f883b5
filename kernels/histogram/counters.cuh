// strategy: smem. A 32-bit counter in shared memory for each bin.
//
// The hardware merges the lanes that add 1 to the same word, so hot bins cost nothing. The space
// gives no block 2^32 elements, so no counter wraps.
#pragma once

#include "table.cuh"

// The sum of a counter's copies. Each lane starts at another, to spread over the banks.
__device__ __forceinline__ u32 sum_copies(const u32 *counter, u32 copies) {
    u32 sum = 0;
#pragma unroll 4
    for (u32 i = 0; i < copies; i++)
        sum += counter[(threadIdx.x + i) & (copies - 1)];
    return sum;
}

class Counters {
    u64 *out;
    u32 bins, copies;
    u32 *counters = shared_words();

    // Shuffles each row of 32, or evenly spaced bins could all share a bank.
    __device__ static u32 place(u32 bin) {
        return bin ^ (__umulhi(bin / WARP * WARP, GOLDEN) % WARP);
    }

  public:
    __device__ Counters(u64 *out, u32 bins, Layout layout)
        : out(out), bins(bins), copies(layout.copies) {}

    __device__ void clear() { fill_words(counters, (bins / WARP + 1) * WARP * copies, 0); }

    // Other bins go to a spare counter, as an atomic under a condition costs a branch.
    template <int N> __device__ void add(Batch<u32, N> batch, Batch<Unweighted, N>) {
        for_each<N>([&](int i) {
            u32 at = place(min(batch.at[i], bins));
            atomicAdd(word_at(counters + own_copy(copies), at, copies), 1u);
        });
    }

    __device__ void end_tile() {}

    __device__ void flush() {
        __syncthreads();
#pragma unroll 1
        for (u32 bin = threadIdx.x; bin < bins; bin += blockDim.x)
            if (u32 count = sum_copies(counters + place(bin) * copies, copies))
                atomicAdd(out + bin, u64(count));
    }

    // There must be one copy.
    __device__ void flush(u8 *bytes) {
        __syncthreads();
#pragma unroll 4
        for (u32 bin = threadIdx.x; bin < bins; bin += blockDim.x) {
            u32 count = counters[place(bin)];
            bytes[bin] = u8(count);
            if (count > 255)
                atomicAdd(out + bin, u64(count & ~255u));
        }
    }
};

// One-byte input arrives too fast to bin each element, so this counts the 256 values and bins
// those at the end. Each lane has its own copy, and so its own bank.
class ByteCounters {
    static constexpr u32 VALUES = 256;
    u32 *counters = shared_words();

  public:
    __device__ void clear() { fill_words(counters, VALUES * WARP + VALUES, 0); }

    template <class T, int N> __device__ void add(Batch<T, N> values) {
        for_each<N>([&](int i) {
            atomicAdd(word_at(counters + own_copy(WARP), u8(values.at[i]), WARP), 1u);
        });
    }

    // Returns whether this thread met a value with no bin.
    template <class T, class Bin, class Binning>
    __device__ bool flush(u64 *out, Bin bins, const Binning &bin_of) {
        u32 *low_bins = counters + VALUES * WARP; // where many values may share a bin
        bool dropped = false;
        __syncthreads();
        for (u32 value = threadIdx.x; value < VALUES; value += blockDim.x) {
            u32 count = sum_copies(counters + value * WARP, WARP);
            Bin bin = bin_of(T(value));
            if (bin >= bins)
                dropped |= count != 0;
            else if (bin < VALUES)
                atomicAdd(low_bins + bin, count);
            else if (count)
                atomicAdd(out + bin, u64(count));
        }
        __syncthreads();
        for (u32 bin = threadIdx.x; bin < VALUES; bin += blockDim.x)
            if (low_bins[bin])
                atomicAdd(out + bin, u64(low_bins[bin]));
        return dropped;
    }
};
