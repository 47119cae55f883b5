// Gradients. Adjacent threads take adjacent columns and then adjacent items, so that loads and
// stores coalesce at any width. A chunk's ends cut it into parts: part p lies behind p ends, and
// only the first and last parts can be pieces of longer segments.
#pragma once
#include "path.cuh"
#include "values.cuh"

// A thread's share of a chunk: one column of every `stride`-th item.
struct Share {
    int lanes, lane, first, stride;
    i64 column;
    bool active;

    __device__ Share(int lanes, u32 tile, i64 width)
        : lanes(lanes), lane(threadIdx.x % lanes), first(threadIdx.x / lanes),
          stride(blockDim.x / lanes), column(i64(tile) * lanes + lane),
          active(first < stride && column < width) {}
};

struct Parts {
    int last;
    int valid_from, valid_count; // the parts that are in a segment
    const u16 *starts;           // each part's first item; one more entry closes the last

    __device__ Parts(const Path &path, const Chunk &chunk)
        : last(chunk.ends_before(chunk.length)), valid_from(chunk.first_end == 0),
          valid_count(last + (chunk.first_end + last <= path.segments) - valid_from),
          starts((const u16 *)chunk.workspace) {}

    __device__ bool in_segment(int part) const {
        return part >= valid_from && part - valid_from < valid_count;
    }
    __device__ int begin(int part) const { return starts[part]; }
    __device__ int stop(int part) const { return starts[part + 1] - 1; }

    // Fills in `starts`, for use after the next barrier.
    __device__ void locate(const Chunk &chunk) const {
        u16 *table = (u16 *)chunk.workspace;
#pragma unroll 1
        for (int w = threadIdx.x; w * 32 < chunk.length; w += blockDim.x) {
            int part = chunk.ranks[w];
#pragma unroll 1
            for (u32 ends = chunk.words[w]; ends; ends &= ends - 1)
                table[++part] = u16(w * 32 + __ffs(ends));
        }
        if (threadIdx.x == 0) {
            table[0] = 0;
            table[last + 1] = u16(chunk.length + 1);
        }
    }
};

// Calls load(k, item, part) for up to ITEMS of the thread's rows, then use(k, item, part) for the
// same rows, and so on through the chunk.
template <int ITEMS, class Load, class Use>
__device__ void for_rows(const Chunk &chunk, const Share &share, Load load, Use use) {
    const int stop = share.active ? chunk.length : 0;
    for (int base = share.first; base < stop; base += ITEMS * share.stride) {
        int parts[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const int item = base + k * share.stride;
            parts[k] = item < stop && !chunk.is_end(item) ? chunk.ends_before(item) : -1;
            if (parts[k] >= 0)
                load(k, item, parts[k]);
        }
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            if (parts[k] >= 0)
                use(k, base + k * share.stride, parts[k]);
    }
}

// One column of an array, from some row on.
template <class V> struct Column {
    V *top;
    i64 width;

    __device__ Column(V *array, i64 width, i64 row, i64 column)
        : top(array + row * width + column), width(width) {}
    __device__ V &operator[](int row) const { return top[u32(row) * width]; }
};

// ---- Sum and mean ------------------------------------------------------------------------------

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

template <int ITEMS, bool MEAN, class T, int N>
__device__ void spread_rows(const Packed<T, N> *__restrict__ grad, Packed<T, N> *grad_x, i64 width,
                            const Path &path, const Chunk &chunk, const Share &share) {
    using V = Packed<T, N>;
    using Total = Widened<T>;
    __shared__ i64 outer_rows[2];
    const Parts parts(path, chunk);
    Total first_rows = 1, last_rows = 1;
    if (MEAN) {
        parts.locate(chunk);
        __syncthreads();
        count_outer_rows(path, chunk, parts, outer_rows);
        __syncthreads();
        first_rows = parts.in_segment(0) ? Total(outer_rows[0]) : 1;
        last_rows = parts.in_segment(parts.last) ? Total(outer_rows[1]) : 1;
    }

    const Column<const V> upstream(grad, width, chunk.first_end - 1, share.column);
    const Column<V> result(grad_x, width, chunk.first_row, share.column);
    V loaded[ITEMS];
    for_rows<ITEMS>(
        chunk, share,
        [&](int k, int, int part) { loaded[k] = parts.in_segment(part) ? upstream[part] : V{}; },
        [&](int k, int item, int part) {
            V value = loaded[k];
            if (MEAN) {
                const Total rows = part == 0            ? first_rows
                                   : part == parts.last ? last_rows
                                                        : Total(parts.stop(part) - parts.begin(part));
                value = Divisor<Total>(rows).divide(value);
            }
            result[item - part] = value;
        });
}

// ---- Min and max -------------------------------------------------------------------------------
// A block reads its chunk of x once, notes in shared memory which elements equal their segment's
// result, and divides the gradient among the ties that it sees. Where a segment has ties in other
// chunks too, a second kernel corrects those elements.

template <class Total> __device__ bool is_tie(Total value, Total result) {
    return value == result || (value != value && result != result);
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
    u32 *words;
    int *ranks;
    int column_words; // odd, to spread columns over the banks

    __device__ int column_start(const Share &share, int i) const {
        return (i * share.lanes + share.lane) * column_words;
    }
    __device__ int before(int start, int item) const {
        return bits_before(words + start, ranks + start, item);
    }
    __device__ int between(int start, int begin, int stop) const {
        return before(start, stop) - before(start, begin);
    }
};

template <int ITEMS, class T, int N>
__device__ TieBits find_ties(const Packed<T, N> *__restrict__ x, const Packed<T, N> *__restrict__ out,
                             i64 width, const Chunk &chunk, int capacity, const Parts &parts,
                             const Share &share) {
    using V = Packed<T, N>;
    TieBits ties;
    ties.column_words = capacity / 32 + 1;
    const int count = ties.column_words * share.lanes * N;
    ties.words = (u32 *)(chunk.workspace + 2 * capacity + 16);
    ties.ranks = (int *)ties.words + count;
#pragma unroll 1
    for (int w = threadIdx.x; w < count; w += blockDim.x)
        ties.words[w] = 0;
    __syncthreads();

    const Column<const V> input(x, width, chunk.first_row, share.column);
    const Column<const V> results(out, width, chunk.first_end - 1, share.column);
    V values[ITEMS], extremes[ITEMS];
    for_rows<ITEMS>(
        chunk, share,
        [&](int k, int item, int part) {
            if (parts.in_segment(part)) {
                values[k] = load_streaming(&input[item - part]);
                extremes[k] = results[part];
            }
        },
        [&](int k, int item, int part) {
            if (!parts.in_segment(part))
                return;
#pragma unroll
            for (int i = 0; i < N; i++)
                if (is_tie(values[k].get(i), extremes[k].get(i)))
                    atomicOr(ties.words + ties.column_start(share, i) + (item >> 5),
                             1u << (item & 31));
        });
    __syncthreads();
    rank_words(ties.words, count, ties.ranks);
    return ties;
}

template <int ITEMS, class T, int N>
__device__ void share_among_ties(const Packed<T, N> *__restrict__ grad, Packed<T, N> *grad_x,
                                 i64 width, const Chunk &chunk, const Parts &parts,
                                 const Share &share, const TieBits &ties) {
    using V = Packed<T, N>;
    using Total = Widened<T>;
    const Column<const V> upstream(grad, width, chunk.first_end - 1, share.column);
    const Column<V> result(grad_x, width, chunk.first_row, share.column);
    V loaded[ITEMS];
    for_rows<ITEMS>(
        chunk, share,
        [&](int k, int, int part) { loaded[k] = parts.in_segment(part) ? upstream[part] : V{}; },
        [&](int k, int item, int part) {
            const int begin = parts.begin(part), stop = parts.stop(part);
            Total values[N];
#pragma unroll
            for (int i = 0; i < N; i++) {
                const int start = ties.column_start(share, i);
                values[i] = 0;
                if (ties.words[start + (item >> 5)] >> (item & 31) & 1)
                    values[i] = Divisor<Total>(Total(ties.between(start, begin, stop)))
                                    .divide(loaded[k].get(i));
            }
            result[item - part] = V::of(values);
        });
}

// The block's first two warps each enter one outer part in the table.
template <int N>
__device__ void report_ties(const TieTable &table, const Path &path, const Chunk &chunk, i64 number,
                            int capacity, const Parts &parts, const Share &share,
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
        outer.closing_chunk = (end + rows_before(path, end)) / capacity;

    const i64 first_column = (share.column - share.lane) * N;
    if (first_column == 0 && lane_id() == 0)
        table.parts[entry] = outer;
    const int columns = int(smaller<i64>(share.lanes * N, table.columns - first_column));
#pragma unroll 1
    for (int c = lane_id(); c < columns; c += 32) {
        const int start = (c % N * share.lanes + c / N) * ties.column_words;
        const int own = outer.rows ? ties.between(start, begin, stop) : 0;
        table.own[entry * table.columns + first_column + c] = u16(own);
        if (own)
            atomicAdd(table.totals + outer.closing_chunk * table.columns + first_column + c, u64(own));
    }
}

// Rewrites the ties of an outer part in the columns where other chunks have ties too.
template <class T, int N>
__device__ void correct_ties(const Packed<T, N> *__restrict__ grad, const Packed<T, N> *__restrict__ x,
                             const Packed<T, N> *__restrict__ out, T *grad_x, const TieTable &table,
                             i64 entry, const Share &share) {
    using V = Packed<T, N>;
    using Total = Widened<T>;
    constexpr int ITEMS = 8;
    const OuterPart part = table.parts[entry];
    if (!share.active || share.first >= part.rows)
        return;
    const i64 width = table.columns / N, column = share.column * N;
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

    const V extreme = out[part.segment * width + share.column];
    const V upstream = grad[part.segment * width + share.column];
    Vector<T, N> shares;
#pragma unroll
    for (int i = 0; i < N; i++)
        shares.at[i] = T(Divisor<Total>(counts[i]).divide(upstream.get(i)));
    const Column<const V> input(x, width, part.first_row, share.column);
    const Column<T> result(grad_x, table.columns, part.first_row, column);
    const int rows = int(part.rows);
    for (int base = share.first; base < rows; base += ITEMS * share.stride) {
        V values[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            values[k] = input[smaller(base + k * share.stride, rows - 1)];
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const int row = base + k * share.stride;
#pragma unroll
            for (int i = 0; i < N; i++)
                if (row < rows && shared_columns >> i & 1 && is_tie(values[k].get(i), extreme.get(i)))
                    (&result[row])[i] = shares.at[i];
        }
    }
}
