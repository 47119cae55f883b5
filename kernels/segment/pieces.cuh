// Segments that cross from one worker to the next. Each worker leaves a head (its rows ahead of its
// first end) and a tail (those behind its last), and segmented scans add them up in a fixed order.
#pragma once
#include "path.cuh"
#include "values.cuh"

// The rows behind the last end of some stretch of the path; `closed` if the stretch has an end.
template <class Sums, class Count = int> struct Piece {
    Sums sums;
    Count rows;
    bool closed;

    static __device__ Piece nothing() { return {Sums::identity(), 0, false}; }
    __device__ void extend_back(const Piece &earlier) {
        if (closed)
            return;
        sums.take(earlier.sums);
        rows += earlier.rows;
        closed = earlier.closed;
    }
    __device__ Piece from_lane(int lane) const {
        Piece piece;
#pragma unroll
        for (int i = 0; i < int(sizeof sums.of / sizeof sums.of[0]); i++)
            piece.sums.of[i] = __shfl_sync(ALL_LANES, sums.of[i], lane);
        const Count both = __shfl_sync(ALL_LANES, rows * 2 + closed, lane);
        piece.rows = both >> 1;
        piece.closed = both & 1;
        return piece;
    }
};

// A warp as groups of `lanes` adjacent threads. Left-over threads are in no group.
struct WarpGroups {
    int lanes, count, group, lane;

    __device__ explicit WarpGroups(int lanes)
        : lanes(lanes), count(32 / lanes), group(lane_id() / lanes), lane(lane_id() % lanes) {}

    // Extends each group's piece back over the groups ahead of it.
    template <class P> __device__ P scan(P piece) const {
#pragma unroll 1
        for (int step = lanes; step < count * lanes; step *= 2) {
            const P earlier = piece.from_lane((lane_id() - step) & 31);
            if (lane_id() >= step)
                piece.extend_back(earlier);
        }
        return piece;
    }
    template <class P> __device__ P of_previous(const P &piece, const P &for_first) const {
        const P previous = piece.from_lane((lane_id() - lanes) & 31);
        return group ? previous : for_first;
    }
    template <class P> __device__ P of_last(const P &piece) const {
        return piece.from_lane((count - 1) * lanes + lane);
    }
};

// What a chunk tells the join about its head and tail.
struct alignas(16) Seam {
    i64 next_end;
    int head_rows; // -1 if the chunk has no end
    int tail_rows;
};

// Where results go. Columns and `width` count vectors of N elements.
template <class T, int N, How HOW> struct Results {
    using Sums = Totals<T, N, HOW>;
    Packed<T, N> *out;
    i64 width;
    Packed<T, N> fill;
    i64 chunks;
    Seam *seams;
    Sums *partials; // for each chunk, a row of heads and a row of tails

    __device__ Sums &head(i64 chunk, i64 column) const { return partials[2 * chunk * width + column]; }
    __device__ Sums &tail(i64 chunk, i64 column) const { return head(chunk, width + column); }
    template <class Count>
    __device__ void write(i64 end, i64 column, const Piece<Sums, Count> &whole) const {
        out[(end - 1) * width + column] = whole.sums.result(whole.rows, whole.rows == 0, fill);
    }
};

// A thread's place among the workers that share a chunk.
struct Worker {
    int number, count, lane, lanes;
    bool active;
    i64 column;
    i64 first_end;
};

// Completes each worker's first segment, and leaves the chunk's head and tail for the join. Called
// by the whole block. `slots` has room for a piece from each lane of each worker.
template <class T, int N, How HOW, class P>
__device__ void join_workers(const Results<T, N, HOW> &results, const Chunk &chunk, i64 number,
                             const Worker &worker, P head, P tail, P *slots) {
    P *own = slots + worker.number * worker.lanes + worker.lane;
    const bool has_end = tail.closed;
    for (int step = 1;; step *= 2) {
        __syncthreads();
        if (worker.active)
            *own = tail;
        __syncthreads();
        if (step >= worker.count)
            break;
        if (worker.active && worker.number >= step)
            tail.extend_back(own[-step * worker.lanes]);
    }
    if (!worker.active)
        return;

    const bool joined_later = results.chunks > 1;
    if (has_end) {
        if (worker.number > 0)
            head.extend_back(own[-worker.lanes]);
        if (head.closed) {
            results.write(worker.first_end, worker.column, head);
        } else if (joined_later) {
            results.head(number, worker.column) = head.sums;
            if (worker.column == 0)
                results.seams[number].head_rows = head.rows;
        }
    }
    if (worker.number == worker.count - 1 && joined_later) {
        results.tail(number, worker.column) = tail.sums;
        if (worker.column == 0) {
            results.seams[number].next_end = chunk.next_end;
            results.seams[number].tail_rows = tail.rows;
            if (!tail.closed)
                results.seams[number].head_rows = -1;
        }
    }
}

// This group's share of the tails ahead of chunk `first` that reach it: those that stop at `end`.
template <class T, int N, How HOW>
__device__ Piece<Totals<T, N, HOW>, i64> tails_reaching(const Results<T, N, HOW> &results,
                                                        const WarpGroups &groups, i64 first,
                                                        i64 end, i64 column) {
    using P = Piece<Totals<T, N, HOW>, i64>;
    constexpr int BATCH = sizeof(Totals<T, N, HOW>) > 16 ? 4 : 8;
    P total = P::nothing();
    bool reaches = true;
    for (i64 at = first - 1 - groups.group; at >= 0 && reaches; at -= BATCH * groups.count) {
        Seam seams[BATCH];
        Totals<T, N, HOW> tails[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const i64 chunk = larger<i64>(at - k * groups.count, 0);
            seams[k] = results.seams[chunk];
            tails[k] = results.tail(chunk, column);
        }
        P batch = P::nothing();
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            reaches = at >= k * groups.count && seams[k].next_end == end;
            if (reaches)
                batch.extend_back({tails[k], seams[k].tail_rows, false});
        }
        total.extend_back(batch);
    }
    return total;
}

// Completes each chunk's first segment. A warp takes `lanes` columns of 32 / lanes chunks.
template <class T, int N, How HOW>
__device__ void join_chunks(const Results<T, N, HOW> &results, int lanes) {
    using P = Piece<Totals<T, N, HOW>, i64>;
    const WarpGroups groups(lanes);
    const u32 warp = blockIdx.x * (blockDim.x / 32) + warp_id();
    const u32 tiles = u32((results.width + lanes - 1) / lanes);
    const i64 first = i64(warp / tiles) * groups.count;
    const i64 wanted = i64(warp % tiles) * lanes + groups.lane;
    const i64 column = smaller(wanted, results.width - 1);
    const i64 chunk = smaller(first + groups.group, results.chunks - 1);
    wait_for_previous_kernel();
    if (first >= results.chunks)
        return;

    const Seam seam = results.seams[chunk];
    const i64 end = chunk ? results.seams[chunk - 1].next_end : 0;
    P head = {results.head(chunk, column), seam.head_rows, false};
    P tail = {results.tail(chunk, column), seam.tail_rows, seam.head_rows >= 0};
    const bool writes = tail.closed && end > 0 && wanted == column &&
 chunk == first + groups.group && groups.group < groups.count;
    if (!__any_sync(ALL_LANES, writes))
        return;

    const i64 first_end = __shfl_sync(ALL_LANES, end, 0);
    const P carried =
        groups.of_last(groups.scan(tails_reaching(results, groups, first, first_end, column)));
    tail = groups.scan(tail);
    tail.extend_back(carried);
    head.extend_back(groups.of_previous(tail, carried));
    if (writes)
        results.write(end, column, head);
}
