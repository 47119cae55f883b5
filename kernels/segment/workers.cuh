// How threads share out a block's work.
#pragma once
#include "machine.cuh"

// A block as groups of `lanes` adjacent threads, a thread to a column. Threads that are left over,
// or past the last column, are not active.
struct Worker {
    int number, count, lane, lanes;
    i64 column;
    bool active;

    static __device__ Worker in_block(int lanes, i64 first_column, i64 width) {
        const int number = threadIdx.x / lanes, count = blockDim.x / lanes;
        const int lane = threadIdx.x % lanes;
        const i64 column = first_column + lane;
        return {number, count, lane, lanes, column, number < count && column < width};
    }
    // Each warp as one worker.
    static __device__ Worker warp(int width) {
        return {warp_id(), int(blockDim.x / WARP), lane_id(), width, lane_id(), lane_id() < width};
    }
};

// A worker's share of `length` things, in multiples of `unit`.
struct Stretch {
    int begin, stop;

    __device__ Stretch(const Worker &worker, int length, int unit = 1) {
        const int each = (length + worker.count * unit - 1) / (worker.count * unit) * unit;
        begin = smaller(worker.number * each, length);
        stop = smaller(begin + each, length);
    }
};

// A warp as groups of `lanes` adjacent threads. Left-over threads are in group `count`.
struct WarpGroups {
    int lanes, count, group, lane;

    __device__ explicit WarpGroups(int lanes)
        : lanes(lanes), count(WARP / lanes), group(lane_id() / lanes), lane(lane_id() % lanes) {}

    __device__ int previous() const { return (lane_id() - lanes) & 31; }
    __device__ int last() const { return (count - 1) * lanes + lane; }
};

// One column of an array, from some row on.
template <class V> struct Column {
    V *top;
    i64 width;

    __device__ Column(V *array, i64 width, i64 row, i64 column)
        : top(array + row * width + column), width(width) {}
    __device__ V &operator[](int row) const { return top[u32(row) * width]; }
};

// The same for rows of under 4 GiB, whose addresses then take one instruction.
template <class V> struct ShortColumn {
    const char *top;
    u32 pitch;

    __device__ ShortColumn(const Column<V> &column)
        : top(opaque(column.top)), pitch(u32(column.width * sizeof(V))) {}
    __device__ V *operator+(u32 row) const { return (V *)(top + u64(row) * pitch); }
};
