// The `runs` strategy for the gradients of min and max: a worker takes adjacent items, and so loads
// and divides once for several rows.
#pragma once
#include "ties.cuh"

template <int BATCH, class T, int N>
__device__ void find_ties_in_runs(const Column<const Packed<T, N>> &x,
                                  const Column<const Packed<T, N>> &out, const Chunk &chunk,
                                  const Parts &parts, const Worker &worker, const TieBits &ties) {
    for_runs(chunk, parts, worker, [&](const Run &run, int item) {
        const Packed<T, N> *row = &x[run.row], *result = &out[run.part];
        Packed<T, N> extreme = {};
        u32 bits[N] = {};
#pragma unroll
        for (int first = 0; first < Run::ITEMS; first += BATCH) {
            Packed<T, N> values[BATCH], results[BATCH];
            Run::load(values, first, run.live, run.rows, row, x.width);
            Run::load(results, first, run.fresh & run.live, run.ends, result, x.width);
#pragma unroll
            for (int k = first; k < first + BATCH; k++) {
                if (run.fresh >> k & 1)
                    extreme = results[k - first];
#pragma unroll
                for (int i = 0; i < N; i++)
                    if (is_tie(values[k - first].get(i), extreme.get(i)))
                        bits[i] |= 1u << k;
            }
        }
#pragma unroll
        for (int i = 0; i < N; i++)
            ties.of_run(worker, i, item) = u8(bits[i] & run.live);
    });
    __syncthreads();
    rank_words(ties.words, ties.column_words * worker.lanes * N, ties.ranks);
}

template <int BATCH, class T, int N>
__device__ void share_in_runs(const Column<const Packed<T, N>> &grad,
                              const Column<Packed<T, N>> &grad_x, const Chunk &chunk,
                              const Parts &parts, const Worker &worker, const TieBits &ties) {
    using V = Packed<T, N>;
    using Total = Widened<T>;
    const auto share = [&](V upstream, int part) {
        const int begin = parts.begin(part), stop = parts.stop(part);
        Total shares[N];
#pragma unroll
        for (int i = 0; i < N; i++) {
            const int count = ties.between(ties.column_start(worker, i), begin, stop);
            shares[i] = Divisor<Total>(Total(count)).divide(upstream.get(i));
        }
        return V::of(shares);
    };
    for_runs(chunk, parts, worker, [&](const Run &run, int item) {
        u32 bits[N];
#pragma unroll
        for (int i = 0; i < N; i++)
            bits[i] = ties.of_run(worker, i, item);
        write_run<BATCH>(run, grad, grad_x, share, [&](V value, int k) {
            auto elements = bit_cast<Vector<Word<sizeof(T)>, N>>(value);
#pragma unroll
            for (int i = 0; i < N; i++)
                if (!(bits[i] >> k & 1))
                    elements.at[i] = {};
            return bit_cast<V>(elements);
        });
    });
}
