// The merge path: rows and segment ends in one sequence of items, cut into equal chunks.
//
// End e closes segment e - 1, so there are segments + 1 ends. Rows ahead of end 0 or behind the
// last end are in no segment. Offsets give each end's position on the path and ids give each row's:
// either way, index i lies at i plus the number of items of the other kind ahead of it.
#pragma once
#include "machine.cuh"

struct Path {
    const void *indices;
    bool by_ids, wide; // wide: the indices have 64 bits
    i64 rows, segments;

    __device__ i64 items() const { return rows + segments + 1; }
    __device__ i64 index_count() const { return by_ids ? rows : segments + 1; }
    __device__ i64 other_count() const { return by_ids ? segments + 1 : rows; }
    __device__ i64 index(i64 i) const {
        return wide ? ((const i64 *)indices)[i] : ((const int *)indices)[i];
    }
    __device__ const char *address(i64 i) const {
        return (const char *)indices + i * (wide ? 8 : 4);
    }
    // Where segments have equal lengths.
    __device__ i64 likely_indices_before(i64 position) const {
        return i64(f32(position) * __fdividef(f32(index_count()), f32(items())));
    }
    __device__ i64 others_before(i64 value) const {
        return by_ids ? clamped<i64>(value, -1, segments) + 1 : clamped<i64>(value, 0, rows);
    }
};

// The first i in [low, high) that has `reached`, else high, by a warp's 32-way search. Even where
// the answers are out of order, i has it and i - 1 does not, if they are in the range.
template <class Test> __device__ i64 warp_search(i64 low, i64 high, Test reached) {
    while (low < high) {
        const i64 step = (high - low + 31) >> 5;
        const i64 probe = low + (lane_id() + 1) * step - 1;
        const u32 votes = __ballot_sync(ALL_LANES, probe >= high || reached(probe));
        if (!votes)
            return high;
        low += (__ffs(votes) - 1) * step;
        high = smaller(high, low + step - 1);
    }
    return low;
}

// How many indices lie ahead of a position on the path. Called by a whole warp, which first looks
// around where segments of equal length would put the answer.
__device__ inline i64 indices_before(const Path &path, i64 position) {
    const auto reached = [&](i64 i) { return i + path.others_before(path.index(i)) >= position; };
    i64 low = larger<i64>(0, position - path.other_count());
    i64 high = smaller(position, path.index_count());
    if (high - low > WARP * WARP) {
        const i64 guess = path.likely_indices_before(position);
        const i64 from = clamped(guess - WARP * WARP / 2, low, high - WARP * WARP);
        const int first = __ffs(__ballot_sync(ALL_LANES, reached(from + lane_id() * WARP))) - 1;
        if (first > 0) {
            high = from + first * WARP;
            low = high - WARP + 1;
        }
    }
    return warp_search(low, high, reached);
}

// The rows ahead of an end in [0, segments]. Called by a whole warp. Ids are first probed at
// growing distances on both sides of the row `near`.
__device__ inline i64 rows_before(const Path &path, i64 end, i64 near) {
    if (!path.by_ids)
        return path.others_before(path.index(end));
    const auto reached = [&](i64 row) { return path.index(row) >= end; };
    const auto probe = [&](int lane) {
        const i64 offset = lane < 16 ? -(16ll << 2 * (15 - lane)) : 16ll << 2 * (lane - 16);
        return clamped<i64>(near + offset, 0, path.rows);
    };
    const i64 own = probe(lane_id());
    const int first = __ffs(__ballot_sync(ALL_LANES, own == path.rows || reached(own))) - 1;
    return warp_search(first ? probe(first < 0 ? 31 : first - 1) : 0,
                       first < 0 ? path.rows : probe(first), reached);
}

// What is wrong with an index, as status flags.
__device__ inline int faults_of(const Path &path, i64 previous, i64 value) {
    const bool stray = u64(value) >= u64(path.by_ids ? path.segments : path.rows + 1);
    return (stray ? FLAG_OUT_OF_RANGE : 0) | (value < previous ? FLAG_UNSORTED : 0);
}

__device__ inline int faults_at(const Path &path, i64 i) {
    return faults_of(path, path.index(larger<i64>(i - 1, 0)), path.index(i));
}

// Ids may come in any order, so only offsets are flagged for theirs.
__device__ inline void report_faults(const Path &path, int *status, int faults) {
    raise_flags(status, path.by_ids ? faults & ~FLAG_UNSORTED : faults);
}

// Checks every index, with the whole grid.
__device__ inline void check_indices(const Path &path, int *status) {
    int faults = 0;
    for_each_in_grid(path.index_count(), [&](i64 i) { faults |= faults_at(path, i); });
    report_faults(path, status, faults);
}

template <class Index> __device__ bool any_decrease(const Index *indices, int last, int spared) {
    constexpr int BATCH = 8;
    const int threads = blockDim.x - spared;
    bool found = false;
#pragma unroll 1
    for (int base = threadIdx.x - spared; base < last; base += BATCH * threads)
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const Index *pair = indices + smaller(base + k * threads, last - 1);
            found |= pair[1] < pair[0];
        }
    return found;
}

// This thread's share of checking the order of all of a few indices in one block. The first
// `spared` threads have none, as they search meanwhile.
__device__ inline int order_faults(const Path &path, int spared) {
    const int last = int(path.index_count()) - 1;
    const bool found = int(threadIdx.x) >= spared &&
                       (path.wide ? any_decrease((const i64 *)path.indices, last, spared)
                                  : any_decrease((const int *)path.indices, last, spared));
    return found ? FLAG_UNSORTED : 0;
}
