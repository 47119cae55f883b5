// The least and the greatest finite value, over a thread, a block or a grid.
#pragma once

#include "binning.cuh"
#include "input.cuh"

// With nothing added, lo > hi.
template <class V> struct Extremes {
    V lo, hi;

    __device__ static V top() {
        if constexpr (is_float<V>)
            return V(bit_cast<f32>(0x7f800000));
        else
            return V(~0ull >> (65 - 8 * sizeof(V)));
    }
    __device__ static Extremes none() { return {top(), is_float<V> ? -top() : -top() - 1}; }

    __device__ void merge(V other_lo, V other_hi) {
        lo = min(lo, other_lo);
        hi = max(hi, other_hi);
    }

    __device__ void add(V x) {
        if constexpr (is_float<V>)
            if (!isfinite(x))
                return;
        merge(x, x);
    }

    __device__ void merge_warp() {
        for (int by = WARP / 2; by; by /= 2)
            merge(__shfl_xor_sync(ALL_LANES, lo, by), __shfl_xor_sync(ALL_LANES, hi, by));
    }

    // Every thread gets the result. Once for each kernel.
    __device__ void merge_block() {
        __shared__ Extremes of_warp[WARP];
        u32 lane = threadIdx.x % WARP;
        merge_warp();
        if (lane == 0)
            of_warp[threadIdx.x / WARP] = *this;
        __syncthreads();
        *this = lane < blockDim.x / WARP ? of_warp[lane] : none();
        merge_warp();
    }
};

// The type in which values of T are compared.
template <class T> using Compared = Select<is_float<T> || sizeof(T) == 8, Widened<T>, i32>;

// The extremes of this block's share. It walks backward, so that a count that follows finds the
// start of the input in L2.
template <class T, int LOADS>
__device__ Extremes<Compared<T>> extremes_of_share(const T *x, i64 n) {
    auto found = Extremes<Compared<T>>::none();
    auto add = [&](auto values, auto) {
        for_each<decltype(values)::size>([&](int i) { found.add(values.at[i]); });
    };
    Input<T, Unweighted, Reading<LOADS, false, false, true>> input(x, nullptr, n);
    input.walk(
        {blockIdx.x, gridDim.x}, [] {}, add, [] {});
    found.merge_block();
    return found;
}

// Joins what the blocks of an earlier kernel found.
template <class T>
__device__ Range<Bound<T>> join_ranges(const Range<Bound<T>> *ranges, int count) {
    using V = Compared<T>;
    auto found = Extremes<V>::none();
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        found.merge(V(ranges[i].lo), V(ranges[i].hi));
    found.merge_block();
    return {found.lo, found.hi};
}
