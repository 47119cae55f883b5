// Cuts the output into rectangles, one for each block.
//
// A sector that two blocks each write part of costs an extra trip to memory. Rows start anywhere,
// so no straight cut avoids that. Instead, tiles side by side share a few columns, and in each row
// a sector goes whole to the tile in which it starts.
#pragma once

#include "inputs.cuh"

constexpr u32 SECTOR_BYTES = 32;

// The grid's y is too short to count the tiles of a tall output alone.
__device__ inline u32 tile_down() { return blockIdx.z * gridDim.y + blockIdx.y; }
__device__ inline bool tile_is_first_across() { return blockIdx.x == 0; }
__device__ inline bool tile_is_last_across() { return blockIdx.x == gridDim.x - 1; }

template <class T> class Ownership {
  public:
    // Tiles start `stride` columns apart.
    __device__ explicit Ownership(u32 stride)
        : slack(tile_is_first_across() ? per_sector : 0),
          span(tile_is_last_across() ? 1u << 31 : stride + slack) {}

    // Whether this block writes `target`, which is in that column of its tile.
    __device__ bool includes(const T *target, u32 column) const {
        return column + slack - misalignment(target, per_sector) < span;
    }

  private:
    static constexpr u32 per_sector = SECTOR_BYTES / sizeof(T);
    u32 slack, span;
};
