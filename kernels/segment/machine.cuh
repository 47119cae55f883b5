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

__device__ inline int warp_prefix_sum(int value) {
#pragma unroll
    for (int step = 1; step < 32; step *= 2) {
        const int earlier = __shfl_up_sync(ALL_LANES, value, step);
        if (lane_id() >= step)
            value += earlier;
    }
    return value;
}

#if __CUDA_ARCH__ >= 800 && !defined(SEGOPS_EMULATED)
__device__ inline void start_copy(uint4 *shared, const uint4 *global) {
    const u32 address = u32(__cvta_generic_to_shared(shared));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global)
                 : "memory");
}
__device__ inline void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }
#else
__device__ inline void start_copy(uint4 *shared, const uint4 *global) { *shared = *global; }
__device__ inline void finish_copies() {}
#endif

#ifndef SEGOPS_EMULATED
__device__ inline void prefetch(const void *global) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}
#else
__device__ inline void prefetch(const void *) {}
#endif

// A warp's copies by the bulk copy engine, one at a time.
#if __CUDA_ARCH__ >= 900 && !defined(SEGOPS_EMULATED)
struct BulkCopier {
    static constexpr bool EXISTS = true;
    u32 barrier, phase = 0;

    __device__ BulkCopier() {
        __shared__ u64 barriers[32];
        barrier = u32(__cvta_generic_to_shared(barriers + warp_id()));
        if (lane_id() == 0)
            asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier) : "memory");
    }
    __device__ void start(uint4 *shared, const uint4 *global, int words) const {
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        __syncwarp();
        if (lane_id() == 0)
            asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%3], %2;"
                         "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                         " [%0], [%1], %2, [%3];" ::"r"(u32(__cvta_generic_to_shared(shared))),
                         "l"(global), "r"(16 * words), "r"(barrier)
                         : "memory");
    }
    __device__ void finish() {
        for (u32 done = 0; !done;)
            asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2;"
                         "selp.u32 %0, 1, 0, p;}"
                         : "=r"(done)
                         : "r"(barrier), "r"(phase)
                         : "memory");
        phase ^= 1;
    }
    static __device__ void prefetch(const uint4 *global, int words) {
        if (lane_id() == 0)
            asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(global),
                         "r"(16 * words));
    }
};
#else
struct BulkCopier {
    static constexpr bool EXISTS = false;
    __device__ void start(uint4 *, const uint4 *, int) const {}
    __device__ void finish() {}
    static __device__ void prefetch(const uint4 *, int) {}
};
#endif
