// Reduces few rows in one short launch. A block owns some whole segments and a few columns, and
// splits their rows evenly among its workers, so nothing crosses blocks and there is no map to
// make.
#pragma once
#include "pieces.cuh"

// Up to this many ids for each thread, reading them all is quicker than searching.
constexpr int SCANNED_IDS = 9;

// As find_starts(): each step up in the ids starts the segments that it passes.
__device__ inline bool scan_ids(const Path &path, i64 first, int count, int *starts, int *status) {
    constexpr int BATCH = 4;
    const int rows = int(path.rows);
    const auto own = [&](i64 id) { return int(clamped(id, first - 1, first + count) - first); };
    int flags = 0;
#pragma unroll 1
    for (int base = threadIdx.x * BATCH; base <= rows; base += blockDim.x * BATCH) {
        i64 ids[BATCH + 1];
#pragma unroll
        for (int k = 0; k <= BATCH; k++) {
            const int row = base + k - 1;
            ids[k] = row < 0 ? lowest<i64>() : row < rows ? path.index(row) : highest<i64>();
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            if (base + k < rows)
                flags |= faults_of(path, ids[k], ids[k + 1]);
#pragma unroll 1
            for (int s = own(ids[k]), stop = own(ids[k + 1]); s < stop; s++)
                atomicExch(starts + s + 1, base + k); // unsorted ids can pass a segment twice
        }
    }
    raise_flags(status, flags);
    return !__syncthreads_or(flags & FLAG_UNSORTED);
}

// Finds the first row of each of `count` segments and the row behind the last. Called by the whole
// block; false if they are out of order.
__device__ inline bool find_starts(const Path &path, i64 first, int count, int *starts,
                                   int *status) {
    if (path.by_ids && path.rows < SCANNED_IDS * blockDim.x)
        return scan_ids(path, first, count, starts, status);
    int flags = 0;
    if (path.by_ids)
        check_indices(path, status); // which also brings them into the cache for the searches
#pragma unroll 1
    for (int i = threadIdx.x; i <= count; i += blockDim.x) {
        if (!path.by_ids)
            flags |= faults_at(path, first + i);
        starts[i] = int(segment_start(path, first + i));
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

// Shared memory holds a piece for each thread, then count + 1 integers.
template <int ITEMS, class T, int N, How HOW>
__device__ void reduce_owned(const Packed<T, N> *__restrict__ x, const Results<T, N, HOW> &results,
                             const Path &path, i64 first, int count, const Worker &worker,
                             int *status) {
    using V = Packed<T, N>;
    using Sums = Totals<T, N, HOW>;
    using P = Piece<Sums>;
    P *slots = (P *)dynamic_shared();
    int *starts = (int *)(slots + blockDim.x);
    if (!find_starts(path, first, count, starts, status))
        return;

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
        for (int k = 0; k < ITEMS; k++)
            loaded[k] = in[smaller(row + k, stop - 1)];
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
