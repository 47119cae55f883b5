// Reduces a chunk of wide rows. Each worker walks its own stretch, and loads ITEMS rows at a time
// straight into registers. A thread has COLUMNS columns, `lanes` apart: with narrow vectors, that
// spreads the cost of following the map.
#pragma once
#include "pieces.cuh"

// `order` lists the path's rows, or is InPlace.
struct InPlace {};

template <int ITEMS, int COLUMNS, bool STREAMING, class T, int N, How HOW, class Order>
__device__ void reduce_direct(const Packed<T, N> *__restrict__ x, Order order,
                              const Results<T, N, HOW> &results, const Chunk &chunk, i64 number,
                              Worker worker) {
    constexpr bool LISTED = !is_same<Order, InPlace>;
    using V = Packed<T, N>;
    using Sums = Totals<T, N, HOW>;
    using P = Piece<Sums>;
    const Stretch stretch(worker, chunk.length);
    const int stop = worker.active ? stretch.stop : 0;
    const int ends_ahead = chunk.ends_before(stretch.begin);
    const i64 width = results.width, first_end = chunk.first_end + ends_ahead;
    const i64 first_row = chunk.first_row + stretch.begin - ends_ahead;
    const V *in = x + (LISTED ? 0 : first_row) * width + worker.column;
    if constexpr (LISTED)
        order += first_row;
    V *out = results.out + (first_end - 1) * width + worker.column;
    P *heads = (P *)chunk.workspace + threadIdx.x; // out of the registers' way

    // Columns past the last stand in for the thread's first.
    u32 apart[COLUMNS];
    Sums sums[COLUMNS];
#pragma unroll
    for (int c = 0; c < COLUMNS; c++) {
        apart[c] = worker.column + c * worker.lanes < width ? c * worker.lanes : 0;
        sums[c] = Sums::identity();
    }
    int open_from = stretch.begin;
    for (int item = stretch.begin; item < stop; item += ITEMS) {
        const u32 valid = low_bits(smaller(stop - item, ITEMS));
        const u32 ends = chunk.ends_from(item) & valid, rows = ends ^ valid;
        V loaded[ITEMS][COLUMNS] = {};
        const auto load = [&](int k, const V *row) {
#pragma unroll
            for (int c = 0; c < COLUMNS; c++)
                loaded[k][c] = STREAMING ? load_streaming(row + apart[c]) : row[apart[c]];
        };
        if constexpr (LISTED) {
            decltype(+*order) listed[ITEMS] = {};
#pragma unroll
            for (int k = 0; k < ITEMS; k++)
                if (rows >> k & 1)
                    listed[k] = *order++;
#pragma unroll
            for (int k = 0; k < ITEMS; k++)
                if (rows >> k & 1)
                    load(k, in + listed[k] * width);
        } else {
#pragma unroll
            for (int k = 0; k < ITEMS; k++)
                if (rows >> k & 1) {
                    load(k, in);
                    in += width;
                }
        }
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            if (rows >> k & 1) {
#pragma unroll
                for (int c = 0; c < COLUMNS; c++)
                    sums[c].take(loaded[k][c]);
            }
            if (ends >> k & 1) {
                const int count = item + k - open_from;
#pragma unroll
                for (int c = 0; c < COLUMNS; c++) {
                    if (open_from == stretch.begin)
                        heads[c * blockDim.x] = {sums[c], count, false};
                    else
                        out[apart[c]] = sums[c].finished(count, results.fill).packed();
                    sums[c] = Sums::identity();
                }
                out += width;
                open_from = item + k + 1;
            }
        }
    }

#pragma unroll
    for (int c = 0; c < COLUMNS; c++) {
        const P tail = {sums[c], stretch.stop - open_from, open_from != stretch.begin};
        join_workers(results, chunk, number, worker, first_end, heads[c * blockDim.x], tail);
        worker.column += worker.lanes;
        worker.active &= worker.column < width;
    }
}
