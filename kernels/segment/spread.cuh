// The gradients of sum and mean: each row gets its segment's upstream row, divided for a mean.
#pragma once
#include "parts.cuh"
#include "stage.cuh"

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
        // Where the first part's segment starts and the last part's stops, as rows of the chunk.
        __shared__ i64 outer[2];
        const int rows = chunk.length - parts.last;
        if (warp_id() < 2) {
            const bool last = warp_id();
            const i64 end = last ? chunk.next_end : chunk.first_end - 1;
            const i64 near = chunk.first_row + (last ? rows : 0);
            const i64 row = rows_before(path, clamped<i64>(end, 0, path.segments), near);
            if (lane_id() == 0)
                outer[last] = row - chunk.first_row;
        }
        parts.locate(chunk);
        __syncthreads();
        const i64 first_stop = parts.last ? parts.stop(0) : outer[1];
        const i64 last_start = parts.last ? parts.begin(parts.last) - parts.last : outer[0];
        first_rows = Total(larger<i64>(first_stop - outer[0], 1));
        last_rows = Total(larger<i64>(outer[1] - last_start, 1));
    }
    __device__ V load(int part) const { return parts.in_segment(part) ? grad[part] : V{}; }
    __device__ Divisor<Total> divisor(int part) const {
        return Divisor<Total>(!MEAN                ? 1
                              : part == 0          ? first_rows
                              : part == parts.last ? last_rows
                                                   : Total(parts.stop(part) - parts.begin(part)));
    }
    __device__ V per_row(V loaded, int part) const {
        return MEAN ? divisor(part).divide(loaded) : loaded;
    }
};

template <int BATCH, bool MEAN, class T, int N>
__device__ void spread_direct(const Packed<T, N> *__restrict__ grad, Packed<T, N> *grad_x,
                              i64 width, const Path &path, const Chunk &chunk,
                              const Worker &worker) {
    using V = Packed<T, N>;
    const Upstream<MEAN, T, N> upstream(grad, width, worker.column, path, chunk);
    const Column<V> result(grad_x, width, chunk.first_row, worker.column);
    upstream.parts.prefetch_rows(worker, upstream.grad);
    for_runs(chunk, upstream.parts, worker, [&](const Run &run, int) {
        write_run<BATCH>(
            run, upstream.grad, result,
            [&](V row, int part) { return upstream.per_row(row, part); },
            [](V value, int) { return value; });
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
                              int width, const Path &path, const Chunk &chunk, int table_bytes) {
    using V = Packed<T, N>;
    const WarpGroups groups(width);
    const Upstream<MEAN, T, N> upstream(grad, width, groups.lane, path, chunk);
    const Stage<ITEMS, V> stage(chunk.workspace + (MEAN ? table_bytes : 0));
    const Stretch stretch(Worker::warp(width), chunk.length, groups.count * ITEMS);
    upstream.parts.prefetch_rows(Worker::in_block(width, 0, width), upstream.grad);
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

// Writes a chunk's rows as one run of 16-byte words, each put together from one or two rows.
// word_at(part, next part, column, the columns left) gives a word, and one(part, column) a vector.
template <class V, class WordAt, class One>
__device__ void write_flat(V *to, int rows, u32 width, const u16 *part_of_row, WordAt word_at,
                           One one) {
    constexpr int PER_WORD = 16 / sizeof(V);
    const int count = rows * width;
    const WholeWords whole(to, count);
    const u32 stride = blockDim.x * PER_WORD, start = whole.lead + threadIdx.x * PER_WORD;
    const u32 stride_rows = stride / width, stride_columns = stride % width;
    u32 row = start / width, column = start % width;
#pragma unroll 2
    for (int w = threadIdx.x; w < whole.count; w += blockDim.x) {
        const int left = width - column;
        store_streaming(
            (Vector<V> *)(to + whole.lead) + w,
            word_at(part_of_row[row], part_of_row[row + (left < PER_WORD)], column, left));
        column += stride_columns;
        row += stride_rows + (column >= width);
        column -= column >= width ? width : 0;
    }
    if (warp_id() == 0 && whole.odd < count)
        to[whole.odd] = one(part_of_row[whole.odd / width], whole.odd % width);
}

// Puts what each of a chunk's parts receives in `shares`. Called by the whole block.
template <class T, int N>
__device__ void divide_ahead(const Upstream<true, T, N> &upstream, u32 width,
                             Packed<T, N> *shares) {
    constexpr int BATCH = 4;
    const int count = (upstream.parts.last + 1) * width;
#pragma unroll 1
    for (int base = threadIdx.x; base < count; base += BATCH * blockDim.x) {
        Packed<T, N> loaded[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const int i = base + k * blockDim.x;
            const bool is_live = i < count && upstream.parts.in_segment(i / width);
            loaded[k] = is_live ? upstream.grad.top[i] : Packed<T, N>{};
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            if (const int i = base + k * blockDim.x; i < count)
                shares[i] = upstream.per_row(loaded[k], i / width);
    }
    __syncthreads();
}

// Rows of odd widths, at least 16 bytes long. A mean has a second table, and behind that room for
// `held` rows. If the parts are no more, it divides for each of them, and else for each row.
template <bool MEAN, class T, int N>
__device__ void spread_flat(const Packed<T, N> *__restrict__ grad, Packed<T, N> *grad_x, u32 width,
                            const Path &path, const Chunk &chunk, int table_bytes, int held) {
    using V = Packed<T, N>;
    u16 *part_of_row = (u16 *)(chunk.workspace + (MEAN ? table_bytes : 0));
    list_parts(chunk, part_of_row);
    __syncthreads();
    const Upstream<MEAN, T, N> upstream(grad, width, 0, path, chunk);
    const Parts &parts = upstream.parts;
    V *to = grad_x + chunk.first_row * width;
    const int rows = chunk.length - parts.last;

    if constexpr (MEAN) {
        if (parts.last < held) {
            V *shares = (V *)(chunk.workspace + 2 * table_bytes);
            divide_ahead(upstream, width, shares);
            const auto word_at = [&](int part, int next, int column, int left) {
                const int here = part * width + column, there = next * width - left;
                Vector<V> word;
#pragma unroll
                for (int i = 0; i < word.size; i++)
                    word.at[i] = shares[(i < left ? here : there) + i];
                return word;
            };
            return write_flat(to, rows, width, part_of_row, word_at,
                              [&](int part, int column) { return shares[part * width + column]; });
        }
    }

    if (threadIdx.x == 0 && parts.valid_count > 0)
        prefetch_range(&upstream.grad[parts.valid_from],
                       int(smaller<i64>(i64(parts.valid_count) * width * sizeof(V), 1 << 16)));
    const auto word_at = [&](int part, int next, u32 column, u32 left) {
        const V *in = &upstream.grad[part] + column, *in_next = &upstream.grad[next] - left;
        const bool live = parts.in_segment(part), next_live = parts.in_segment(next);
        const auto divisor = upstream.divisor(part), next_divisor = upstream.divisor(next);
        Vector<V> word;
#pragma unroll
        for (int i = 0; i < word.size; i++) {
            const bool here = i < left;
            const V value = (here ? live : next_live) ? (here ? in : in_next)[i] : V{};
            word.at[i] = MEAN ? divisor.or_else(here, next_divisor).divide(value) : value;
        }
        return word;
    };
    write_flat(to, rows, width, part_of_row, word_at, [&](int part, int column) {
        return upstream.per_row(parts.in_segment(part) ? (&upstream.grad[part])[column] : V{},
                                part);
    });
}
