// A table gathers one block's elements on their way to the output. Each strategy is one, with:
//
//   Table(out, bins, layout)
//   clear()              the whole block, before a barrier
//   add(bins, weights)   a batch; ignores bins past the end
//   end_tile()           the whole block, after each tile
//   flush()              the whole block; adds what the table holds to the output
#pragma once

#include "input.cuh"

// A table reads only the sizes that it has. Both are powers of two.
struct Layout {
    u32 copies; // of each counter, up to 32, for the lanes to share out
    u32 slots;  // of a cache
};

// 2^32 over the golden ratio: the top bits of its multiples are spread evenly.
constexpr u32 GOLDEN = 0x9e3779b1;

// What the output holds.
template <class W> using Total = Select<is_same<W, Unweighted>, u64, f64>;

__device__ __forceinline__ u32 *shared_words() {
    extern __shared__ uint4 dynamic_shared[];
    return reinterpret_cast<u32 *>(dynamic_shared);
}

// The whole warp calls this. The shuffle keeps a shared address in a register, where the compiler
// would work it out anew for each element, from slow special registers.
__device__ __forceinline__ u32 *pinned(u32 *word) {
    u32 address = __shfl_sync(ALL_LANES, u32(__cvta_generic_to_shared(word)), threadIdx.x);
    return static_cast<u32 *>(__cvta_shared_to_generic(address));
}

// The whole block calls this. It rounds up to 16 bytes.
__device__ __forceinline__ void fill_words(void *words, u32 count, u32 value) {
#pragma unroll 1
    for (u32 i = threadIdx.x; 4 * i < count; i += blockDim.x)
        static_cast<uint4 *>(words)[i] = uint4{value, value, value, value};
}

__device__ __forceinline__ u32 own_copy(u32 copies) { return threadIdx.x & (copies - 1); }

// words + index * copies, in one instruction.
__device__ __forceinline__ u32 *word_at(u32 *words, u32 index, u32 copies) {
    u32 address = u32(__cvta_generic_to_shared(words)) + index * (4 * copies);
    return static_cast<u32 *>(__cvta_shared_to_generic(address));
}

// strategy: atomic. No table at all. Where a warp sees that bins repeat, its lanes pool them.
template <class W, class Bin> class Direct {
    Total<W> *out;
    Bin bins;

    __device__ static Total<W> amount_of(W weight) {
        if constexpr (is_same<W, Unweighted>)
            return 1;
        else
            return f64(Widened<W>(weight));
    }

    // The sum over `lanes`, in the first of them. Each step halves those that still hold a share.
    __device__ static Total<W> pooled(u32 lanes, Total<W> amount) {
        if constexpr (is_same<W, Unweighted>)
            return __popc(lanes);
        u32 lane = threadIdx.x % WARP, later = lanes >> lane >> 1 << lane << 1;
        u32 rank = __popc(lanes & ((1u << lane) - 1));
#pragma unroll 1
        for (; __any_sync(ALL_LANES, later); rank /= 2) {
            Total<W> next = __shfl_sync(ALL_LANES, amount, __ffs(later) - 1);
            amount += later ? next : 0;
            later &= __ballot_sync(ALL_LANES, rank % 2 == 0);
        }
        return amount;
    }

    __device__ __noinline__ static void add_pooled(Total<W> *out, Bin bins, Bin bin,
                                                   Total<W> amount) {
        u32 lanes = __match_any_sync(ALL_LANES, bin);
        amount = pooled(lanes, amount);
        if (bin < bins && int(threadIdx.x % WARP) == __ffs(lanes) - 1)
            atomicAdd(out + bin, amount);
    }

  public:
    __device__ Direct(Total<W> *out, Bin bins, Layout) : out(out), bins(bins) {}
    __device__ void clear() {}

    template <int N> __device__ void add(Batch<Bin, N> batch, Batch<W, N> weights) {
        bool repeats = false;
        if constexpr (N > 1)
            repeats =
                __any_sync(ALL_LANES, batch.at[0] == __shfl_xor_sync(ALL_LANES, batch.at[1], 1));
        if (repeats)
            for_each<N>(
                [&](int i) { add_pooled(out, bins, batch.at[i], amount_of(weights.at[i])); });
        else
            for_each<N>([&](int i) {
                if (batch.at[i] < bins)
                    atomicAdd(out + batch.at[i], amount_of(weights.at[i]));
            });
    }

    __device__ void end_tile() {}
    __device__ void flush() {}
};
