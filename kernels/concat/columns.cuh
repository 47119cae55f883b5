// A thread finds the input of one column, then copies that column down several rows. The L1 cache
// keeps what a load brings of the next rows.
#pragma once

#include "tiling.cuh"

// A tile has blockDim.x columns and blockDim.y * Items * passes rows.
template <class T, class Index, int Capacity, int Items>
__global__ void __launch_bounds__(1024)
    copy_columns(const __grid_constant__ Batch<Capacity> batch, u32 count, Index origin,
                 Index columns, Index outer, Index total, T *out, u32 stride, u32 align,
                 u32 passes) {
    overlap_with_other_batches();
    Index column = (Index)tile_across() * stride + threadIdx.x;
    Index row = (Index)tile_down() * (blockDim.y * Items * passes) + threadIdx.y;
    if (column >= columns || row >= outer)
        return;

    Inputs<T, Index> inputs(batch, count, origin);
    Piece<T, Index> piece = inputs[inputs.search(column)];
    Ownership ownership(stride, align);
    Index from = piece.offset(row, column), to = row * total + origin + column;
    Index from_step = blockDim.y * piece.width, to_step = blockDim.y * total;
#pragma unroll 1
    for (u32 pass = 0; pass < passes; pass++, row += Items * blockDim.y) {
        T values[Items];
#pragma unroll
        for (int i = 0; i < Items; i++, from += from_step)
            if (row + i * blockDim.y < outer)
                values[i] = load_readonly(piece.data + from);
#pragma unroll
        for (int i = 0; i < Items; i++, to += to_step)
            if (row + i * blockDim.y < outer && ownership.includes(out + to, threadIdx.x))
                out[to] = values[i];
    }
}
