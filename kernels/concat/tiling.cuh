// Cuts the output into rectangles, one for each block.
//
// A sector that two blocks each write part of costs an extra trip to memory. Rows start anywhere,
// so no straight cut avoids that. Instead, tiles side by side share a few columns, and in each row
// an aligned run of `align` elements goes whole to the tile in which it starts.
#pragma once

#include "inputs.cuh"

// Blocks run down a band of gridDim.x tiles, then across, then on to the next band, so that those
// that run together read long stretches of the inputs as well as writing long ones.
__device__ inline u32 tile_down() { return blockIdx.z * gridDim.x + blockIdx.x; }
__device__ inline u32 tile_across() { return blockIdx.y; }
__device__ inline bool tile_is_first_across() { return blockIdx.y == 0; }
__device__ inline bool tile_is_last_across() { return blockIdx.y == gridDim.y - 1; }

class Ownership {
  public:
    // Tiles start `stride` columns apart.
    __device__ Ownership(u32 stride, u32 align)
        : align(align), slack(tile_is_first_across() ? align : 0),
          span(tile_is_last_across() ? 1u << 31 : stride + slack) {}

    // Whether this block writes `target`, which is in that column of its tile.
    template <class T> __device__ bool includes(const T *target, u32 column) const {
        return column + slack - misalignment(target, align) < span;
    }

  private:
    u32 align, slack, span;
};
