// Rows that have been sorted by segment, and how threads share them out.
//
// The sorted order is cut into batches of equal length. A thread takes one column
// of a batch that lies within one segment, or one column of the rest of a segment. Batches have
// about the root of all rows, so neither kind of thread has much to do, however hot an id is.
#pragma once
#include "sort.cuh"

// Places in the sorted order: [begin, stop), but for the batches [first_batch, stop_batch).
struct Places {
    i64 begin, stop, first_batch, stop_batch;
};

// Columns and `width` count vectors.
template <class Row> struct Groups {
    Path path;
    const Row *order;
    i64 width;
    int batch_bits;

    __device__ i64 segment_at(i64 place) const { return segment_of(path, order[place]); }
    __device__ i64 start_of(i64 segment) const {
        i64 low = 0;
#pragma unroll 1
        for (i64 high = path.rows; low < high;) {
            const i64 middle = (low + high) / 2;
            if (segment_at(middle) < segment)
                low = middle + 1;
            else
                high = middle;
        }
        return low;
    }

    // A phase that calls visit(batch, segment, places, column) for the batches within one segment.
    template <class Visit> __device__ void for_batches(Tasks &tasks, Visit visit) const {
        const i64 count = (path.rows >> batch_bits) * width;
        tasks.phase((count + WARP - 1) / WARP, [&](i64 task) {
            const i64 i = task * WARP + lane_id(), batch = i / width;
            if (i >= count)
                return;
            const Places places = {batch << batch_bits, (batch + 1) << batch_bits, 0, 0};
            if (const i64 segment = segment_at(places.begin);
                segment == segment_at(places.stop - 1))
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
        tasks.phase((count + each - 1) / each * tiles, [&](i64 task) {
            const i64 first = task / tiles * each, first_column = task % tiles * WARP;
            const i64 start = start_of(first + smaller(lane_id(), each));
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
