// The totals of segments that cross threads.
//
// A worker is a thread for each column, and has a run of adjacent rows. A warp has as many workers
// as fit.
#pragma once
#include "../segment/machine.cuh"

// ---- What is totalled --------------------------------------------------------------------------

__device__ inline f64 exponential(f64 x) { return exp(x); }
__device__ inline f64 reciprocal(f64 x) { return 1 / x; }

// In f32, both give 0 in place of a subnormal number.
#ifdef SEGOPS_EMULATED
__device__ inline f32 exponential(f32 x) { return expf(x); }
__device__ inline f32 reciprocal(f32 x) { return 1 / x; }
#else
__device__ inline f32 exponential(f32 x) {
    f32 power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * 1.44269504f));
    return power;
}
__device__ inline f32 reciprocal(f32 x) {
    f32 inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    return inverse;
}
#endif

template <class F> struct Sum {
    using Value = F;
    static __device__ F none() { return 0; }
    static __device__ F join(F a, F b) { return a + b; }
};

// A maximum, and the sum of exp(x - max). The maximum is never -inf, so that a stretch of only -inf
// adds 0 to its segment. A NaN shows only in the sum.
template <class F> struct Powers { F max, sum; };

template <class F> struct SumOfPowers {
    using Value = Powers<F>;
    static __device__ Value none() {
        return {F(sizeof(F) == 8 ? -1.7976931348623157e308 : -3.4028234663852886e38), 0};
    }
    static __device__ Value join(Value a, Value b) {
        const F top = fmax(a.max, b.max);
        return {top, fma(a.sum, exponential(a.max - top), b.sum * exponential(b.max - top))};
    }
};

template <class F> __device__ F of_lane(F value, int lane) {
    return __shfl_sync(ALL_LANES, value, lane);
}
template <class F> __device__ Powers<F> of_lane(Powers<F> value, int lane) {
    return {of_lane(value.max, lane), of_lane(value.sum, lane)};
}

// ---- Across workers ----------------------------------------------------------------------------

struct Worker {
    int columns, column, number;
    bool is_idle; // a lane that the warp has left over
    bool is_last_in_warp;

    __device__ explicit Worker(int columns) : columns(columns), column(u32(lane_id()) % columns) {
        const int in_warp = u32(lane_id()) / columns, per_warp = u32(WARP) / columns;
        is_idle = in_warp >= per_warp;
        is_last_in_warp = in_warp == per_warp - 1;
        number = warp_id() * per_warp + smaller(in_warp, per_warp - 1);
    }
};

// Of a run of rows: for those ahead of its first start, and for those from its last start on.
// Without a start, both are for all rows.
template <class Value> struct Ends { Value first, last; };

constexpr int MOST_WARPS = 16, MOST_THREADS = MOST_WARPS * WARP;

// Shared memory for one call of join_ends().
template <class Value, int MostColumns> struct Board {
    Ends<Value> of_warp[MOST_WARPS][MostColumns];
    bool has_start[MOST_WARPS];
};

template <class Value> struct Joined {
    Ends<Value> totals;
    bool has_first_start, has_last_start; // of the block
};

// Turns the totals of a worker's two ends into those of their segments, as far as they lie within
// the block. Called by the whole block.
template <class Op, class Value, int MostColumns>
__device__ Joined<Value> join_ends(Ends<Value> own, bool has_start, const Worker &worker,
                                   Board<Value, MostColumns> &board) {
    const int lane = lane_id(), warp = warp_id(), warps = blockDim.x / WARP;
    const int column = worker.column, home = lane - column;
    // Each worker votes in its first lane.
    const u32 votes = __ballot_sync(ALL_LANES, has_start && column == 0 && !worker.is_idle);
    const u32 earlier = votes & ~(~0u << home), later = votes & ~1u << home;
    const int reach = has_start ? 0 : home - (31 - __clz(earlier | 1));
    Value through = own.last;
    for (int distance = worker.columns; distance < WARP; distance *= 2) {
        const Value theirs = of_lane(through, lane - distance);
        through = distance <= reach ? Op::join(theirs, through) : through;
    }
    const Value before = of_lane(through, lane - worker.columns);
    const Value closed = home ? Op::join(before, own.first) : own.first;
    if (!worker.is_idle && !earlier && (has_start || worker.is_last_in_warp))
        board.of_warp[warp][column].first = closed;
    if (worker.is_last_in_warp)
        board.of_warp[warp][column].last = through;
    if (lane == 0)
        board.has_start[warp] = votes;
    __syncthreads();

    // Every warp that a segment crosses adds up the same values in the same order.
    const u32 starting = __ballot_sync(ALL_LANES, lane < warps && board.has_start[lane]);
    const auto total_from = [&](int first) {
        const u32 ahead = starting >> (first + 1);
        const int last = ahead ? first + __ffs(ahead) : warps - 1;
        Value total = first < 0 ? Op::none() : board.of_warp[first][column].last;
#pragma unroll 1
        for (int w = first + 1; w <= last; w++)
            total = Op::join(total, board.of_warp[w][column].first);
        return total;
    };
    const u32 earlier_warps = starting & ~(~0u << warp), later_warps = starting & ~1u << warp;
    const Value entering = total_from(31 - __clz(earlier_warps));
    const Value leaving = votes ? total_from(warp) : entering;

    const Value first = earlier ? closed : entering;
    const Value next = of_lane(first, __ffs(later) - 1 + column);
    const Value last = later ? next : leaving;
    return {{has_start ? first : last, last},
            has_start && !earlier && !earlier_warps,
            has_start && !later && !later_warps};
}
