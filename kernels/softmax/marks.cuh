// Turns offsets or ids into a bit for each row, set where a segment starts. A softmax needs no
// more, so empty segments cost nothing from here on.
//
// Ids that are out of order are sorted, and "row" then means a place in that order.
#pragma once
#include "../segment/sort.cuh"

// Scratch that starts as zeros.
struct Marks {
    i64 first_row, end_row; // those in a segment; both ends are marked too
    u64 largest_id;
    u64 out_of_order;
    TaskCounters tasks;

    __device__ bool covers(i64 row) const { return (first_row <= row) & (row < end_row); }
    __device__ u32 *starts() { return reinterpret_cast<u32 *>(this) + 32; }
    __device__ const u32 *starts() const { return reinterpret_cast<const u32 *>(this) + 32; }
};

constexpr int MARK_BATCH = 4, MARK_STEP = MARK_BATCH * WARP;

// Sets bits for a warp's ascending rows, with one atomic for each word.
__device__ inline void mark_rows(u32 *starts, i64 row, bool is_marked) {
    const u32 word = row / 32;
    u32 bits = u32(is_marked) << (row & 31);
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        const u32 their_word = __shfl_down_sync(ALL_LANES, word, distance);
        const u32 their_bits = __shfl_down_sync(ALL_LANES, bits, distance);
        bits |= their_word == word ? their_bits : 0;
    }
    const u32 word_before = __shfl_up_sync(ALL_LANES, word, 1);
    if (bits && (lane_id() == 0 || word_before != word))
        atomicOr(starts + word, bits);
}

// This and the next function mark MARK_STEP indices from `base`, and return a thread's faults.
// Called by a whole warp.
template <class Index>
__device__ int mark_by_offsets(const Index *offsets, i64 base, i64 rows, i64 segments,
                               Marks *marks) {
    Index own[MARK_BATCH], before[MARK_BATCH];
#pragma unroll
    for (int k = 0; k < MARK_BATCH; k++) {
        const i64 i = smaller(base + k * WARP + lane_id(), segments);
        own[k] = load_readonly(offsets + i);
        before[k] = load_readonly(offsets + larger<i64>(i - 1, 0));
    }
    int faults = 0;
#pragma unroll
    for (int k = 0; k < MARK_BATCH; k++) {
        const i64 i = base + k * WARP + lane_id(), row = clamped<i64>(own[k], 0, rows);
        faults |=
            (row != own[k] ? FLAG_OUT_OF_RANGE : 0) | (own[k] < before[k] ? FLAG_UNSORTED : 0);
        if (i == 0)
            marks->first_row = row;
        if (i == segments)
            marks->end_row = row;
        const bool is_new = i == 0 || own[k] != before[k];
        if (__any_sync(ALL_LANES, is_new))
            mark_rows(marks->starts(), row, is_new);
    }
    return faults;
}

// id_of(row) is in [-1, segments], both of which stand for no segment.
template <class IdOf>
__device__ int mark_by_ids(IdOf id_of, i64 base, i64 rows, i64 segments, Marks *marks,
                           u64 &largest) {
    i64 own[MARK_BATCH], before[MARK_BATCH];
#pragma unroll
    for (int k = 0; k < MARK_BATCH; k++) {
        const i64 row = smaller(base + k * WARP + lane_id(), rows);
        own[k] = id_of(smaller(row, rows - 1));
        before[k] = id_of(larger<i64>(row - 1, 0));
    }
    int faults = 0;
#pragma unroll
    for (int k = 0; k < MARK_BATCH; k++) {
        const i64 row = base + k * WARP + lane_id();
        if (u64(own[k]) < u64(segments))
            largest = larger<u64>(largest, own[k]);
        else
            faults |= FLAG_OUT_OF_RANGE;
        const i64 id = row < rows ? own[k] : segments;
        const i64 previous = row == 0 ? -1 : row <= rows ? before[k] : segments;
        faults |= id < previous ? FLAG_UNSORTED : 0;
        if (previous < 0 && id >= 0)
            marks->first_row = row;
        if (previous < segments && id == segments)
            marks->end_row = row;
        const u32 starts = __ballot_sync(ALL_LANES, id != previous);
        if (lane_id() == 0)
            marks->starts()[u64(row) / 32] = starts;
    }
    return faults;
}

// Ids need at least one row.
template <class Index, bool ByIds>
__global__ void __launch_bounds__(256)
    mark_starts(const Index *indices, i64 rows, i64 segments, Marks *marks, int *status) {
    allow_next_kernel();
    const auto id_of = [&](i64 row) {
        return clamped<i64>(load_readonly(indices + row), -1, segments);
    };
    const i64 warps = blockDim.x / WARP;
    int faults = 0;
    u64 largest = 0;
#pragma unroll 1
    for (i64 base = (blockIdx.x * warps + warp_id()) * MARK_STEP; base <= (ByIds ? rows : segments);
         base += gridDim.x * warps * MARK_STEP)
        faults |= ByIds ? mark_by_ids(id_of, base, rows, segments, marks, largest)
                        : mark_by_offsets(indices, base, rows, segments, marks);
    raise_flags(status, ByIds ? faults & ~FLAG_UNSORTED : faults);

    __shared__ u64 largest_of_warp[256 / WARP];
    if (ByIds) {
#pragma unroll
        for (int distance = 1; distance < WARP; distance *= 2)
            largest = larger(largest, __shfl_xor_sync(ALL_LANES, largest, distance));
        if (lane_id() == 0)
            largest_of_warp[warp_id()] = largest;
    }
    if (__syncthreads_or(faults & FLAG_UNSORTED) && threadIdx.x == 0)
        marks->out_of_order = 1;
    if (ByIds && threadIdx.x == 0) {
        for (int warp = 1; warp < warps; warp++)
            largest = larger(largest, largest_of_warp[warp]);
        atomicMax(&marks->largest_id, largest);
    }
}

// If the ids are out of order, sorts the rows by them and marks them again.
template <class Row, class Key>
__global__ void __launch_bounds__(TASK_THREADS, 2)
    sort_rows(const void *ids, bool wide, i64 rows, i64 segments, Marks *marks, Key *keys,
              Row *orders, Row *counts) {
    wait_for_previous_kernel();
    const volatile Marks *found = marks;
    if (!found->out_of_order)
        return;
    // The fewer the segments, the fewer the sort's passes.
    const Path path{ids, true, wide, rows, smaller<i64>(segments, found->largest_id + 1)};
    Tasks tasks(&marks->tasks, gridDim.x);
    sort_in_grid<Row, Key>(tasks, path, {keys, orders, keys + rows, orders + rows, counts});
    const i64 warps = i64(tasks.blocks) * TASK_WARPS;
    tasks.phase_of_warps(warps, [&](i64 warp) {
        u64 unused = 0;
#pragma unroll 1
        for (i64 base = warp * MARK_STEP; base <= rows; base += warps * MARK_STEP)
            mark_by_ids([&](i64 row) { return i64(keys[row]); }, base, rows, path.segments, marks,
                        unused);
    });
}
