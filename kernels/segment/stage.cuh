// Narrow rows pass through shared memory, a warp's tile at a time, so that they travel in 16-byte
// words whatever their width and alignment.
#pragma once
#include "chunk.cuh"
#include "workers.cuh"

// The items that a warp takes at once, of which each group has `each`.
struct Tile {
    int ends_ahead; // in the chunk
    int rows, ends;
    int own_item, own_items; // the first of this group's, and how many exist
    int own_row, own_end;    // the tile's rows and ends ahead of those
    u32 own_ends;

    __device__ Tile(const Chunk &chunk, const WarpGroups &groups, int item, int stop, int each) {
        const int next = smaller(item + groups.count * each, stop);
        ends_ahead = chunk.ends_before(item);
        ends = chunk.ends_before(next) - ends_ahead;
        rows = next - item - ends;
        own_item = smaller(item + groups.group * each, next);
        own_items = smaller(next - own_item, each);
        own_end = chunk.ends_before(own_item) - ends_ahead;
        own_row = own_item - item - own_end;
        own_ends = chunk.ends_from(own_item) & ~(~0u << own_items);
    }
};

// A warp's shared memory: a tile's rows at the front, and a row of slots for each end at the back.
// It has a row to spare, and slots are no smaller than the rows' vectors.
template <int ITEMS, class Slot> struct Stage {
    static_assert(ITEMS < 32, "a group's items must fit a word of bits");
    static constexpr int BYTES = WARP * (ITEMS + 1) * sizeof(Slot) + 32;
    char *start;

    __device__ explicit Stage(char *all) : start(all + warp_id() * BYTES) {}
    // The front, as far past a 16-byte boundary as `global` is.
    template <class V> __device__ V *front_like(const V *global) const {
        return (V *)(start + (u64(global) & 15));
    }
    __device__ Slot *back(int count) const { return (Slot *)(start + BYTES) - count; }
};

// Steps down a column in shared memory with one addition.
template <class V> struct Cursor {
    char *at;
    int pitch;

    __device__ Cursor(V *start, int width) : at((char *)start), pitch(width * sizeof(V)) {}
    __device__ V &operator*() const { return *(V *)at; }
    __device__ void advance() { at += pitch; }
};

// The 16-byte words that lie wholly within some vectors.
struct WholeWords {
    int lead, count; // the vectors ahead of them, and their own number
    int odd;         // the vector outside them that this thread of the warp moves, if it exists

    template <class V>
    __device__ WholeWords(const V *start, int vectors)
        : lead(smaller(int(-u64(start) & 15) / int(sizeof(V)), vectors)),
          count((vectors - lead) / int(16 / sizeof(V))),
          odd(lane_id() + (lane_id() < lead ? 0 : count * int(16 / sizeof(V)))) {}
};

// Starts to copy `count` vectors from within [array, array_end), along with the rest of their
// first and last words where those are in the array too.
template <int ITEMS, class V>
__device__ void stage_rows(const V *from, int count, const V *array, const V *array_end,
                           V *staged) {
    constexpr int MOST_WORDS = WARP * ITEMS * sizeof(V) / 16 + 1;
    const int skew = int(u64(from) & 15);
    const uint4 *source = (const uint4 *)((const char *)from - skew);
    uint4 *target = (uint4 *)((char *)staged - skew);
    const int words = (skew + count * int(sizeof(V)) + 15) / 16;
    if ((const void *)source >= array && (const void *)(source + words) <= array_end) {
#pragma unroll
        for (int w = 0; w < MOST_WORDS; w += WARP)
            if (w < words - lane_id())
                start_copy(target + lane_id() + w, source + lane_id() + w);
        return;
    }
    // At the array's edges, the words that stick out are copied a vector at a time.
    const WholeWords whole(from, count);
#pragma unroll 1
    for (int w = lane_id(); w < whole.count; w += WARP)
        start_copy((uint4 *)(staged + whole.lead) + w, (const uint4 *)(from + whole.lead) + w);
    if (whole.odd < count)
        staged[whole.odd] = from[whole.odd];
}

template <class V> __device__ void unstage(const V *staged, int count, V *to) {
    const WholeWords whole(to, count);
#pragma unroll 2
    for (int w = lane_id(); w < whole.count; w += WARP)
        store_streaming((uint4 *)(to + whole.lead) + w,
                        uint4(((const uint4 *)(staged + whole.lead))[w]));
    if (whole.odd < count)
        to[whole.odd] = staged[whole.odd];
}
