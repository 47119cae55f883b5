// strategy: partition. How it divides the bins into parts, and the input into pieces that fit in
// scratch.
#pragma once

#include "blocks.cuh"
#include "table.cuh"

// The elements that a block of so many threads sorts at a time.
template <int THREADS> constexpr int TILE_OF = 32 * THREADS;

// Rows of 32 bins are dealt to the parts in turn, so that a bell or a narrow range is spread over
// all of them. Values with no bin count in one more, just past the last.
struct Parts {
    u32 bins, count;
    u32 part_bins;
    u32 copies;     // of each counter in the sort: 4 to 32
    u32 reciprocal; // 2^32 / count, rounded up; exact enough while rows * count is under 2^32

    // An item is a bin's place in its part's table. Each row is shuffled by this, or evenly spaced
    // bins could all share a bank.
    __device__ static u32 shuffle_of(u32 own_row) { return own_row * GOLDEN >> 27; }

    __device__ u32 bin_of(u32 part, u32 index) const {
        return (index / WARP * count + part) * WARP + index % WARP;
    }
};

// What the blocks tell each other about a piece. The number of items in each part follows it.
struct Progress {
    Queue sorting, counting, clearing;

    __device__ u32 *totals() { return reinterpret_cast<u32 *>(this + 1); }
};

// The compiler cannot tell where a pointer that was kept in shared memory points.
template <class T> __device__ __forceinline__ T *in_global(T *pointer) {
#ifndef SEGOPS_EMULATED
    __builtin_assume(__isGlobal(pointer));
#endif
    return pointer;
}

struct Piece {
    i64 first_tile;
    u32 tiles;
    Progress *progress_;
    u16 *items_, *starts_;

    __device__ Progress &progress() const { return *in_global(progress_); }
    // Those of each tile, ordered by part.
    __device__ u16 *items() const { return in_global(items_); }
    // For each tile, where each part starts and the last one ends.
    __device__ u16 *starts() const { return in_global(starts_); }
};

// Scratch holds the progress of every piece, and the items and starts of one. The space sizes it.
template <int TILE> class Pieces {
    static constexpr u32 MOST = 16;
    u8 *scratch;
    u32 parts;
    i64 tiles_each;

    __device__ u32 progress_bytes() const { return sizeof(Progress) + 4 * parts; }

  public:
    u32 count;
    i64 tiles; // in all pieces

    Pieces() = default;

    // A few tiles are left over rather than given a piece, and all if scratch is far too small.
    __device__ Pieces(OptionalScratch given, i64 n, u32 parts)
        : scratch(given.data), parts(parts), tiles_each(0), count(0), tiles(0) {
        i64 whole = n / TILE, room = (given.bytes - head_bytes()) / (2 * (TILE + parts + 1));
        room = min(room, i64(1u << 31) / TILE); // so that no count wraps
        i64 least = whole - (whole + 30) / 32;
        if (least == 0 || room * MOST < least)
            return;
        count = u32((least + room - 1) / room);
        tiles_each = min(room, (whole + count - 1) / count);
        tiles = min(whole, count * tiles_each);
    }

    // These must be zero at the start.
    __device__ u32 head_bytes() const { return MOST * progress_bytes(); }

    __device__ i64 first_tile(u32 piece) const { return min(piece * tiles_each, tiles); }

    __device__ Piece operator[](u32 piece) const {
        u16 *items = reinterpret_cast<u16 *>(scratch + head_bytes());
        return {first_tile(piece), u32(first_tile(piece + 1) - first_tile(piece)),
                reinterpret_cast<Progress *>(scratch + piece * progress_bytes()), items,
                items + tiles_each * TILE};
    }
};
