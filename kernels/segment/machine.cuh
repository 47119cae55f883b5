// Small helpers over the hardware. Each piece of PTX has a plain alternative.
#pragma once
#include "../common.cuh"

template <class T> __device__ T smaller(T a, T b) { return a < b ? a : b; }
template <class T> __device__ T larger(T a, T b) { return a > b ? a : b; }
template <class T> __device__ T clamped(T v, T low, T high) {
    return smaller(larger(v, low), high);
}

__device__ inline int lane_id() { return threadIdx.x & 31; }
__device__ inline int warp_id() { return threadIdx.x >> 5; }

// The lowest `count` bits, or all from 32 up.
__device__ inline u32 low_bits(int count) { return count < 32 ? (1u << count) - 1 : ~0u; }

__device__ inline char *dynamic_shared() {
    extern __shared__ uint4 segment_shared[];
    return (char *)segment_shared;
}

template <class Visit> __device__ void for_each_in_grid(i64 count, Visit visit) {
#pragma unroll 1
    for (i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x; i < count;
         i += i64(gridDim.x) * blockDim.x)
        visit(i);
}

template <class T> __device__ T warp_prefix_sum(T value) {
#pragma unroll
    for (int step = 1; step < 32; step *= 2) {
        const T earlier = __shfl_up_sync(ALL_LANES, value, step);
        if (lane_id() >= step)
            value += earlier;
    }
    return value;
}

#if __CUDA_ARCH__ >= 800 && !defined(SEGOPS_EMULATED)
// Copies a word that is read only once. Letting it leave L2 first keeps the results there.
__device__ inline void start_copy(uint4 *shared, const uint4 *global) {
    const u32 address = u32(__cvta_generic_to_shared(shared));
    u64 policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"(address),
                 "l"(global), "l"(policy)
                 : "memory");
}
__device__ inline void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

__device__ inline f32 min_or_nan(f32 a, f32 b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
__device__ inline f32 max_or_nan(f32 a, f32 b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#else
__device__ inline void start_copy(uint4 *shared, const uint4 *global) { *shared = *global; }
__device__ inline void finish_copies() {}
#endif

template <class T> __device__ T min_or_nan(T a, T b) { return a < b || a != a ? a : b; }
template <class T> __device__ T max_or_nan(T a, T b) { return a > b || a != a ? a : b; }

#ifndef SEGOPS_EMULATED
__device__ inline void prefetch(const void *global) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}
// A cached load that the compiler cannot put off until its use.
__device__ inline i64 load_now(const i64 *global) { return __ldca(global); }
#else
__device__ inline void prefetch(const void *) {}
__device__ inline i64 load_now(const i64 *global) { return *global; }
#endif

// Hides how an address came about, so that adding a row to it stays one instruction.
__device__ inline const char *opaque(const void *address) {
#ifndef SEGOPS_EMULATED
    asm("" : "+l"(address));
#endif
    return static_cast<const char *>(address);
}

// Sees what other blocks have written meanwhile.
__device__ inline i64 load_fresh(const volatile i64 *global) { return *global; }

// Brings the whole 16-byte words of a range into L2, where one instruction can.
#if __CUDA_ARCH__ >= 900 && !defined(SEGOPS_EMULATED)
__device__ inline void prefetch_range(const void *start, int bytes) {
    const u64 from = (u64(start) + 15) & ~15ull, to = (u64(start) + bytes) & ~15ull;
    if (to > from)
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(u32(to - from)));
}
#else
__device__ inline void prefetch_range(const void *, int) {}
#endif
