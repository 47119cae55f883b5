// The `rows` strategy for the gradients of min and max: adjacent workers take adjacent rows, so
// that narrow ones coalesce too. The tie bits start as zeros.
#pragma once
#include "ties.cuh"

struct Rows {
    int count, live_from, live_stop; // the latter are in a segment
    const u16 *part_of;

    __device__ Rows(const Chunk &chunk, const Parts &parts, const u16 *part_of_row)
        : count(chunk.length - parts.last), live_from(parts.valid_from ? parts.stop(0) : 0),
          live_stop(parts.in_segment(parts.last) ? count : parts.begin(parts.last) - parts.last),
          part_of(part_of_row) {}
};

template <int BATCH, class T, int N>
__device__ void find_ties_in_rows(const ShortColumn<const Packed<T, N>> &x,
                                  const ShortColumn<const Packed<T, N>> &out, const Rows &rows,
                                  const Worker &worker, const TieBits &ties) {
    const int stop = worker.active ? rows.live_stop : 0;
#pragma unroll 1
    for (int base = rows.live_from + worker.number; base < stop; base += BATCH * worker.count) {
        const auto row = [&](int k) { return smaller(base + k * worker.count, stop - 1); };
        Packed<T, N> values[BATCH], results[BATCH];
        u32 items[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            values[k] = load_streaming(x + row(k));
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const u32 part = rows.part_of[row(k)];
            results[k] = load_readonly(out + part);
            items[k] = row(k) + part;
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++)
#pragma unroll
            for (int i = 0; i < N; i++)
                if (is_tie(values[k].get(i), results[k].get(i)))
                    atomicOr(&ties.word_of(worker, i, items[k]), 1u << items[k] % 32);
    }
    __syncthreads();
    rank_words(ties.words, ties.column_words * worker.lanes * N, ties.ranks);
}

// Whether any part has several ties in one column. Called by the whole block.
template <int N>
__device__ bool has_several_ties(const Parts &parts, const Worker &worker, const TieBits &ties) {
    bool found = false;
#pragma unroll 2
    for (int part = worker.number; part <= parts.last && worker.active; part += worker.count)
#pragma unroll
        for (int i = 0; i < N; i++)
            found |=
                ties.between(ties.column_start(worker, i), parts.begin(part), parts.stop(part)) > 1;
    return __syncthreads_or(found);
}

// Most gradients have one taker, and so need no division.
template <int BATCH, bool DIVIDES, class T, int N>
__device__ void write_rows(const ShortColumn<const Packed<T, N>> &grad,
                           const ShortColumn<Packed<T, N>> &grad_x, const Rows &rows,
                           const Parts &parts, const Worker &worker, const TieBits &ties) {
    using V = Packed<T, N>;
    using Total = Widened<T>;
    const int stop = worker.active ? rows.count : 0;
#pragma unroll 1
    for (int base = worker.number; base < stop; base += BATCH * worker.count) {
        // Past the last row, a worker writes that one again.
        const auto row = [&](int k) { return smaller(base + k * worker.count, stop - 1); };
        V upstream[BATCH];
        u32 tied[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const u32 part = rows.part_of[row(k)], item = row(k) + part;
            tied[k] = 0;
#pragma unroll
            for (int i = 0; i < N; i++)
                tied[k] |= (ties.word_of(worker, i, item) >> item % 32 & 1) << i;
            upstream[k] = tied[k] ? load_readonly(grad + part) : V{};
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            Total shares[N];
#pragma unroll
            for (int i = 0; i < N; i++)
                shares[i] = N == 1 || tied[k] >> i & 1 ? upstream[k].get(i) : 0;
            if (DIVIDES && tied[k]) {
                const int part = rows.part_of[row(k)], from = parts.begin(part),
                          to = parts.stop(part);
#pragma unroll 1
                for (u32 left = tied[k]; left; left &= left - 1) {
                    const int own = N == 1 ? 0 : __ffs(left) - 1;
                    const int count = ties.between(ties.column_start(worker, own), from, to);
                    if (count == 1)
                        continue;
                    const Divisor<Total> divisor{Total(count)};
#pragma unroll
                    for (int i = 0; i < N; i++)
                        shares[i] = i == own ? divisor.divide(shares[i]) : shares[i];
                }
            }
            store_streaming(grad_x + row(k), V::of(shares));
        }
    }
}

template <int BATCH, class T, int N>
__device__ void share_in_rows(const ShortColumn<const Packed<T, N>> &grad,
                              const ShortColumn<Packed<T, N>> &grad_x, const Rows &rows,
                              const Parts &parts, const Worker &worker, const TieBits &ties) {
    if (has_several_ties<N>(parts, worker, ties))
        write_rows<(BATCH < 4 ? BATCH : 4), true>(grad, grad_x, rows, parts, worker, ties);
    else
        write_rows<BATCH, false>(grad, grad_x, rows, parts, worker, ties);
}
