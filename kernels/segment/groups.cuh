// The gradient of min and max for ids in any order, over rows that the grid has sorted.
//
// The sorted order is cut into batches of equal length. A thread takes one column
// of a batch that lies within one segment, or one column of the rest of a segment. Batches have
// about the root of all rows, so neither kind of thread has much to do, however hot an id is.
#pragma once
#include "sort.cuh"
#include "ties.cuh"

// Places in the sorted order: [begin, stop), but for the batches [first_batch, stop_batch).
struct Places {
    i64 begin, stop, first_batch, stop_batch;
};

// Columns and `width` count vectors.
template <class Row> struct Groups {
    Path path;
    const Row *keys, *order;
    i64 width;
    int batch_bits;

    // A phase that calls visit(batch, segment, places, column) for the batches within one segment.
    template <class Visit> __device__ void for_batches(Tasks &tasks, Visit visit) const {
        const i64 count = (path.rows >> batch_bits) * width;
        tasks.phase_of_warps((count + WARP - 1) / WARP, [&](i64 task) {
            const i64 i = task * WARP + lane_id(), batch = i / width;
            if (i >= count)
                return;
            const Places places = {batch << batch_bits, (batch + 1) << batch_bits, 0, 0};
            if (const i64 segment = keys[places.begin]; segment == keys[places.stop - 1])
                visit(batch, segment, places, i - batch * width);
        });
    }

    // A phase that calls visit(segment, places, column) for the first `count` segments. A task has
    // up to 32 columns of up to 31 segments, so that its lanes can find their bounds at once.
    template <class Visit>
    __device__ void for_segments(Tasks &tasks, i64 count, Visit visit) const {
        constexpr int ENOUGH_TASKS = 8192;
        const i64 tiles = (width + WARP - 1) / WARP;
        const int lanes = int(clamped<i64>(width, 1, WARP));
        const int each =
            int(smaller<i64>(larger<i64>(count * tiles / ENOUGH_TASKS, WARP / lanes), 31));
        tasks.phase_of_warps((count + each - 1) / each * tiles, [&](i64 task) {
            const i64 first = task / tiles * each, first_column = task % tiles * WARP;
            const i64 start = first_place_of(keys, path.rows, first + smaller(lane_id(), each));
#pragma unroll 1
            for (int i = lane_id(); i - lane_id() < each * lanes; i += WARP) {
                const int own = i / lanes;
                const i64 begin = __shfl_sync(ALL_LANES, start, own & 31);
                const i64 stop = __shfl_sync(ALL_LANES, start, (own + 1) & 31);
                const i64 first_batch = (begin + (1ll << batch_bits) - 1) >> batch_bits;
                const Places places = {begin, stop, first_batch,
                                       larger(stop >> batch_bits, first_batch)};
                if (own < each && first + own < count && first_column + i % lanes < width)
                    visit(first + own, places, first_column + i % lanes);
            }
        });
    }

    // Calls visit(at, load(at)) in order, where `at` locates a column of each of these rows in x.
    template <int ITEMS, class Load, class Visit>
    __device__ void for_rows(const Places &places, i64 column, Load load, Visit visit) const {
        const i64 gap_from = places.first_batch << batch_bits;
        const i64 gap = (places.stop_batch << batch_bits) - gap_from, stop = places.stop - gap;
#pragma unroll 1
        for (i64 base = places.begin; base < stop; base += ITEMS) {
            Row rows[ITEMS];
            decltype(load(0)) loaded[ITEMS];
#pragma unroll
            for (int k = 0; k < ITEMS; k++) {
                const i64 place = smaller(base + k, stop - 1);
                rows[k] = order[place < gap_from ? place : place + gap];
            }
#pragma unroll
            for (int k = 0; k < ITEMS; k++)
                loaded[k] = load(i64(rows[k]) * width + column);
#pragma unroll
            for (int k = 0; k < ITEMS; k++)
                if (base + k < stop)
                    visit(i64(rows[k]) * width + column, loaded[k]);
        }
    }
};

// How many rows share the gradient, for each of N adjacent columns.
template <class Row, int N> struct Takers { Row of[N]; };

// `of_batches` has a row for each batch: first its own takers, then those of its whole segment.
template <class T, int N, class Row>
__device__ void share_in_groups(Tasks &tasks, const Groups<Row> &groups, const Packed<T, N> *grad,
                                const Packed<T, N> *x, const Packed<T, N> *out,
                                Packed<T, N> *grad_x, Takers<Row, N> *of_batches) {
    using V = Packed<T, N>;
    using Total = Widened<T>;
    const i64 width = groups.width, segments = groups.path.segments;
    const auto load_x = [&](i64 at) { return x[at]; };
    const auto of_segment = [&](const V *array, i64 segment, i64 column) {
        return segment < segments ? array[segment * width + column] : V{};
    };
    const auto count_takers = [&](i64 segment, const Places &places, i64 column) {
        Takers<Row, N> takers = {};
        const V extreme = of_segment(out, segment, column);
        groups.template for_rows<8>(places, column, load_x, [&](i64, const V &row) {
#pragma unroll
            for (int i = 0; i < N; i++)
                takers.of[i] += is_tie(row.get(i), extreme.get(i));
        });
#pragma unroll 8
        for (i64 batch = places.first_batch; batch < places.stop_batch; batch++)
#pragma unroll
            for (int i = 0; i < N; i++)
                takers.of[i] += of_batches[batch * width + column].of[i];
        return takers;
    };
    const auto write = [&](i64 segment, const Places &places, i64 column, Takers<Row, N> takers) {
        const V upstream = of_segment(grad, segment, column);
        const V extreme = of_segment(out, segment, column);
        Total shares[N];
#pragma unroll
        for (int i = 0; i < N; i++)
            shares[i] = Divisor<Total>(Total(takers.of[i])).divide(upstream.get(i));
        groups.template for_rows<8>(places, column, load_x, [&](i64 at, const V &row) {
            Total taken[N];
#pragma unroll
            for (int i = 0; i < N; i++)
                taken[i] = is_tie(row.get(i), extreme.get(i)) ? shares[i] : 0;
            store_streaming(grad_x + at, V::of(taken));
        });
    };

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
