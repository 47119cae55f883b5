// How the threads of a block, and the blocks of a grid, work together. The whole block calls each
// of these.
#pragma once

#include "../common.cuh"

// The sum of this lane's value and those before it.
__device__ __forceinline__ u32 scan_warp(u32 value) {
#pragma unroll
    for (u32 by = 1; by < WARP; by *= 2) {
        u32 earlier = __shfl_up_sync(ALL_LANES, value, by);
        value += threadIdx.x % WARP >= by ? earlier : 0;
    }
    return value;
}

struct Scanned {
    u32 before, total;
};

// It has one barrier, and needs another before the next call.
template <int THREADS> __device__ __forceinline__ Scanned scan_block(u32 value) {
    __shared__ u32 of_warp[WARP];
    u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, in_warp = scan_warp(value);
    if (lane == WARP - 1)
        of_warp[warp] = in_warp;
    __syncthreads();
    u32 own = lane < THREADS / WARP ? of_warp[lane] : 0, warps = scan_warp(own);
    return {__shfl_sync(ALL_LANES, warps - own, warp) + in_warp - value,
            __shfl_sync(ALL_LANES, warps, WARP - 1)};
}

// Numbered tasks, which blocks take in order. A block only ever waits for tasks that running blocks
// have taken, so the grid need not be resident all at once. It starts as zeros.
struct Queue {
    u32 taken, done;

    __device__ u32 take() {
        __shared__ u32 task;
        __syncthreads();
        if (threadIdx.x == 0)
            task = atomicAdd(&taken, 1u);
        __syncthreads();
        return task;
    }

    // What this block has written is visible to those that await these tasks.
    __device__ void finish(u32 tasks) {
        __syncthreads();
        if (threadIdx.x == 0 && tasks) {
            __threadfence();
            atomicAdd(&done, tasks);
        }
    }

    __device__ void await(u32 tasks) {
        if (threadIdx.x == 0) {
#pragma unroll 1
            while (*static_cast<volatile u32 *>(&done) < tasks)
                __nanosleep(40);
            __threadfence();
        }
        __syncthreads();
    }
};
