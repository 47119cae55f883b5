// The two ways to reduce a chunk.
#pragma once
#include "pieces.cuh"

// Wide rows. Each group of `lanes` threads walks its own stretch of the chunk, a thread to a
// column, and loads ITEMS rows at a time straight into registers.
template <int ITEMS, class T, int N, How HOW>
__device__ void reduce_direct(const Packed<T, N> *__restrict__ x, const Results<T, N, HOW> &results,
                              const Chunk &chunk, i64 number, i64 first_column, int lanes) {
    using Sums = Totals<T, N, HOW>;
    using P = Piece<Sums>;
    Worker worker;
    worker.lanes = lanes;
    worker.count = blockDim.x / lanes;
    worker.number = threadIdx.x / lanes;
    worker.lane = threadIdx.x % lanes;
    worker.column = first_column + worker.lane;
    worker.active = worker.number < worker.count && worker.column < results.width;

    const int stretch = (chunk.length + worker.count - 1) / worker.count;
    const int begin = smaller(worker.number * stretch, chunk.length);
    const int stop = worker.active ? smaller(begin + stretch, chunk.length) : begin;
    const int ends_ahead = chunk.ends_before(begin);
    worker.first_end = chunk.first_end + ends_ahead;

    const i64 width = results.width;
    const Packed<T, N> *in = x + (chunk.first_row + begin - ends_ahead) * width + worker.column;
    Packed<T, N> *out = results.out + (worker.first_end - 1) * width + worker.column;
    P *head = (P *)chunk.workspace + threadIdx.x; // out of the registers' way
    P tail = P::nothing();
    for (int item = begin; item < stop; item += ITEMS) {
        const u32 valid = low_bits(smaller(stop - item, ITEMS));
        const u32 ends = chunk.bits_from(item) & valid, rows = ends ^ valid;
        Packed<T, N> loaded[ITEMS] = {};
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            if (rows >> k & 1) {
                loaded[k] = *in;
                in += width;
            }
        }
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            if (rows >> k & 1) {
                tail.sums.take(loaded[k]);
                tail.rows++;
            }
            if (ends >> k & 1) {
                if (tail.closed)
                    *out = tail.sums.result(tail.rows, tail.rows == 0, results.fill);
                else
                    *head = tail;
                out += width;
                tail = {Sums::identity(), 0, true};
            }
        }
    }
    join_workers(results, chunk, number, worker, *head, tail, (P *)chunk.workspace);
}

// A warp copies `count` vectors of the array [x, x_end) into `stage` in 16-byte words, keeping
// their place within a word. Returns where they start.
template <class V>
__device__ V *stage_rows(const V *from, int count, const V *x, const V *x_end, uint4 *stage) {
    const int skew = int(u64(from) & 15);
    const uint4 *source = (const uint4 *)((const char *)from - skew);
    const int words = (skew + count * int(sizeof(V)) + 15) / 16;
    V *staged = (V *)((char *)stage + skew);
    if ((const void *)source >= x && (const void *)(source + words) <= x_end) {
#pragma unroll 4
        for (int w = lane_id(); w < words; w += 32)
            start_copy(stage + w, source + w);
    } else {
#pragma unroll 4
        for (int i = lane_id(); i < count; i += 32)
            staged[i] = from[i];
    }
    return staged;
}

// One thread's walk over ITEMS staged items, of which `ends` marks the ends. The result that it
// writes for its first end lacks the rows of earlier threads: `head` receives what it had.
template <int ITEMS, class V, class P>
__device__ P walk_staged(const V *in, V *out, int width, u32 ends, u32 rows, V fill, P &head) {
    const auto nothing = P::nothing().sums;
    const u32 first = ends & -ends;
    auto sums = nothing;
    float count = 0;
    constexpr int BATCH = 4; // loads that go ahead of the stores, which might overlap them
    const int pitch = width * sizeof(V);
    const char *reading = (const char *)in;
    char *writing = (char *)out;
#pragma unroll
    for (int base = 0; base < ITEMS; base += BATCH) {
        V loaded[BATCH];
#pragma unroll
        for (int k = base; k < base + BATCH && k < ITEMS; k++) {
            loaded[k - base] = *(const V *)reading;
            if (!(ends & 1u << k))
                reading += pitch;
        }
#pragma unroll
        for (int k = base; k < base + BATCH && k < ITEMS; k++) {
            if (first & 1u << k)
                head.sums = sums;
            const V result = sums.result(count, ends & 1u << k >> 1, fill);
            sums.take(loaded[k - base]);
            count++;
            if (ends & 1u << k) {
                *(V *)writing = result;
                writing += pitch;
                sums = nothing;
                count = 0;
            }
        }
    }
    head.rows = __popc(rows & (first - 1));
    return {sums, __popc(rows & ~low_bits(32 - __clz(ends))), ends != 0};
}

// Rows of at most 32 vectors. Each warp walks its own stretch of the chunk in tiles, which pass
// through shared memory so that loads and stores are whole words whatever the width. Within a tile,
// each group of `width` threads takes ITEMS items.
template <int ITEMS, class T, int N, How HOW>
__device__ void reduce_staged(const Packed<T, N> *__restrict__ x, i64 all_rows,
                              const Results<T, N, HOW> &results, const Chunk &chunk, i64 number,
                              int ahead) {
    using V = Packed<T, N>;
    using P = Piece<Totals<T, N, HOW>>;
    const int width = int(results.width);
    const WarpGroups groups(width);
    const int tile = groups.count * ITEMS, warps = blockDim.x / 32;
    const int stretch = (chunk.length + warps - 1) / warps;
    const int begin = smaller(warp_id() * stretch, chunk.length);
    const int stop = smaller(begin + stretch, chunk.length);
    uint4 *stage = (uint4 *)chunk.workspace + warp_id() * (2 * (ITEMS + 1) * sizeof(V) + 2);
    const V *in = x + chunk.first_row * width, *x_end = x + all_rows * width;
    V *out = results.out + (chunk.first_end - 1) * width;

    int ends_ahead = chunk.ends_before(begin);
    const int first_end = ends_ahead;
    P head = P::nothing(), carried = P::nothing();
    for (int item = begin; item < stop; item += tile) {
        const int next = smaller(item + tile, stop);
        const int tile_ends = chunk.ends_before(next) - ends_ahead;
        const int count = (next - item - tile_ends) * width;
        const V *from = in + (item - ends_ahead) * width;
        V *staged = stage_rows(from, count, x, x_end, stage);
        const int padded = (tile - tile_ends) * width;
        V *finished = (V *)(stage + 2) + padded + width;
        if (ahead) {
            const char *upcoming = (const char *)(from + count);
            const int bytes = smaller(stop - next, tile) * width * sizeof(V);
            for (int at = lane_id() * ahead; at < bytes && upcoming + at < (const char *)x_end;
                 at += 32 * ahead)
                prefetch(upcoming + at);
        }

        const int own = smaller(item + groups.group * ITEMS, next);
        const u32 valid = low_bits(smaller(next - own, ITEMS));
        const u32 ends = chunk.bits_from(own) & valid;
        const int own_end = chunk.ends_before(own) - ends_ahead;
        V *own_out = finished + own_end * width + groups.lane;
        finish_copies();
        __syncwarp();
#pragma unroll 1
        for (int i = count + lane_id(); i < padded; i += 32)
            staged[i] = V::of(P::nothing().sums.of);
        __syncwarp();

        P own_head = P::nothing();
        const int own_row = groups.group < groups.count ? own - item - own_end : 0;
        P tail = walk_staged<ITEMS>(staged + own_row * width + groups.lane, own_out,
                                    width, ends, ends ^ valid, results.fill, own_head);
        tail = groups.scan(tail);
        tail.extend_back(carried);
        own_head.extend_back(groups.of_previous(tail, carried));
        if (ends)
            *own_out = own_head.sums.result(own_head.rows, own_head.rows == 0, results.fill);

        // The warp's first segment waits for the warps ahead of it.
        const bool has_first = tile_ends && ends_ahead == first_end;
        if (has_first)
            head = own_head.from_lane(__ffs(__ballot_sync(ALL_LANES, ends)) - 1 + groups.lane);
        carried = groups.of_last(tail);
        __syncwarp();
#pragma unroll 2
        for (int i = (has_first ? width : 0) + lane_id(); i < tile_ends * width; i += 32)
            out[ends_ahead * width + i] = finished[i];
        __syncwarp();
        ends_ahead += tile_ends;
    }
    const Worker worker = {warp_id(),         warps,     lane_id(), width,
                           lane_id() < width, lane_id(), chunk.first_end + first_end};
    join_workers(results, chunk, number, worker, head, carried, (P *)chunk.workspace);
}
