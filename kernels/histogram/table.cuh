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

// strategy: atomic. No table at all: only the lanes of a warp pool what they add to one bin.
template <class W, class Bin> class Direct {
    Total<W> *out;
    Bin bins;

    __device__ static Total<W> pooled(u32 lanes, W weight) {
        if constexpr (is_same<W, Unweighted>) {
            return __popc(lanes);
        } else {
            f64 own = f64(Widened<W>(weight)), sum = 0;
            if (__popc(lanes) == 1)
                return own;
#pragma unroll 1
            for (u32 rest = lanes; rest; rest &= rest - 1)
                sum += __shfl_sync(lanes, own, __ffs(rest) - 1);
            return sum;
        }
    }

  public:
    __device__ Direct(Total<W> *out, Bin bins, Layout) : out(out), bins(bins) {}
    __device__ void clear() {}

    template <int N> __device__ void add(Batch<Bin, N> batch, Batch<W, N> weights) {
        for_each<N>([&](int i) {
            u32 lanes = __match_any_sync(N > 1 ? ALL_LANES : __activemask(), batch.at[i]);
            Total<W> total = pooled(lanes, weights.at[i]);
            if (batch.at[i] < bins && int(threadIdx.x % WARP) == __ffs(lanes) - 1)
                atomicAdd(out + batch.at[i], total);
        });
    }

    __device__ void end_tile() {}
    __device__ void flush() {}
};
