// Segment reduce and its gradients for ids in any order, over rows that the grid has sorted.
#pragma once
#include "groups.cuh"
#include "ties.cuh"

// Totals that keep what rounding takes from a sum, so that its error does not grow with its length.
template <class T, int N, How HOW> struct CompensatedTotals {
    using Sums = Totals<T, N, HOW>;
    using Total = Widened<T>;
    static constexpr bool ROUNDS = is_float<T> && (HOW == How::sum || HOW == How::mean);
    Sums sums = Sums::identity(), lost = Sums::all(0);

    __device__ void take(int i, Total value) {
        const Total before = sums.of[i], after = sums.of[i] = Sums::combine(before, value);
        if constexpr (ROUNDS) {
            const Total added = after - before;
            lost.of[i] += (before - (after - added)) + (value - added);
        }
    }
    __device__ Sums total() const {
        Sums total = sums;
#pragma unroll
        for (int i = 0; i < N; i++)
            if (ROUNDS && lost.of[i] - lost.of[i] == 0) // an infinity leaves NaN there
                total.of[i] += lost.of[i];
        return total;
    }
};

// `of_batches` has a row for each batch.
template <class T, int N, How HOW, class Row>
__device__ void reduce_groups(Tasks &tasks, const Groups<Row> &groups, const Packed<T, N> *x,
                              Widened<T> fill, Packed<T, N> *out, Totals<T, N, HOW> *of_batches) {
    const i64 width = groups.width;
    const auto reduce = [&](const Places &places, i64 column) {
        CompensatedTotals<T, N, HOW> totals;
        groups.template for_rows<8>(
            places, column, [&](i64 at) { return load_streaming(x + at); },
            [&](i64, const Packed<T, N> &row) {
#pragma unroll
                for (int i = 0; i < N; i++)
                    totals.take(i, row.get(i));
            });
#pragma unroll 4
        for (i64 batch = places.first_batch; batch < places.stop_batch; batch++) {
            const Totals<T, N, HOW> part = of_batches[batch * width + column];
#pragma unroll
            for (int i = 0; i < N; i++)
                totals.take(i, part.of[i]);
        }
        return totals.total();
    };
    groups.for_batches(tasks, [&](i64 batch, i64 segment, const Places &places, i64 column) {
        if (segment < groups.path.segments)
            of_batches[batch * width + column] = reduce(places, column);
    });
    groups.for_segments(
        tasks, groups.path.segments, [&](i64 segment, const Places &places, i64 column) {
            out[segment * width + column] =
                reduce(places, column).finished(places.stop - places.begin, fill).packed();
        });
}

// How many rows share the gradient, for each of N adjacent columns.
template <class Row, int N> struct Takers { Row of[N]; };

// The gradient of a mean, or with TIES that of a minimum or maximum, which alone read `x` and
// `out`. `of_batches` has a row for each batch: first its own takers, then those of its whole
// segment.
template <bool TIES, class T, int N, class Row>
__device__ void share_in_groups(Tasks &tasks, const Groups<Row> &groups, const Packed<T, N> *grad,
                                const Packed<T, N> *x, const Packed<T, N> *out,
                                Packed<T, N> *grad_x, Takers<Row, N> *of_batches) {
    using V = Packed<T, N>;
    using Total = Widened<T>;
    const i64 width = groups.width, segments = groups.path.segments;
    const auto load_x = [&](i64 at) { return TIES ? x[at] : V{}; };
    const auto of_segment = [&](const V *array, i64 segment, i64 column) {
        return segment < segments ? array[segment * width + column] : V{};
    };
    const auto count_takers = [&](i64 segment, const Places &places, i64 column) {
        Takers<Row, N> takers;
#pragma unroll
        for (int i = 0; i < N; i++)
            takers.of[i] = TIES ? 0 : Row(places.stop - places.begin);
        if constexpr (TIES) {
            const V extreme = of_segment(out, segment, column);
            groups.template for_rows<4>(places, column, load_x, [&](i64, const V &row) {
#pragma unroll
                for (int i = 0; i < N; i++)
                    takers.of[i] += is_tie(row.get(i), extreme.get(i));
            });
#pragma unroll 2
            for (i64 batch = places.first_batch; batch < places.stop_batch; batch++)
#pragma unroll
                for (int i = 0; i < N; i++)
                    takers.of[i] += of_batches[batch * width + column].of[i];
        }
        return takers;
    };
    const auto write = [&](i64 segment, const Places &places, i64 column, Takers<Row, N> takers) {
        const V upstream = of_segment(grad, segment, column);
        const V extreme = TIES ? of_segment(out, segment, column) : V{};
        Total shares[N];
#pragma unroll
        for (int i = 0; i < N; i++)
            shares[i] = Divisor<Total>(Total(takers.of[i])).divide(upstream.get(i));
        groups.template for_rows<4>(places, column, load_x, [&](i64 at, const V &row) {
            Total taken[N];
#pragma unroll
            for (int i = 0; i < N; i++)
                taken[i] = !TIES || is_tie(row.get(i), extreme.get(i)) ? shares[i] : 0;
            store_streaming(grad_x + at, V::of(taken));
        });
    };

    if constexpr (TIES)
        groups.for_batches(tasks, [&](i64 batch, i64 segment, const Places &places, i64 column) {
            of_batches[batch * width + column] = count_takers(segment, places, column);
        });
    groups.for_segments(tasks, segments + 1, [&](i64 segment, const Places &places, i64 column) {
        const Takers<Row, N> takers = count_takers(segment, places, column);
#pragma unroll 1
        for (i64 batch = places.first_batch; batch < places.stop_batch; batch++)
            of_batches[batch * width + column] = takers;
        write(segment, places, column, takers);
    });
    groups.for_batches(tasks, [&](i64 batch, i64 segment, const Places &places, i64 column) {
        write(segment, places, column, of_batches[batch * width + column]);
    });
}
