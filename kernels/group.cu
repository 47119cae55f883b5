// Groups rows by id, keeping their order within a group; see docs/gather.md.
#include "segment/sort.cuh"

// A block takes adjacent groups. It searches only among their rows, which soon are in its L1.
__device__ void find_offsets(const Path &sorted, const TaskRange &groups, u32 *offsets) {
    constexpr int BATCH = 4;
    __shared__ u32 bounds[2];
    const u32 *keys = (const u32 *)sorted.indices;
    if (warp_id() < 2) {
        const i64 group = warp_id() ? groups.stop : groups.begin;
        const i64 place = warp_search(0, sorted.rows, [&](i64 i) { return keys[i] >= group; });
        if (lane_id() == 0)
            bounds[warp_id()] = u32(place);
    }
    __syncthreads();
    const u32 from = bounds[0], to = bounds[1];
#pragma unroll 1
    for (i64 base = groups.begin + threadIdx.x; base < groups.stop; base += BATCH * TASK_THREADS) {
        u32 places[BATCH] = {from, from, from, from};
#pragma unroll 1
        for (u32 step = to > from ? 1u << (31 - __clz(to - from)) : 0; step; step /= 2)
#pragma unroll
            for (int k = 0; k < BATCH; k++) {
                const u32 next = smaller(places[k] + step, to);
                places[k] = keys[next - 1] < base + k * TASK_THREADS ? next : places[k];
            }
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            if (base + k * TASK_THREADS < groups.stop)
                offsets[base + k * TASK_THREADS] = places[k];
    }
}

__global__ void __launch_bounds__(TASK_THREADS, 2)
    group_rows(const void *ids, bool wide, i64 rows, i64 groups, u32 *order, u32 *offsets,
               int *status, TaskCounters *counters, u32 *keys, u32 *other_order, u32 *counts) {
    Tasks tasks(counters, gridDim.x);
    const Path sorted = sort_in_grid<u32, u32>(tasks, {ids, true, wide, rows, groups},
                                               {keys, order, keys + rows, other_order, counts});
    tasks.phase(tasks.blocks, [&](i64 task) {
        if (task == 0 && threadIdx.x == 0 && rows && keys[rows - 1] == groups)
            raise_flags(status, FLAG_OUT_OF_RANGE);
        find_offsets(sorted, TaskRange(groups + 1, tasks.blocks, task), offsets);
    });
}
