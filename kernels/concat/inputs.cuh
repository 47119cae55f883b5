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
    Index origin, columns;
    bool is_short; // the starts lie on two or three cache lines

    template <int Capacity>
    __device__ Inputs(const Batch<Capacity> &batch, u32 count, Index origin, Index columns)
        : data(batch.data), count(count), origin(origin), columns(columns),
          is_short(Capacity && Capacity <= 16) {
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
        u32 low = 0, high = count;
        if (!is_short)
            bracket(column, low, high);
#pragma unroll 1
        for (u32 left = high - low; left > 1; left -= left / 2)
            if (begin(low + left / 2) <= column)
                low += left / 2;
        return low;
    }

  private:
    // Each step of a bisection waits for another cache line. Guessing from the mean width mostly
    // ends on the right line at once, and costs at worst twice the steps.
    __device__ void bracket(Index column, u32 &low, u32 &high) const {
        f32 per_column = __fdividef(count, columns);
        low = min(__float2uint_rz(column * per_column), count - 1);
        f32 miss = (Select<sizeof(Index) == 4, i32, i64>)(column - begin(low));
        low = min(__float2uint_rz(low + miss * per_column), count - 1);
        high = low + 1;
#pragma unroll 1
        for (u32 step = 1; begin(low) > column; step *= 2)
            high = low, low -= min(step, low);
#pragma unroll 1
        for (u32 step = 1; begin(high) <= column; step *= 2)
            low = high, high += min(step, count - high);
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
