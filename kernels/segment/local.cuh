// Reduces few rows in one short launch. A block owns some whole segments and a few columns, and
// splits their rows evenly among its workers, so nothing crosses blocks and there is no map to
// make. Each block reads all ids, and sorts its own rows if they are out of order.
#pragma once
#include "block_sort.cuh"
#include "pieces.cuh"

// Finds the first row of each of `count` segments, and the row behind the last: each step up in the
// ids starts the segments that it passes. Called by the whole block; false, in all blocks alike, if
// any ids decrease.
//
// A warp reads 32 words of ids at a time, of which the first is the last of the warp ahead.
template <class Index>
__device__ bool scan_ids(const Index *ids, int rows, i64 first, int count, int *starts) {
    constexpr int BATCH = 6, PER_WORD = 16 / sizeof(Index), PER_LINE = 128 / sizeof(Index);
    const auto own = [&](i64 id) { return int(clamped(id, first - 1, first + count) - first); };
    const auto step_to = [&](int row) {
        const int from = row ? own(ids[row - 1]) : -1, to = row < rows ? own(ids[row]) : count;
#pragma unroll 1
        for (int s = from; s < to; s++)
            atomicExch(starts + s + 1, row); // several rows may pass one segment
    };
    if (const i64 row = (i64(threadIdx.x) * gridDim.x + blockIdx.x) * PER_LINE; row < rows)
        prefetch(ids + row);
    const int lead = smaller(int(-u64(ids) & 15) / int(sizeof(Index)), rows);
    const int words = (rows - lead) / PER_WORD, stride = blockDim.x / WARP * 31;
    // The rows up to the end of the first word, and behind the last, get a thread each.
    const int thread = blockDim.x - 1 - threadIdx.x;
    const int edge = thread < 2 * PER_WORD ? thread : rows - (thread - 2 * PER_WORD);
    const bool has_edge = thread < 3 * PER_WORD && edge >= 0 && edge <= rows;
    const bool inside = has_edge && edge > 0 && edge < rows;
    const Index before_edge = inside ? ids[edge - 1] : 0, on_edge = inside ? ids[edge] : 0;
    bool down = false;
#pragma unroll 1
    for (int at = warp_id() * 31 + lane_id(); at - lane_id() < words; at += BATCH * stride) {
        uint4 loaded[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            loaded[k] = ((const uint4 *)(ids + lead))[smaller(at + k * stride, words - 1)];
        u32 passing = 0;
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const auto word = bit_cast<Vector<Index>>(loaded[k]);
            const Index last = word.at[PER_WORD - 1], previous = __shfl_up_sync(ALL_LANES, last, 1);
            const bool counts = (lane_id() > 0) & (at + k * stride < words);
            down |= counts & (word.at[0] < previous);
#pragma unroll
            for (int i = 1; i < PER_WORD; i++)
                down |= word.at[i] < word.at[i - 1];
            passing |=
                u32(counts & (previous < last) & (last >= first) & (previous < first + count)) << k;
        }
#pragma unroll 1
        for (; passing && !down; passing &= passing - 1)
#pragma unroll 1
            for (int i = 0; i < PER_WORD; i++)
                step_to(lead + (at + (__ffs(passing) - 1) * stride) * PER_WORD + i);
    }
    if (has_edge)
        step_to(edge);
    return !__syncthreads_or(down || on_edge < before_edge);
}

// Also flags the ids that are out of range, if they are in order.
__device__ inline bool read_ids(const Path &path, i64 first, int count, int *starts, int *status) {
    const int rows = int(path.rows);
    const bool in_order = path.wide
                              ? scan_ids((const i64 *)path.indices, rows, first, count, starts)
                              : scan_ids((const int *)path.indices, rows, first, count, starts);
    const bool dropped =
        in_order && threadIdx.x == 0 &&
        (first == 0 && starts[0] > 0 || first + count == path.segments && starts[count] < rows);
    raise_flags(status, dropped ? FLAG_OUT_OF_RANGE : 0);
    return in_order;
}

// The same from offsets. With `checks_all`, it is false in all blocks if any of them decrease.
__device__ inline bool read_offsets(const Path &path, i64 first, int count, int *starts,
                                    int *status, bool checks_all) {
    int flags = checks_all ? order_faults(path, WARP) : 0;
#pragma unroll 1
    for (int i = threadIdx.x; i <= count; i += blockDim.x) {
        flags |= faults_at(path, first + i);
        starts[i] = int(path.others_before(path.index(first + i)));
    }
    raise_flags(status, flags);
    return !__syncthreads_or(flags & FLAG_UNSORTED);
}

__device__ inline int segment_holding(const int *starts, int count, int row) {
    int low = 0;
#pragma unroll 1
    for (int high = count; high - low > 1;) {
        const int middle = (low + high) / 2;
        (starts[middle] <= row ? low : high) = middle;
    }
    return low;
}

// With ORDERED, rows are taken in `order`. `slots` has room for a piece from each thread.
template <int ITEMS, bool ORDERED, class T, int N, How HOW>
__device__ void reduce_owned(const Packed<T, N> *__restrict__ x, const Results<T, N, HOW> &results,
                             i64 first, int count, const int *starts, const u16 *order,
                             const Worker &worker, Piece<Totals<T, N, HOW>> *slots) {
    using V = Packed<T, N>;
    using Sums = Totals<T, N, HOW>;
    using P = Piece<Sums>;
    const Stretch stretch(worker, starts[count] - starts[0]);
    const int begin = starts[0] + stretch.begin,
              stop = worker.active ? starts[0] + stretch.stop : 0;
    const Column<const V> in(x, results.width, 0, worker.column);
    const Column<V> out(results.out, results.width, first, worker.column);
    if (begin < stop)
        prefetch(&in[begin]);
    const int first_segment = segment_holding(starts, count, begin);
    int segment = first_segment, boundary = starts[smaller(segment + 1, count)];
    P tail = P::nothing();
    for (int row = begin; row < stop; row += ITEMS) {
        V loaded[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const int place = smaller(row + k, stop - 1);
            loaded[k] = in[ORDERED ? order[place] : place];
        }
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            if (row + k >= stop)
                break;
            tail.sums.take(loaded[k]);
            tail.rows++;
            if (row + k + 1 != boundary)
                continue;
            if (tail.closed)
                out[segment] = tail.sums.finished(tail.rows, results.fill).packed();
            else
                slots[threadIdx.x] = tail;
            tail = {Sums::identity(), 0, true};
#pragma unroll 1
            while (boundary == row + k + 1 && ++segment < count)
                boundary = starts[segment + 1];
        }
    }
#pragma unroll 1
    for (int s = worker.number; s < count && worker.active; s += worker.count)
        if (starts[s] == starts[s + 1])
            out[s] = Sums::all(results.fill).packed();

    P head = slots[threadIdx.x];
    const bool has_end = tail.closed;
    tail.closed |= begin >= stop; // which spares the scan from reaching idle workers
    head.extend_back(scan_workers(worker, tail, slots));
    if (has_end)
        out[first_segment] = head.sums.finished(head.rows, results.fill).packed();
}
