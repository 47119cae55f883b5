// The table of inputs, and the search for the input that holds a column.
#pragma once

#include "../common.cuh"

// A list as a batched step passes it.
template <int Capacity> struct Batch {
    i64 first, count;
    const void *data[Capacity];
    i64 start[Capacity + 1];
};

// A whole list in global memory: all the pointers, then all the starts.
template <> struct Batch<0> { const void **data; };

// One input, and the columns that it fills.
template <class T, class Index> struct Piece {
    const T *data;
    Index begin, width;

    __device__ bool holds(Index column) const { return column - begin < width; }
    __device__ Index offset(Index row, Index column) const {
        return row * width + (column - begin);
    }
};

// The inputs of one launch. Columns count from the first of them, which is at `origin` in a row of
// the output.
template <class T, class Index> struct Inputs {
    const void *const *data;
    const i64 *start;
    u32 count;
    Index origin;

    template <int Capacity>
    __device__ Inputs(const Batch<Capacity> &batch, u32 count, Index origin)
        : data(batch.data), count(count), origin(origin) {
        if constexpr (Capacity == 0)
            start = (const i64 *)(batch.data + count);
        else
            start = batch.start;
    }

    __device__ Index begin(u32 i) const { return (Index)start[i] - origin; }

    __device__ Piece<T, Index> operator[](u32 i) const {
        return {(const T *)data[i], begin(i), begin(i + 1) - begin(i)};
    }

    // The last input that begins at or before the column, so never an empty one.
    __device__ u32 search(Index column) const {
        u32 low = 0;
#pragma unroll 1
        for (u32 left = count; left > 1; left -= left / 2)
            if ((Index)start[low + left / 2] <= column + origin)
                low += left / 2;
        return low;
    }
};

// The elements from the last multiple of `elements`, a power of two, to this address.
template <class T> __device__ u32 misalignment(const T *address, u32 elements) {
    return (u32)(u64)address / (u32)sizeof(T) & (elements - 1);
}

// Batches write different places, so one may start as soon as the one before it has. It must not
// end first, though: what follows in the stream waits for the last batch alone.
__device__ inline void overlap_with_other_batches() {
    allow_next_kernel();
    if (blockIdx.x == gridDim.x - 1 && blockIdx.y == gridDim.y - 1 && blockIdx.z == gridDim.z - 1)
        wait_for_previous_kernel();
}
