// How a block that finds its indices out of order tells the others.
//
// It leaves a witness: the place of one index that is below the one ahead of it. Whoever reads the
// witness compares those two indices, so the word needs no clearing and may start as anything.
#pragma once
#include "chunk.cuh"
#include "tasks.cuh"
#include "values.cuh"

// Witnesses are stored inverted, so that zeros and other small numbers are dismissed with no load.
__device__ inline bool shows_disorder(const Path &path, i64 witness) {
    const i64 i = ~witness;
    return i > 0 && i < path.index_count() && path.index(i) < path.index(i - 1);
}

// The witness of a block that has found disorder between these two bounds, which may be crossed.
// Called by a whole warp.
__device__ inline i64 find_witness(const Path &path, i64 from, i64 to) {
    const i64 first = smaller(from, to), last = larger(from, to) - 1, top = path.index(first);
    // This holds wherever a chunk's bounds are crossed, or further apart than it is long.
    if (path.index(last) < top)
        return ~warp_search(first + 1, last, [&](i64 i) { return path.index(i) < top; });
#pragma unroll 1
    for (i64 i = first; i <= last; i += WARP)
        if (const u32 votes = __ballot_sync(ALL_LANES, shows_disorder(path, ~(i + lane_id()))))
            return ~(i + __ffs(votes) - 1);
    return 0;
}

// What decreasing offsets give: NaN, or 0 for integers.
template <class T, int N> __device__ Packed<T, N> no_result() {
    const Widened<T> value = is_float<T> ? Widened<T>(bit_cast<f32>(0x7fc00000)) : 0;
    return Totals<T, N, How::sum>::all(value).packed();
}

// Called by the whole grid.
template <class T, int N> __device__ void write_no_result(Packed<T, N> *out, i64 count) {
    for_each_in_grid(count, [&](i64 i) { out[i] = no_result<T, N>(); });
}

// ---- Calls with a second kernel ----------------------------------------------------------------

// Scratch that the first kernel leaves for the second.
struct Handover {
    i64 witness;
    TaskCounters tasks;
};

// Called by a whole block of the first kernel, whose chunk has no length.
__device__ inline void hand_over(const Path &path, const Chunk &chunk, Handover *handover) {
    if (warp_id())
        return;
    const i64 witness = find_witness(path, chunk.bounds[0], chunk.bounds[1]);
    if (lane_id() == 0)
        *handover = {witness, {}};
}

// Whether a few ids in the middle are out of order, as most are once any is. Then the first kernel
// has no more to do, and that spares all its blocks their searches. Called by the whole grid.
__device__ inline bool hands_over_at_once(const Path &path, Handover *handover) {
    if (!path.by_ids)
        return false;
    const i64 first = path.rows / 2;
    const u32 votes = __ballot_sync(ALL_LANES, shows_disorder(path, ~(first + lane_id())));
    if (votes && blockIdx.x == 0 && threadIdx.x == 0)
        *handover = {~(first + __ffs(votes) - 1), {}};
    return votes;
}

// Waits for the first kernel.
__device__ inline i64 await_witness(const Handover *handover) {
    if (blockIdx.x == 0 && threadIdx.x == 0)
        prefetch(handover);
    wait_for_previous_kernel();
    return load_now(&handover->witness);
}

// ---- Calls by offsets that have one kernel and no scratch --------------------------------------

constexpr int SHARED_WITNESSES = 251;
__device__ i64 shared_witnesses[SHARED_WITNESSES];

__device__ inline i64 *shared_witness(const Path &path) {
    return shared_witnesses + u32(u64(path.indices) >> 2) % SHARED_WITNESSES;
}

// What one block has read and written. Each element of the result is in the share of some block.
struct Share {
    i64 first_offset, next_offset, first_row, next_row, first_column, next_column;
};

// Starts such a kernel.
__device__ inline void prepare_to_withdraw(const Path &path) {
    if (blockIdx.x == 0 && threadIdx.x == 0)
        prefetch(shared_witness(path));
}

// Ends such a kernel, whose result is [rows, width]. Called by the whole block.
//
// The first block to leave a witness overwrites the whole result. Any other has either finished
// before that, or sees the witness here and overwrites its own share. A fence in every block would
// cost right calls up to 7%, so the first instead leaves stores that are under way ample time.
template <class T, int N, class FindShare>
__device__ void withdraw_if_disordered(const Path &path, bool in_order, FindShare find_share,
                                       Packed<T, N> *result, i64 rows, i64 width) {
    constexpr int MILLISECOND = 1000000;
    __syncthreads();
    i64 *witness = shared_witness(path);
    if (warp_id() || in_order && !shows_disorder(path, load_fresh(witness)))
        return;
    const Share share = find_share();
    if (!in_order) {
        const u64 own = find_witness(path, share.first_offset, share.next_offset);
        const bool first = lane_id() == 0 && !shows_disorder(path, atomicExch((u64 *)witness, own));
        if (__any_sync(ALL_LANES, first)) {
            __threadfence();
            __nanosleep(MILLISECOND);
#pragma unroll 1
            for (i64 i = lane_id(); i < rows * width; i += WARP)
                result[i] = no_result<T, N>();
        }
    }
#pragma unroll 1
    for (i64 row = share.first_row + lane_id(); row < share.next_row; row += WARP)
#pragma unroll 1
        for (i64 column = share.first_column; column < smaller(share.next_column, width); column++)
            result[row * width + column] = no_result<T, N>();
}
