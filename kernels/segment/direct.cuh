// Reduces a chunk of wide rows. Each worker walks its own stretch, and loads ITEMS rows at a time
// straight into registers. A thread has COLUMNS columns, `lanes` apart: with narrow vectors, that
// spreads the cost of following the map.
#pragma once
#include "pieces.cuh"

template <int ITEMS, int COLUMNS, bool STREAMING, class T, int N, How HOW>
__device__ void reduce_direct(const Packed<T, N> *__restrict__ x, const Results<T, N, HOW> &results,
                              const Chunk &chunk, i64 number, Worker worker) {
    using V = Packed<T, N>;
    using Sums = Totals<T, N, HOW>;
    using P = Piece<Sums>;
    const Stretch stretch(worker, chunk.length);
    const int stop = worker.active ? stretch.stop : 0;
    const int ends_ahead = chunk.ends_before(stretch.begin);
    const i64 width = results.width, first_end = chunk.first_end + ends_ahead;
    const V *in = x + (chunk.first_row + stretch.begin - ends_ahead) * width + worker.column;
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
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            if (rows >> k & 1) {
#pragma unroll
                for (int c = 0; c < COLUMNS; c++)
                    loaded[k][c] = STREAMING ? load_streaming(in + apart[c]) : in[apart[c]];
                in += width;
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
