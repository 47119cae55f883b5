// A table gathers one block's elements on their way to the output. Each strategy is one, with:
//
//   Table(out, bins, layout)
//   clear()              the whole block, before a barrier
//   add(bins, weights)   a batch; ignores bins past the end
//   end_tile()           the whole block, after each tile
//   flush()              the whole block; adds what the table holds to the output
//   flush(fields)        the same, but each count's low bits go to scratch; see merge.cuh
#pragma once

#include "input.cuh"

// A table reads only the sizes that it has. Both are powers of two.
struct Layout {
    u32 copies; // of each counter, up to 32, for the lanes to share out
    u32 slots;  // of a cache
};

// As much as the caller could spare, perhaps none.
struct OptionalScratch {
    u8 *data;
    i64 bytes;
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

// The shared word that lies so many bytes further, in one instruction.
__device__ __forceinline__ u32 *word_at(u32 *words, u32 bytes) {
    u32 address = u32(__cvta_generic_to_shared(words)) + bytes;
    return static_cast<u32 *>(__cvta_shared_to_generic(address));
}

__device__ __forceinline__ u32 *word_at(u32 *words, u32 index, u32 copies) {
    return word_at(words, index * (4 * copies));
}
