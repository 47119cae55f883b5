// Reduces a chunk of rows of at most 32 vectors. Each warp walks its own stretch in tiles, and each
// group of `width` threads takes ITEMS items of a tile.
#pragma once
#include "pieces.cuh"
#include "stage.cuh"

// One thread's walk: leaves the totals in a slot at each end, and returns those behind the last.
// An end that follows another gets `empty`.
template <int ITEMS, class V, class Sums>
__device__ Sums walk_items(const V *in, Sums *slots, int width, u32 ends, Sums sums,
                           const Sums &empty) {
    constexpr int BATCH = sizeof(V) > 4 ? 4 : 7; // loads that go ahead of the stores
    Cursor<const V> reading(in, width);
    Cursor<Sums> writing(slots, width);
#pragma unroll
    for (int base = 0; base < ITEMS; base += BATCH) {
        V loaded[BATCH];
#pragma unroll
        for (int k = base; k < base + BATCH && k < ITEMS; k++) {
            loaded[k - base] = *reading;
            if (!(ends & 1u << k))
                reading.advance();
        }
#pragma unroll
        for (int k = base; k < base + BATCH && k < ITEMS; k++) {
            if (ends & 1u << k) {
                *writing = sums;
                writing.advance();
                sums = ends & 2u << k ? empty : Sums::identity();
            } else {
                sums.take(loaded[k - base]);
            }
        }
    }
    return sums;
}

template <int ITEMS, class V, class Sums>
__device__ Sums walk_rows(const V *in, int width, Sums sums) {
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        sums.take(in[k * width]);
    return sums;
}

// Divides the totals at each of a thread's ends but the first, unless the segment is empty.
template <class Sums, class Fill>
__device__ void finish_means(Sums *slots, int width, u32 ends, Fill fill) {
#pragma unroll 1
    for (u32 left = ends & (ends - 1) & ~(ends << 1); left;) {
        const int item = 31 - __clz(left);
        left ^= 1u << item;
        const u32 earlier = ends << (32 - item);
        Sums &slot = slots[__popc(earlier) * width];
        slot = slot.finished(__clz(earlier), fill);
    }
}

// Extends each group's tail back over the warp's threads from `reach` on.
template <class Sums> __device__ Sums scan_tails(const WarpGroups &groups, Sums tail, int reach) {
#pragma unroll
    for (int doublings = 0; doublings < 5; doublings++) {
        const int step = groups.lanes << doublings;
        if (step >= WARP)
            break;
        const Sums earlier = tail.from_lane((lane_id() - step) & 31);
        if (lane_id() - step >= reach)
            tail.take(earlier);
    }
    return tail;
}

template <int ITEMS, class T, int N, How HOW> struct StagedWarp {
    using V = Packed<T, N>;
    using Sums = Totals<T, N, HOW>;
    const WarpGroups groups;
    const Stage<ITEMS, Sums> stage;
    Piece<Sums> head;
    Sums carried;  // the rows behind the last end so far
    int open_from; // the item where they start
    bool closed;   // whether there has been an end

    // Waits for a tile's rows, and pads a short tile with rows that change nothing.
    __device__ void await_rows(const Tile &tile, V *rows) const {
        const int width = groups.lanes, padded = (groups.count * ITEMS - tile.ends) * width;
        finish_copies();
        __syncwarp();
        if (tile.rows * width == padded)
            return;
#pragma unroll 1
        for (int i = tile.rows * width + lane_id(); i < padded; i += WARP)
            rows[i] = Sums::identity().packed();
        __syncwarp();
    }

    // Leaves a result in the slots of each end, except the warp's first.
    __device__ void reduce(const Tile &tile, const V *rows, Sums *slots, Widened<T> fill) {
        const int width = groups.lanes;
        const V *in = rows + tile.own_row * width + groups.lane;
        Sums tail = groups.group ? Sums::identity() : carried;
        if (!tile.ends) {
            if (tile.own_items)
                tail = walk_rows<ITEMS>(in, width, tail);
            carried = scan_tails(groups, tail, 0).from_lane(groups.last());
            return;
        }
        const u32 ends = tile.own_ends;
        Sums *own_slots = slots + tile.own_end * width + groups.lane;
        if (tile.own_items)
            tail = walk_items<ITEMS>(in, own_slots, width, ends, tail,
                                     Sums::identity().finished(0, fill));
        if constexpr (HOW == How::mean)
            finish_means(own_slots, width, ends, fill);

        const u32 with_ends = __ballot_sync(ALL_LANES, ends);
        const int group_start = lane_id() - groups.lane;
        const int after_earlier = 32 - __clz(with_ends & ~(~0u << group_start));
        tail = scan_tails(groups, tail, ends ? group_start : larger(after_earlier - width, 0));
        const Sums reaching = tail.from_lane(groups.previous());
        const int tail_from = tile.own_item + 32 - __clz(ends);
        const int earlier_from = __shfl_sync(ALL_LANES, tail_from, (after_earlier - 1) & 31);
        Piece<Sums> first = Piece<Sums>::nothing();
        if (ends) {
            first.sums = *own_slots;
            first.rows =
                tile.own_item + __ffs(ends) - 1 - (after_earlier ? earlier_from : open_from);
            if (groups.group)
                first.sums.take(reaching);
            *own_slots = first.sums.finished(first.rows, fill);
        }
        if (!closed)
            head = first.from_lane(__ffs(with_ends) - 1 + groups.lane);
        carried = tail.from_lane(groups.last());
        open_from = __shfl_sync(ALL_LANES, tail_from, 31 - __clz(with_ends));
        closed = true;
    }
};

template <int ITEMS, class T, int N, How HOW>
__device__ void reduce_staged(const Packed<T, N> *__restrict__ x, i64 all_rows,
                              const Results<T, N, HOW> &results, const Chunk &chunk, i64 number) {
    using V = Packed<T, N>;
    using Sums = Totals<T, N, HOW>;
    const int width = int(results.width);
    const WarpGroups groups(width);
    const int tile_items = groups.count * ITEMS;
    const Worker worker = Worker::warp(width);
    const Stretch stretch(worker, chunk.length, tile_items);
    const V *in = x + chunk.first_row * width, *x_end = x + all_rows * width;
    V *out = results.out + (chunk.first_end - 1) * width;
    StagedWarp<ITEMS, T, N, HOW> warp = {groups,
                                         Stage<ITEMS, Sums>(chunk.workspace),
                                         Piece<Sums>::nothing(),
                                         Sums::identity(),
                                         stretch.begin,
                                         false};

    for (int item = stretch.begin; item < stretch.stop; item += tile_items) {
        const Tile tile(chunk, groups, item, stretch.stop, ITEMS);
        const V *from = in + (item - tile.ends_ahead) * width;
        V *rows = warp.stage.front_like(from);
        Sums *slots = warp.stage.back(tile.ends * width);
        stage_rows<ITEMS>(from, tile.rows * width, x, x_end, rows);
        warp.await_rows(tile, rows);
        const int deferred = warp.closed ? 0 : width;
        warp.reduce(tile, rows, slots, results.fill);
        __syncwarp();
#pragma unroll 1
        for (int i = deferred + lane_id(); i < tile.ends * width; i += WARP)
            out[tile.ends_ahead * width + i] = slots[i].packed();
        __syncwarp();
    }
    join_workers(results, chunk, number, worker, chunk.first_end + chunk.ends_before(stretch.begin),
                 warp.head, {warp.carried, stretch.stop - warp.open_from, warp.closed});
}
