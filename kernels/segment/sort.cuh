// Stable counting sorts of row numbers by id. A warp takes a strip of adjacent rows, first to count
// their keys and then to place them, so the order depends on nothing but the ids.
#pragma once
#include "tasks.cuh"

template <class Row> struct Keyed {
    Row row;
    int key; // -1 leaves the row out
};

// Gives each item of strip `strip` the next place at its key's cursor, in shared memory. Called by
// a whole warp.
template <class Row, class Load, class Place>
__device__ void walk_strip(i64 items, i64 strips, i64 strip, Row *cursors, Load load, Place place) {
    constexpr int BATCH = 4;
    const i64 each = (items + strips - 1) / strips, stop = smaller((strip + 1) * each, items);
    __syncwarp();
#pragma unroll 1
    for (i64 base = strip * each; base < stop; base += BATCH * WARP) {
        Keyed<Row> loaded[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            loaded[k] = load(smaller(base + k * WARP + lane_id(), stop - 1));
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const int key = base + k * WARP + lane_id() < stop ? loaded[k].key : -1;
            const u32 peers = __match_any_sync(ALL_LANES, key);
            const Row at = key < 0 ? 0 : cursors[key] + __popc(peers & low_bits(lane_id()));
            __syncwarp();
            if (key >= 0) {
                place(at, loaded[k].row);
                if (peers >> lane_id() == 1)
                    cursors[key] = at + 1;
            }
            __syncwarp();
        }
    }
}

// Calls put(i, the sum of get() below i) for each i below `count`, and returns the sum of all.
// Called by a whole warp.
template <class Row, class Get, class Put> __device__ Row scan_counts(int count, Get get, Put put) {
    Row total = 0;
#pragma unroll 1
    for (int i = lane_id(); i - lane_id() < count; i += WARP) {
        const Row own = i < count ? get(i) : 0, through = warp_prefix_sum(own);
        if (i < count)
            put(i, total + through - own);
        total += __shfl_sync(ALL_LANES, through, 31);
    }
    return total;
}

// ---- Within a block ----------------------------------------------------------------------------

constexpr int SORTING_WARPS = 4;

// Lists the rows of `count` segments from `first` in `order`, and where each segment's start in
// `starts`. `cursors` has room for SORTING_WARPS * count. Called by the whole block.
__device__ inline void sort_in_block(const Path &path, i64 first, int count, int *starts,
                                     int *cursors, u16 *order) {
    const auto load = [&](i64 row) {
        const u64 own = u64(path.index(row)) - u64(first);
        return Keyed<int>{int(row), own < u64(count) ? int(own) : -1};
    };
#pragma unroll 1
    for (int i = threadIdx.x; i < SORTING_WARPS * count; i += blockDim.x)
        cursors[i] = 0;
    __syncthreads();
#pragma unroll 1
    for (int placing = 0; placing < 2; placing++) {
        if (warp_id() < SORTING_WARPS)
            walk_strip(path.rows, SORTING_WARPS, warp_id(), cursors + warp_id() * count, load,
                       [&](int at, int row) {
                           if (placing)
                               order[at] = u16(row);
                       });
        __syncthreads();
        if (warp_id() == 0 && !placing) {
            const auto cursor = [&](int i) -> int & {
                return cursors[i % SORTING_WARPS * count + i / SORTING_WARPS];
            };
            const int total = scan_counts<int>(SORTING_WARPS * count, cursor,
                                               [&](int i, int at) { cursor(i) = at; });
            __syncwarp();
#pragma unroll 1
            for (int s = lane_id(); s <= count; s += WARP)
                starts[s] = s < count ? cursors[s] : total;
        }
        __syncthreads();
    }
}

// ---- With the whole grid -----------------------------------------------------------------------

constexpr int DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS;

// A row's segment. Dropped rows are in one more, behind the last.
__device__ inline i64 segment_of(const Path &path, i64 row) {
    return smaller<u64>(path.index(row), path.segments);
}

// Returns all rows in the order of their segments, for use in later phases. Blocks have
// SORTING_WARPS warps. `orders` has room for 2 * rows, and `counts` for DIGITS * (strips + 1).
template <class Row>
__device__ const Row *sort_in_grid(Tasks &tasks, const Path &path, Row *orders, Row *counts,
                                   int strips) {
    __shared__ Row all_cursors[SORTING_WARPS][DIGITS];
    Row *cursors = all_cursors[warp_id()], *totals = counts + DIGITS * strips;
    const Row *from = nullptr;
#pragma unroll 1
    for (int shift = 0; !shift || shift < 64 && path.segments >> shift; shift += DIGIT_BITS) {
        Row *to = from == orders ? orders + path.rows : orders;
        const auto load = [&](i64 i) {
            const Row row = from ? from[i] : Row(i);
            return Keyed<Row>{row, int(segment_of(path, row) >> shift & (DIGITS - 1))};
        };
        tasks.phase(strips, [&](i64 strip) {
            for (int digit = lane_id(); digit < DIGITS; digit += WARP)
                cursors[digit] = 0;
            walk_strip(path.rows, strips, strip, cursors, load, [](Row, Row) {});
            for (int digit = lane_id(); digit < DIGITS; digit += WARP)
                counts[digit * strips + strip] = cursors[digit];
        });
        tasks.phase(DIGITS, [&](i64 digit) {
            Row *own = counts + digit * strips;
            const Row total = scan_counts<Row>(
                strips, [&](int strip) { return own[strip]; },
                [&](int strip, Row ahead) { own[strip] = ahead; });
            if (lane_id() == 0)
                totals[digit] = total;
        });
        tasks.phase(strips, [&](i64 strip) {
            scan_counts<Row>(
                DIGITS, [&](int digit) { return totals[digit]; },
                [&](int digit, Row ahead) {
                    cursors[digit] = ahead + counts[digit * strips + strip];
                });
            walk_strip(path.rows, strips, strip, cursors, load,
                       [&](Row at, Row row) { to[at] = row; });
        });
        from = to;
    }
    return from;
}
