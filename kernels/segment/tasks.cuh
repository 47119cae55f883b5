// Phases of work within one kernel, each of which starts once those ahead of it have ended.
//
// Blocks draw numbered tasks from a counter. A task waits only for lower numbers, which running
// blocks already hold, so any number of resident blocks will do, even one.
#pragma once
#include "machine.cuh"

constexpr int TASK_THREADS = 256, TASK_WARPS = TASK_THREADS / WARP;

// Scratch that starts as zeros.
struct TaskCounters {
    u64 taken, finished;
};

// These order memory as a full fence would here, in less time.
#if __CUDA_ARCH__ >= 700 && !defined(SEGOPS_EMULATED)
__device__ inline void count_with_release(u64 *counter) {
    asm volatile("red.release.gpu.global.add.u64 [%0], 1;" ::"l"(counter) : "memory");
}
__device__ inline u64 load_with_acquire(const u64 *counter) {
    u64 value;
    asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(counter) : "memory");
    return value;
}
#else
__device__ inline void count_with_release(u64 *counter) {
    __threadfence();
    atomicAdd(counter, u64(1));
}
__device__ inline u64 load_with_acquire(const volatile u64 *counter) {
    const u64 value = *counter;
    __threadfence();
    return value;
}
#endif

// Task `task`'s part of `count` things, where `tasks` share them. It starts at a multiple of WARP.
struct TaskRange {
    i64 begin, stop;

    __device__ TaskRange(i64 count, i64 tasks, i64 task) {
        const i64 each = (count + tasks * WARP - 1) / (tasks * WARP) * WARP;
        begin = smaller(task * each, count);
        stop = smaller(begin + each, count);
    }
};

// Every thread of the grid makes one, and goes through the same phases.
class Tasks {
    TaskCounters *counters;
    i64 held, first = 0;

    __device__ void draw(bool has_finished) {
        __shared__ i64 drawn;
        __syncthreads();
        if (threadIdx.x == 0)
            drawn = atomicAdd(&counters->taken, u64(1));
        if (has_finished && threadIdx.x == WARP)
            count_with_release(&counters->finished);
        __syncthreads();
        held = drawn;
    }

  public:
    const int blocks; // that are likely to run at once

    __device__ Tasks(TaskCounters *counters, int blocks) : counters(counters), blocks(blocks) {
        draw(false);
    }

    __device__ void await_earlier_phases() const {
        while (threadIdx.x == 0 && load_with_acquire(&counters->finished) < u64(first))
            __nanosleep(50);
        __syncthreads();
    }

    // Some whole block calls task(i) for each i below `count`.
    template <class Task> __device__ void phase(i64 count, Task task) {
        if (held < first + count)
            await_earlier_phases();
#pragma unroll 1
        for (; held < first + count; draw(true))
            task(held - first);
        first += count;
    }

    // The same with whole warps.
    template <class Task> __device__ void phase_of_warps(i64 count, Task task) {
        phase((count + TASK_WARPS - 1) / TASK_WARPS, [&](i64 group) {
            if (const i64 i = group * TASK_WARPS + warp_id(); i < count)
                task(i);
        });
    }

    // Within a phase of `blocks` tasks, calls visit(i) for this task's part of `count` things.
    template <class Visit> __device__ void for_share(i64 task, i64 count, Visit visit) const {
        const TaskRange range(count, blocks, task);
#pragma unroll 2
        for (i64 i = range.begin + threadIdx.x; i < range.stop; i += TASK_THREADS)
            visit(i);
    }
};
