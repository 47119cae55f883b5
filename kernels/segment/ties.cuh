// The gradients of min and max.
//
// A block reads its chunk of x once, notes in shared memory which elements equal their segment's
// result, and divides the gradient among the ties that it sees. Where a segment has ties in other
// chunks too, a second kernel corrects those elements.
#pragma once
#include "parts.cuh"

// A NaN makes its segment's result NaN, so it is always a tie.
template <class Total> __device__ bool is_tie(Total value, Total result) {
    return (value == result) | (value != value);
}

// The first or last part of a chunk.
struct OuterPart {
    i64 first_row, rows, segment;
    i64 closing_chunk; // where the segment ends, and its ties are added up
};

// Ties of segments that may cross chunks. Columns count elements.
struct TieTable {
    i64 columns;
    OuterPart *parts; // two for each chunk
    u16 *own;         // a row for each of those
    u64 *totals;      // a row for each chunk, zeroed beforehand
};

// A bit for each item of each column of a block's tile.
struct TieBits {
    int column_words; // odd, to spread columns over the banks
    u32 *words;
    int *ranks;

    __device__ TieBits(const Chunk &chunk, int table_bytes, int column_words, int columns)
        : column_words(column_words), words((u32 *)(chunk.workspace + table_bytes)),
          ranks((int *)words + column_words * columns) {}

    __device__ u8 &of_run(const Worker &worker, int i, int item) const {
        return ((u8 *)(words + column_start(worker, i)))[item / Run::ITEMS];
    }
    __device__ u32 &word_of(const Worker &worker, int i, u32 item) const {
        return (words + column_start(worker, i))[item / 32];
    }
    __device__ int column_start(const Worker &worker, int i) const {
        return (i * worker.lanes + worker.lane) * column_words;
    }
    __device__ int before(int start, int item) const {
        return bits_before(words + start, ranks + start, item);
    }
    __device__ int between(int start, int begin, int stop) const {
        return before(start, stop) - before(start, begin);
    }
};

// The block's first two warps each enter one outer part in the table.
template <int N>
__device__ void report_ties(const TieTable &table, const Path &path, const Chunk &chunk, i64 number,
                            int capacity, const Parts &parts, const Worker &worker,
                            const TieBits &ties) {
    const int side = warp_id(), part = side ? parts.last : 0;
    if (side >= 2)
        return;
    const int begin = parts.begin(part), stop = parts.stop(part);
    const i64 end = chunk.first_end + part, entry = 2 * number + side;
    OuterPart outer = {chunk.first_row + begin - part, 0, end - 1, number};
    if (parts.in_segment(part) && (side == 0 || part > 0))
        outer.rows = stop - begin;
    if (outer.rows && part == parts.last)
        outer.closing_chunk =
            (end + rows_before(path, end, outer.first_row + outer.rows)) / capacity;

    const i64 first_column = (worker.column - worker.lane) * N;
    if (first_column == 0 && lane_id() == 0)
        table.parts[entry] = outer;
    const int columns = int(smaller<i64>(worker.lanes * N, table.columns - first_column));
#pragma unroll 1
    for (int c = lane_id(); c < columns; c += 32) {
        const int start = (c % N * worker.lanes + c / N) * ties.column_words;
        const int own = outer.rows ? ties.between(start, begin, stop) : 0;
        table.own[entry * table.columns + first_column + c] = u16(own);
        if (own)
            atomicAdd(table.totals + outer.closing_chunk * table.columns + first_column + c,
                      u64(own));
    }
}

// Rewrites the ties of an outer part in the columns where other chunks have ties too.
template <class T, int N>
__device__ void correct_ties(const Packed<T, N> *__restrict__ grad,
                             const Packed<T, N> *__restrict__ x,
                             const Packed<T, N> *__restrict__ out, T *grad_x, const TieTable &table,
                             i64 entry, const Worker &worker) {
    using V = Packed<T, N>;
    using Total = Widened<T>;
    constexpr int ITEMS = 8;
    const OuterPart part = table.parts[entry];
    if (!worker.active || worker.number >= part.rows)
        return;
    const i64 width = table.columns / N, column = worker.column * N;
    u32 shared_columns = 0;
    Total counts[N];
#pragma unroll
    for (int i = 0; i < N; i++) {
        const u64 own = table.own[entry * table.columns + column + i];
        const u64 total = table.totals[part.closing_chunk * table.columns + column + i];
        shared_columns |= u32(own && total > own) << i;
        counts[i] = Total(total);
    }
    if (!shared_columns)
        return;

    const V extreme = out[part.segment * width + worker.column];
    const V upstream = grad[part.segment * width + worker.column];
    Vector<T, N> shares;
#pragma unroll
    for (int i = 0; i < N; i++)
        shares.at[i] = T(Divisor<Total>(counts[i]).divide(upstream.get(i)));
    const Column<const V> input(x, width, part.first_row, worker.column);
    const Column<T> result(grad_x, table.columns, part.first_row, column);
    const int rows = int(part.rows);
    for (int base = worker.number; base < rows; base += ITEMS * worker.count) {
        V values[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            values[k] = input[smaller(base + k * worker.count, rows - 1)];
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const int row = base + k * worker.count;
#pragma unroll
            for (int i = 0; i < N; i++)
                if (row < rows && shared_columns >> i & 1 &&
                    is_tie(values[k].get(i), extreme.get(i)))
                    (&result[row])[i] = shares.at[i];
        }
    }
}
