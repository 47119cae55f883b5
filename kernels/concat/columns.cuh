// A thread finds the input of one column, then copies that column down several rows. The L1 cache
// keeps what a load brings of the next rows.
#pragma once

#include "tiling.cuh"

// A tile has blockDim.x columns and blockDim.y * Items rows.
template <class T, class Index, int Capacity, int Items>
__global__ void __launch_bounds__(512)
    copy_columns(const __grid_constant__ Batch<Capacity> batch, u32 count, Index origin,
                 Index columns, Index outer, Index total, T *out, u32 stride) {
    overlap_with_other_batches();
    Index column = (Index)blockIdx.x * stride + threadIdx.x;
    Index row = (Index)tile_down() * (blockDim.y * Items) + threadIdx.y;
    if (column >= columns || row >= outer)
        return;

    Inputs<T, Index> inputs(batch, count, origin, columns);
    Piece<T, Index> piece = inputs[inputs.search(column)];
    T values[Items];
#pragma unroll
    for (int i = 0; i < Items; i++)
        values[i] =
            load_readonly(piece.data + piece.offset(min(row + i * blockDim.y, outer - 1), column));

    Ownership<T> ownership(stride);
    T *target = out + (row * total + origin + column);
#pragma unroll
    for (int i = 0; i < Items; i++, target += blockDim.y * total)
        if (row + i * blockDim.y < outer && ownership.includes(target, threadIdx.x))
            *target = values[i];
}
