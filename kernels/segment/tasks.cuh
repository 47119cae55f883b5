// Phases of work within one kernel, each of which starts once those ahead of it have ended.
//
// Warps draw numbered tasks from a counter. A task waits only for lower numbers, which running
// warps already hold, so any number of resident blocks will do, even one.
#pragma once
#include "disorder.cuh"

// Every thread of the grid makes one, and goes through the same phases.
class Tasks {
    Handover *counters;
    i64 held, first = 0;

    __device__ i64 draw() const {
        return __shfl_sync(ALL_LANES, lane_id() ? 0 : atomicAdd(&counters->tasks_taken, u64(1)), 0);
    }
    __device__ void await_earlier_phases() const {
        const volatile u64 &finished = counters->tasks_finished;
        while (__any_sync(ALL_LANES, finished < u64(first)))
            __nanosleep(1000);
        __threadfence();
    }
    __device__ void finish() const {
        __threadfence();
        __syncwarp();
        if (lane_id() == 0)
            atomicAdd(&counters->tasks_finished, u64(1));
    }

  public:
    __device__ explicit Tasks(Handover *handover) : counters(handover), held(draw()) {}

    // Some whole warp calls task(i) for each i below `count`.
    template <class Task> __device__ void phase(i64 count, Task task) {
        if (held < first + count)
            await_earlier_phases();
#pragma unroll 1
        for (; held < first + count; held = draw()) {
            task(held - first);
            finish();
        }
        first += count;
    }
};
