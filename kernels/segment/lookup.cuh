// The gradients of sum and mean by ids in any order: each row looks up its segment's.
#pragma once
#include "path.cuh"
#include "tasks.cuh"
#include "values.cuh"
#include "workers.cuh"

// Each worker copies ITEMS rows, divided by `sizes` for a mean. Returns whether any id is out of
// range.
template <int ITEMS, bool MEAN, class V, class Row>
__device__ bool gather_rows(const V *__restrict__ grad, const Row *sizes, V *grad_x, i64 width,
                            const Path &path, i64 first_row, const Worker &worker) {
    const i64 stop = worker.number < worker.count ? path.rows : 0;
    i64 ids[ITEMS];
    V loaded[ITEMS];
    Row counts[ITEMS];
    bool stray = false;
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const i64 row = first_row + worker.number + k * worker.count;
        ids[k] = row < stop ? path.index(row) : -1;
    }
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const bool is_live = worker.active && u64(ids[k]) < u64(path.segments);
        loaded[k] = is_live ? grad[ids[k] * width + worker.column] : V{};
        counts[k] = MEAN && is_live ? sizes[ids[k]] : 1;
    }
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const i64 row = first_row + worker.number + k * worker.count;
        if constexpr (MEAN)
            loaded[k] = Divisor<decltype(loaded->get(0))>(counts[k]).divide(loaded[k]);
        stray |= row < stop && u64(ids[k]) >= u64(path.segments);
        if (row < stop && worker.active)
            store_streaming(grad_x + row * width + worker.column, loaded[k]);
    }
    return stray;
}

// The same with a grid of any size.
template <bool MEAN, class V, class Row>
__device__ bool gather_in_grid(const V *grad, const Row *sizes, V *grad_x, i64 width,
                               const Path &path) {
    constexpr int ITEMS = 4;
    const int lanes = int(clamped<i64>(width, 1, WARP)), rows = blockDim.x / lanes * ITEMS;
    const i64 tiles = larger<i64>((width + lanes - 1) / lanes, 1);
    bool stray = false;
#pragma unroll 1
    for (i64 i = blockIdx.x; i < (path.rows + rows - 1) / rows * tiles; i += gridDim.x)
        stray |= gather_rows<ITEMS, MEAN>(grad, sizes, grad_x, width, path, i / tiles * rows,
                                          Worker::in_block(lanes, i % tiles * lanes, width));
    return stray;
}

// Counts each segment's rows. A block counts the ids that it meets first in shared memory, so that
// a common one does not queue on one word.
template <class Row> __device__ void count_rows(Tasks &tasks, const Path &path, Row *sizes) {
    constexpr u32 SLOTS = 1024, BATCH = 4;
    constexpr Row FREE = ~Row(0);
    __shared__ Row ids[SLOTS];
    __shared__ u32 counts[SLOTS];
    tasks.phase(tasks.blocks, [&](i64 task) {
        tasks.for_share(task, path.segments, [&](i64 i) { sizes[i] = 0; });
    });
    tasks.phase(tasks.blocks, [&](i64 task) {
        for (u32 slot = threadIdx.x; slot < SLOTS; slot += TASK_THREADS)
            ids[slot] = FREE, counts[slot] = 0;
        __syncthreads();
        const TaskRange range(path.rows, tasks.blocks, task);
#pragma unroll 1
        for (i64 base = range.begin + threadIdx.x; base < range.stop;
             base += BATCH * TASK_THREADS) {
            u64 loaded[BATCH];
#pragma unroll
            for (u32 k = 0; k < BATCH; k++)
                loaded[k] = path.index(smaller(base + k * TASK_THREADS, range.stop - 1));
#pragma unroll
            for (u32 k = 0; k < BATCH; k++) {
                if (base + k * TASK_THREADS >= range.stop || loaded[k] >= u64(path.segments))
                    continue;
                const Row id = Row(loaded[k]), holder = atomicCAS(&ids[id % SLOTS], FREE, id);
                if (holder == FREE || holder == id)
                    atomicAdd(&counts[id % SLOTS], 1u);
                else
                    atomicAdd(sizes + id, Row(1));
            }
        }
        __syncthreads();
        for (u32 slot = threadIdx.x; slot < SLOTS; slot += TASK_THREADS)
            if (counts[slot])
                atomicAdd(sizes + ids[slot], Row(counts[slot]));
    });
    tasks.await_earlier_phases();
}
