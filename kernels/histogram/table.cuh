// A table gathers one block's elements on their way to the output. Each strategy is one, with:
//
//   Table(out, bins, layout)
//   clear()              the whole block, before a barrier
//   add(bin, weight)     any thread; ignores a bin past the end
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

// The whole block calls this. The shuffle hides the address from the compiler, which would
// otherwise work it out anew, from a slow special register, inside every branch.
__device__ __forceinline__ u32 *shared_words() {
    extern __shared__ uint4 dynamic_shared[];
    u32 address = __shfl_sync(ALL_LANES, u32(__cvta_generic_to_shared(dynamic_shared)), 0);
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

// strategy: atomic. No table at all, which is quick only while the lanes hit different bins.
template <class W, class Bin> struct Direct {
    Total<W> *out;
    Bin bins;

    __device__ Direct(Total<W> *out, Bin bins, Layout) : out(out), bins(bins) {}
    __device__ void clear() {}
    __device__ void add(Bin bin, W weight) {
        if (bin >= bins)
            return;
        if constexpr (is_same<W, Unweighted>)
            atomicAdd(out + bin, u64(1));
        else
            atomicAdd(out + bin, f64(Widened<W>(weight)));
    }
    __device__ void end_tile() {}
    __device__ void flush() {}
};
