// Segments that cross from one worker to the next. Each worker leaves a head (its rows ahead of its
// first end) and a tail (those behind its last), and segmented scans add them up in a fixed order.
#pragma once
#include "disorder.cuh"
#include "workers.cuh"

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
        const Count both = __shfl_sync(ALL_LANES, rows * 2 + closed, lane);
        return {sums.from_lane(lane), both >> 1, bool(both & 1)};
    }
};

// Extends each group's piece back over the groups ahead of it in the warp.
template <class P> __device__ P scan_groups(const WarpGroups &groups, P piece) {
#pragma unroll 1
    for (int step = groups.lanes; step < groups.count * groups.lanes; step *= 2) {
        const P earlier = piece.from_lane((lane_id() - step) & 31);
        if (lane_id() >= step)
            piece.extend_back(earlier);
    }
    return piece;
}

// Extends each worker's tail back over the workers ahead of it, and returns what reaches its head.
// Called by the whole block. `slots` has room for a piece from each lane of each worker.
template <class P> __device__ P scan_workers(const Worker &worker, P &tail, P *slots) {
    P *own = slots + worker.number * worker.lanes + worker.lane;
#pragma unroll 1
    for (int step = 1;; step *= 2) {
        __syncthreads();
        if (worker.active)
            *own = tail;
        const bool extends = worker.active && worker.number >= step && !tail.closed;
        if (!__syncthreads_or(extends))
            break;
        if (extends)
            tail.extend_back(own[-step * worker.lanes]);
    }
    return worker.active && worker.number > 0 ? own[-worker.lanes] : P::nothing();
}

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
    Widened<T> fill;
    i64 chunks;
    Seam *seams;
    Sums *partials; // for each chunk, a row of heads and a row of tails

    __device__ Sums &head(i64 chunk, i64 column) const {
        return partials[2 * chunk * width + column];
    }
    __device__ Sums &tail(i64 chunk, i64 column) const { return head(chunk, width + column); }
    template <class Count>
    __device__ void write(i64 end, i64 column, const Piece<Sums, Count> &whole) const {
        out[(end - 1) * width + column] = whole.sums.finished(whole.rows, fill).packed();
    }
};

// Completes each worker's first segment, which stops at `first_end`, and leaves the head and tail
// of chunk `number` for the join. Called by the whole block.
template <class T, int N, How HOW, class P>
__device__ void join_workers(const Results<T, N, HOW> &results, const Chunk &chunk, i64 number,
                             const Worker &worker, i64 first_end, P head, P tail) {
    const bool has_end = tail.closed;
    head.extend_back(scan_workers(worker, tail, (P *)chunk.workspace));
    if (!worker.active)
        return;

    const bool joined_later = results.chunks > 1;
    if (has_end) {
        if (head.closed) {
            results.write(first_end, worker.column, head);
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
    using Sums = Totals<T, N, HOW>;
    constexpr int BATCH = sizeof(Sums) <= 8 ? 16 : 8;
    Piece<Sums, i64> total = Piece<Sums, i64>::nothing();
    bool reaches = true;
#pragma unroll 1
    for (i64 at = first - 1 - groups.group; at >= 0 && reaches; at -= BATCH * groups.count) {
        Seam seams[BATCH];
        Sums tails[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const i64 chunk = larger<i64>(at - k * groups.count, 0);
            seams[k] = results.seams[chunk];
            tails[k] = results.tail(chunk, column);
        }
        Sums batch = Sums::identity();
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            reaches = (at >= k * groups.count) & (seams[k].next_end == end);
            batch.take_if(reaches, tails[k]);
            total.rows += reaches ? seams[k].tail_rows : 0;
        }
        total.sums.take(batch);
    }
    return total;
}

// Completes each chunk's first segment. A warp takes `lanes` columns of 32 / lanes chunks.
// It starts once await() has given a witness, and returns false, with nothing written, if that
// shows disorder.
template <class T, int N, How HOW, class Await, class Shows>
__device__ bool join_chunks(const Results<T, N, HOW> &results, int lanes, u32 warp, Await await,
                            Shows shows_disorder) {
    using P = Piece<Totals<T, N, HOW>, i64>;
    const WarpGroups groups(lanes);
    const u32 tiles = larger(u32((results.width + lanes - 1) / lanes), 1u);
    const i64 first = i64(warp / tiles) * groups.count;
    const i64 wanted = i64(warp % tiles) * lanes + groups.lane;
    const i64 column = smaller(wanted, results.width - 1);
    const i64 chunk = smaller(first + groups.group, results.chunks - 1);
    if (first >= results.chunks || results.chunks == 1 || !results.width)
        return !shows_disorder(await());
    // Partly written sectors would otherwise be completed from memory while the join waits.
    prefetch(&results.seams[chunk]);
    prefetch(&results.head(chunk, column));
    prefetch(&results.tail(chunk, column));
    const i64 witness = await();

    const Seam seam = results.seams[chunk];
    const i64 end = chunk ? results.seams[chunk - 1].next_end : 0;
    const i64 first_end = first ? results.seams[first - 1].next_end : 0;
    P head = {results.head(chunk, column), seam.head_rows, false};
    P tail = {results.tail(chunk, column), seam.tail_rows, seam.head_rows >= 0};
    const bool writes = tail.closed && end > 0 && wanted == column &&
                        chunk == first + groups.group && groups.group < groups.count;
    const bool any_writes = __any_sync(ALL_LANES, writes);
    if (shows_disorder(witness))
        return false;
    __syncwarp();
    if (!any_writes)
        return true;

    const P carried = scan_groups(groups, tails_reaching(results, groups, first, first_end, column))
                          .from_lane(groups.last());
    tail = scan_groups(groups, tail);
    tail.extend_back(carried);
    P reaching = tail.from_lane(groups.previous());
    if (groups.group == 0)
        reaching = carried;
    head.extend_back(reaching);
    if (writes)
        results.write(end, column, head);
    return true;
}
