// Each input gets a row of blocks, which put its elements in their places one by one. There is no
// search and little code to fetch, so this is the quickest way through a few small inputs.
#pragma once

#include "inputs.cuh"

template <class T, class Index, int Capacity, int Items>
__global__ void __launch_bounds__(512)
    scatter(Index outer, Index total, T *out, const __grid_constant__ Batch<Capacity> batch) {
    Piece<T, Index> piece = Inputs<T, Index>(batch, gridDim.y, 0, total)[blockIdx.y];
    Index first = (Index)blockIdx.x * Items * blockDim.x + threadIdx.x, count = outer * piece.width;
    if (first >= count)
        return;
    T values[Items];
#pragma unroll
    for (int i = 0; i < Items; i++)
        values[i] =
            load_readonly(piece.data + (i ? min(first + i * blockDim.x, count - 1) : first));
#pragma unroll
    for (int i = 0; i < Items; i++) {
        Index at = first + i * blockDim.x;
        if (at < count)
            out[at / piece.width * (total - piece.width) + piece.begin + at] = values[i];
    }
}
