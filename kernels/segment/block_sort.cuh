// A block's stable counting sort of its own segments' rows. A warp takes a strip of them, first to
// count their ids and then to place them, so the order depends on nothing but the ids.
#pragma once
#include "chunk.cuh"

constexpr int SORTING_WARPS = 4;

// Lists the rows whose id is among the `count` from `first`, and returns how many they are. `words`
// has room for twice rows / 32 + 1. Called by the whole block.
template <class Index>
__device__ int list_own_rows(const Index *ids, const Path &path, i64 first, int count, u32 *words,
                             u16 *listed, int *status) {
    constexpr int BATCH = 8;
    const int rows = int(path.rows), word_count = rows / 32 + 1;
    int *ranks = (int *)words + word_count;
    bool stray = false;
#pragma unroll 1
    for (int base = threadIdx.x; base / 32 < word_count; base += BATCH * blockDim.x) {
        Index loaded[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            loaded[k] = ids[smaller<int>(base + k * blockDim.x, rows - 1)];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const int row = base + k * blockDim.x;
            const u64 id = i64(loaded[k]);
            const u32 own = __ballot_sync(ALL_LANES, (id - first < u64(count)) & (row < rows));
            stray |= id >= u64(path.segments);
            if (lane_id() == 0 && row / 32 < word_count)
                words[row / 32] = own;
        }
    }
    raise_flags(status, stray ? FLAG_OUT_OF_RANGE : 0);
    __syncthreads();
    rank_words(words, word_count, ranks);
#pragma unroll 1
    for (int w = threadIdx.x; w < word_count; w += blockDim.x) {
        int at = ranks[w];
#pragma unroll 1
        for (u32 left = words[w]; left; left &= left - 1)
            listed[at++] = u16(w * 32 + __ffs(left) - 1);
    }
    return bits_before(words, ranks, rows);
}

// Gives each row of this warp's strip the next place at its segment's cursor, and with `order` puts
// it there.
__device__ inline void walk_strip(const Path &path, i64 first, const u16 *listed, int items,
                                  int *cursors, u16 *order) {
    const int each = (items + SORTING_WARPS - 1) / SORTING_WARPS;
    const int stop = smaller((warp_id() + 1) * each, items);
#pragma unroll 1
    for (int i = warp_id() * each + lane_id(); i - lane_id() < stop; i += WARP) {
        const u16 row = listed[smaller(i, stop - 1)];
        const int key = i < stop ? int(path.index(row) - first) : -1;
        const u32 peers = __match_any_sync(ALL_LANES, key);
        const int at = key < 0 ? 0 : cursors[key] + __popc(peers & low_bits(lane_id()));
        __syncwarp();
        if (key >= 0 && order)
            order[at] = row;
        if (key >= 0 && peers >> lane_id() == 1)
            cursors[key] = at + 1;
        __syncwarp();
    }
}

// Turns each warp's counts into its first places. Called by a whole warp.
__device__ inline void start_cursors(int *cursors, int count, int *starts) {
    int total = 0;
#pragma unroll 1
    for (int s = lane_id(); s - lane_id() < count; s += WARP) {
        int own[SORTING_WARPS], size = 0;
#pragma unroll
        for (int warp = 0; warp < SORTING_WARPS; warp++) {
            own[warp] = size;
            size += s < count ? cursors[warp * count + s] : 0;
        }
        const int through = total + warp_prefix_sum(size);
        if (s < count) {
            starts[s] = through - size;
#pragma unroll
            for (int warp = 0; warp < SORTING_WARPS; warp++)
                cursors[warp * count + s] = through - size + own[warp];
        }
        total = __shfl_sync(ALL_LANES, through, 31);
    }
    if (lane_id() == 0)
        starts[count] = total;
}

// Returns the rows of `count` segments from `first` in order, puts where each segment's start in
// `starts`, and flags ids that are out of range. Behind those count + 1 integers, it takes
// 16 * count + 5 * rows + 8 bytes. Called by the whole block.
__device__ inline const u16 *sort_in_block(const Path &path, i64 first, int count, int *starts,
                                           int *status) {
    int *cursors = starts + count + 1;
    u16 *listed = (u16 *)(cursors + SORTING_WARPS * count), *order = listed + path.rows;
    u32 *words = (u32 *)(order + path.rows);
#pragma unroll 1
    for (int i = threadIdx.x; i < SORTING_WARPS * count; i += blockDim.x)
        cursors[i] = 0;
    const int items =
        path.wide
            ? list_own_rows((const i64 *)path.indices, path, first, count, words, listed, status)
            : list_own_rows((const int *)path.indices, path, first, count, words, listed, status);
    __syncthreads();
#pragma unroll 1
    for (int placing = 0; placing < 2; placing++) {
        if (warp_id() < SORTING_WARPS)
            walk_strip(path, first, listed, items, cursors + warp_id() * count,
                       placing ? order : nullptr);
        __syncthreads();
        if (warp_id() == 0 && !placing)
            start_cursors(cursors, count, starts);
        __syncthreads();
    }
    return order;
}
