// The plain kernels that those in group.cu are checked against: a merge sort of (id, row) pairs.
#include "common.cuh"

__device__ i64 thread_number() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }

// How many of pairs[from:to], which are sorted, are less than this one.
__device__ i64 count_less(const u64 *pairs, i64 from, i64 to, u64 pair) {
    i64 low = from;
    while (low < to) {
        const i64 middle = (low + to) / 2;
        if (pairs[middle] < pair)
            low = middle + 1;
        else
            to = middle;
    }
    return low - from;
}

template <class Id>
__global__ void make_pairs(const Id *ids, i64 rows, i64 groups, u64 *pairs, int *status) {
    const i64 row = thread_number();
    if (row >= rows)
        return;
    const bool is_stray = ids[row] < 0 || ids[row] >= groups;
    raise_flags(status, is_stray ? FLAG_OUT_OF_RANGE : 0);
    pairs[row] = u64(is_stray ? groups : ids[row]) << 32 | row;
}

// Merges each 16 sorted runs of this length into one.
__global__ void merge_runs(const u64 *pairs, i64 rows, i64 length, u64 *merged) {
    const i64 i = thread_number(), first = i / (16 * length) * (16 * length);
    if (i >= rows)
        return;
    i64 place = first;
    for (i64 from = first; from < first + 16 * length && from < rows; from += length)
        place += count_less(pairs, from, from + length < rows ? from + length : rows, pairs[i]);
    merged[place] = pairs[i];
}

__global__ void split_pairs(const u64 *pairs, i64 rows, i64 groups, i32 *order, i32 *offsets) {
    const i64 i = thread_number();
    if (i < rows)
        order[i] = i32(pairs[i] & 0xffffffff);
    if (i <= groups)
        offsets[i] = i32(count_less(pairs, 0, rows, u64(i) << 32));
}
