// The gradients of sum and mean: each row gets its segment's upstream row, divided for a mean.
#pragma once
#include "parts.cuh"
#include "stage.cuh"

// Finds the whole row counts of the segments of the first and last parts, for use after the next
// barrier.
__device__ inline void count_outer_rows(const Path &path, const Chunk &chunk, const Parts &parts,
                                        i64 *counts) {
    if (warp_id() >= 2)
        return;
    const int part = warp_id() ? parts.last : 0;
    if (!parts.in_segment(part))
        return;
    const i64 row = chunk.first_row - part, end = chunk.first_end + part;
    const i64 begin = part ? row + parts.begin(part) : rows_before(path, end - 1);
    const i64 stop = part < parts.last ? row + parts.stop(part) : rows_before(path, end);
    if (lane_id() == 0)
        counts[warp_id()] = stop - begin;
}

// What the rows of each part of a chunk receive. Made by the whole block.
template <bool MEAN, class T, int N> struct Upstream {
    using V = Packed<T, N>;
    using Total = Widened<T>;
    Parts parts;
    Column<const V> grad;
    Total first_rows = 1, last_rows = 1;

    __device__ Upstream(const V *array, i64 width, i64 column, const Path &path, const Chunk &chunk)
        : parts(path, chunk), grad(array, width, chunk.first_end - 1, column) {
        if (!MEAN)
            return;
        __shared__ i64 outer_rows[2];
        parts.locate(chunk);
        __syncthreads();
        count_outer_rows(path, chunk, parts, outer_rows);
        __syncthreads();
        if (parts.in_segment(0))
            first_rows = Total(outer_rows[0]);
        if (parts.in_segment(parts.last))
            last_rows = Total(outer_rows[1]);
    }
    __device__ V load(int part) const { return parts.in_segment(part) ? grad[part] : V{}; }
    __device__ V per_row(V loaded, int part) const {
        if (!MEAN)
            return loaded;
        const Total rows = part == 0            ? first_rows
                           : part == parts.last ? last_rows
                                                : Total(parts.stop(part) - parts.begin(part));
        return Divisor<Total>(rows).divide(loaded);
    }
};

template <int ITEMS, bool MEAN, class T, int N>
__device__ void spread_direct(const Packed<T, N> *__restrict__ grad, Packed<T, N> *grad_x,
                              i64 width, const Path &path, const Chunk &chunk, const Worker &worker,
                              int mode) {
    using V = Packed<T, N>;
    const Upstream<MEAN, T, N> upstream(grad, width, worker.column, path, chunk);
    const Column<V> result(grad_x, width, chunk.first_row, worker.column);
    if (mode & 2)
        for (int part = worker.number; part <= upstream.parts.last; part += worker.count)
            if (worker.active && upstream.parts.in_segment(part))
                prefetch(&upstream.grad[part]);
    V loaded[ITEMS] = {};
    for_rows<ITEMS>(
        chunk, worker, [&](int k, int, int part) { loaded[k] = upstream.load(part); },
        [&](int k, int item, int part) {
            V v = upstream.per_row(loaded[k], part);
            if (mode & 1)
                store_streaming(&result[item - part], v);
            else
                result[item - part] = v;
        });
}

// Puts what each of a tile's parts receives in `shares`, which points at this thread's column.
template <bool MEAN, class T, int N>
__device__ void stage_shares(const Upstream<MEAN, T, N> &upstream, const WarpGroups &groups,
                             const Tile &tile, Packed<T, N> *shares) {
    constexpr int BATCH = 4;
    const int first = groups.group < groups.count ? groups.group : tile.ends + 1;
    for (int base = first; base <= tile.ends; base += BATCH * groups.count) {
        Packed<T, N> loaded[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            loaded[k] =
                upstream.load(tile.ends_ahead + smaller(base + k * groups.count, tile.ends));
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            if (const int part = base + k * groups.count; part <= tile.ends)
                shares[part * groups.lanes] = upstream.per_row(loaded[k], tile.ends_ahead + part);
    }
}

// One thread's walk over ITEMS items: an end moves on to the next share, and a row receives it.
template <int ITEMS, class V>
__device__ void copy_shares(const V *in, V *out, int width, u32 ends) {
    constexpr int BATCH = 4; // loads that go ahead of the stores
    Cursor<const V> reading(in, width);
    Cursor<V> writing(out, width);
#pragma unroll
    for (int base = 0; base < ITEMS; base += BATCH) {
        V loaded[BATCH];
#pragma unroll
        for (int k = base; k < base + BATCH && k < ITEMS; k++) {
            loaded[k - base] = *reading;
            if (ends & 1u << k)
                reading.advance();
        }
#pragma unroll
        for (int k = base; k < base + BATCH && k < ITEMS; k++)
            if (!(ends & 1u << k)) {
                *writing = loaded[k - base];
                writing.advance();
            }
    }
}

// Rows of at most 32 vectors, in tiles that pass through shared memory.
template <int ITEMS, bool MEAN, class T, int N>
__device__ void spread_staged(const Packed<T, N> *__restrict__ grad, Packed<T, N> *grad_x,
                              int width, const Path &path, const Chunk &chunk, int capacity) {
    using V = Packed<T, N>;
    const WarpGroups groups(width);
    const Upstream<MEAN, T, N> upstream(grad, width, groups.lane, path, chunk);
    const Stage<ITEMS, V> stage(chunk.workspace + (MEAN ? Parts::table_bytes(capacity) : 0));
    const Stretch stretch(Worker::warp(width), chunk.length, groups.count * ITEMS);
    for (int item = stretch.begin; item < stretch.stop; item += groups.count * ITEMS) {
        const Tile tile(chunk, groups, item, stretch.stop, ITEMS);
        V *to = grad_x + chunk.first_row * width + (item - tile.ends_ahead) * width;
        V *rows = stage.front_like(to);
        V *shares = stage.back((tile.ends + 1) * width) + groups.lane;
        stage_shares(upstream, groups, tile, shares);
        __syncwarp();
        if (tile.own_items)
            copy_shares<ITEMS>(shares + tile.own_end * width,
                               rows + tile.own_row * width + groups.lane, width, tile.own_ends);
        __syncwarp();
        unstage(rows, tile.rows * width, to);
        __syncwarp();
    }
}

// Without a map: each thread finds the segments of its ITEMS rows for itself.
template <int ITEMS, bool MEAN, class T, int N>
__device__ void spread_by_lookup(const Packed<T, N> *__restrict__ grad, Packed<T, N> *grad_x,
                                 i64 width, const Path &path, i64 first_row, const Worker &worker) {
    using V = Packed<T, N>;
    if (!worker.active)
        return;
    i64 segments[ITEMS];
    V loaded[ITEMS];
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const i64 row = smaller(first_row + worker.number + k * worker.count, path.rows - 1);
        segments[k] = row < 0       ? -1
                      : path.by_ids ? path.index(row)
                                    : indices_below(path, row + 1) - 1;
    }
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        loaded[k] =
            u64(segments[k]) < u64(path.segments) ? grad[segments[k] * width + worker.column] : V{};
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const i64 row = first_row + worker.number + k * worker.count;
        if (MEAN && u64(segments[k]) < u64(path.segments)) {
            const i64 rows =
                segment_start(path, segments[k] + 1) - segment_start(path, segments[k]);
            loaded[k] = Divisor<Widened<T>>(Widened<T>(rows)).divide(loaded[k]);
        }
        if (row < path.rows)
            grad_x[row * width + worker.column] = loaded[k];
    }
}
