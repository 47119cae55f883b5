// Totals in global memory that atomics work on.
#pragma once
#include "values.cuh"

#if __CUDA_ARCH__ >= 900 && !defined(SEGOPS_EMULATED)
constexpr int WIDEST_ATOMIC = 4;
__device__ inline void add_atomically(Vector<f32, 4> *to, Vector<f32, 4> v) {
    asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(to), "f"(v.at[0]),
                 "f"(v.at[1]), "f"(v.at[2]), "f"(v.at[3])
                 : "memory");
}
__device__ inline void add_atomically(Vector<f32, 2> *to, Vector<f32, 2> v) {
    asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(to), "f"(v.at[0]), "f"(v.at[1])
                 : "memory");
}
#else
constexpr int WIDEST_ATOMIC = 1;
#endif

template <class Cell> __device__ void add_atomically(Vector<Cell, 1> *to, Vector<Cell, 1> v) {
    atomicAdd(to->at, v.at[0]);
}

// All start as zero bits. A min or max is kept as an unsigned number that is greater the better the
// value is, and greatest for NaN.
template <class T, int N, How HOW> struct Cells {
    using Total = Widened<T>;
    using Bits = Select<sizeof(Total) == 8, u64, u32>;
    static constexpr bool ADDS = HOW == How::sum || HOW == How::mean;
    using Cell = Select<ADDS && is_float<T>, Total, Bits>;
    static constexpr int SIZE = !is_same<Cell, f32> ? 1 : N < WIDEST_ATOMIC ? N : WIDEST_ATOMIC;
    static constexpr Bits SIGN = Bits(1) << (8 * sizeof(Bits) - 1);
    using Group = Vector<Cell, SIZE>; // what one atomic takes

    static __device__ Cell encode(Total value) {
        if constexpr (ADDS) {
            return bit_cast<Cell>(value);
        } else {
            const Bits bits = bit_cast<Bits>(value);
            const Bits ordered = is_float<T> && bits & SIGN ? ~bits : bits ^ SIGN;
            return value != value ? ~Bits(0) : HOW == How::max ? ordered : ~ordered;
        }
    }
    static __device__ Total decode(Cell cell) {
        if constexpr (ADDS) {
            return bit_cast<Total>(cell);
        } else {
            const Bits ordered = HOW == How::max ? cell : ~cell;
            return bit_cast<Total>(is_float<T> && !(ordered & SIGN) ? ~ordered : ordered ^ SIGN);
        }
    }
    // Whether a cell alone does not give a segment's result, be that empty or not.
    static __device__ bool needs_sizes(Total fill) {
        return HOW == How::mean || (ADDS ? bit_cast<Bits>(fill) != 0 : !is_float<T>);
    }
    // Atomics on f32 take subnormal numbers for zero, which next to a value this small would show.
    static __device__ bool is_too_small(Cell cell) {
        if constexpr (is_same<Cell, f32>)
            return (bit_cast<u32>(cell) << 1) - 1 < 17u << 24;
        return false;
    }
    static __device__ void combine(Group *to, Group group) {
        if constexpr (ADDS)
            add_atomically(to, group);
        else
            atomicMax(to->at, group.at[0]);
    }
};
