// bincount and histc; docs/histogram.md explains the strategies. spaces/histogram.yaml sets:
//
//   STRATEGY  where a block gathers its elements; see histogram/table.cuh
//   How       loads for each thread, prefetching and cache policy; see histogram/input.cuh
//   BOUNDS    the most threads in a block, or 0 for no launch bounds
//   Plan      the knobs that cost no compile
#include "histogram/counters.cuh"
#include "histogram/extremes.cuh"
#include "histogram/packed.cuh"
#include "histogram/sums.cuh"
#include "histogram/survey.cuh"

enum Strategy { smem, packed, cached, atomic };

struct Plan {
    Layout layout;
    u32 parts; // each block keeps one part of the bins, so that many blocks read each tile
    i64 part_bins;
    int alone; // the grid is one block or cluster, and clears the output itself
};

template <Strategy STRATEGY, class T, class Bin>
using CountTable =
    Select<STRATEGY == smem, Counters,
           Select<STRATEGY == packed, PackedCounters<16 / sizeof(T)>, CachedCounts<Bin>>>;

template <Strategy STRATEGY, class T, class W, class Bin>
using Table =
    Select<STRATEGY == atomic, Direct<W, Bin>,
           Select<is_same<W, Unweighted>, CountTable<STRATEGY, T, Bin>, CachedSums<W, Bin>>>;

// ---- The grid ----------------------------------------------------------------------------------

struct Role {
    Share share;
    u32 part;
};

// Parts in shared memory run side by side, and meet each tile in L2. Parts of the output run one
// after another, so that each stays in L2 for its atomics.
template <Strategy STRATEGY> __device__ Role role_of_block(u32 parts) {
    if (parts == 1)
        return {{blockIdx.x, gridDim.x}, 0};
    u32 blocks = gridDim.x / parts;
    if (STRATEGY == cached)
        return {{blockIdx.x % blocks, blocks}, blockIdx.x / blocks};
    return {{blockIdx.x / parts, blocks}, blockIdx.x % parts};
}

// A barrier for a grid that is one block or one cluster.
__device__ __forceinline__ void sync_small_grid() {
#if __CUDA_ARCH__ >= 900
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
#else
    __syncthreads();
#endif
}

template <class Step> __device__ __forceinline__ void for_each_in_grid(i64 count, Step step) {
    i64 threads = i64(gridDim.x) * blockDim.x;
#pragma unroll 1
    for (i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += threads)
        step(i);
}

// Returns once the whole output is zero, and this block has passed a barrier.
template <class S> __device__ void await_cleared(S *out, i64 bins, bool alone) {
    wait_for_previous_kernel();
    if (alone) {
        for_each_in_grid(bins, [=](i64 i) { out[i] = 0; });
        sync_small_grid();
    } else {
        __syncthreads();
    }
}

template <class S> __global__ void clear(S *out, i64 bins) {
    allow_next_kernel();
    for_each_in_grid(bins, [=](i64 i) { out[i] = 0; });
}

// ---- One block's work --------------------------------------------------------------------------

// Adds this block's share of the input to `out`, in the bins that the result of make_binning()
// gives. Returns whether this thread dropped an element.
template <Strategy STRATEGY, class How, class T, class W, class Bin, class MakeBinning>
__device__ bool histogram(const T *x, const W *w, i64 n, Bin bins, Total<W> *out, Plan plan,
                          MakeBinning make_binning) {
    Input<T, W, How> input(x, w, n);
    Role role = role_of_block<STRATEGY>(plan.parts);
    decltype(make_binning()) bin_of;
    auto start = [&] {
        await_cleared(out, bins, plan.alone);
        bin_of = make_binning();
    };

    if constexpr (STRATEGY == smem && sizeof(T) == 1 && is_same<W, Unweighted>) {
        ByteCounters table;
        auto add = [&](auto values, auto) { table.add(values); };
        input.walk(
            role.share, [&] { table.clear(), start(); }, add, [] {});
        return table.flush<T>(out, bins, bin_of);
    } else {
        if constexpr (STRATEGY == cached && is_same<W, Unweighted>) {
            if (plan.parts > 1) {
                start();
                if (one_pass_will_do(x, n, bins, plan.parts, bin_of)) {
                    if (role.part)
                        return false;
                    plan.part_bins = bins;
                }
            }
        }
        Bin first = min(bins, role.part * Bin(plan.part_bins)), highest = 0;
        Table<STRATEGY, T, W, Bin> table(out + first, min(bins - first, Bin(plan.part_bins)),
                                         plan.layout);
        auto add = [&](auto values, auto weights) {
            auto batch = bins_of<Bin>(bin_of, values);
            for_each<decltype(batch)::size>([&](int i) {
                highest = max(highest, batch.at[i]);
                batch.at[i] -= first;
            });
            table.add(batch, weights);
        };
        input.walk(
            role.share, [&] { table.clear(), start(); }, add, [&] { table.end_tile(); });
        table.flush();
        return n && highest >= bins;
    }
}

// ---- bincount ----------------------------------------------------------------------------------

template <class T, class Bin, Strategy STRATEGY, class How, int BOUNDS>
__global__ void __launch_bounds__(BOUNDS)
    bincount(const T *x, i64 n, i64 bins, u64 *counts, int *status, u32 copies, u32 slots,
             u32 parts, i64 part_bins, int alone) {
    const Unweighted *none = nullptr;
    Plan plan{{copies, slots}, parts, part_bins, alone};
    if (histogram<STRATEGY, How>(x, none, n, Bin(bins), counts, plan,
                                 [] { return OwnBin<T, Bin>(); }))
        raise_flags(status, FLAG_OUT_OF_RANGE);
}

template <class S> __device__ void round_sums(const volatile f64 *sums, i64 bins, S *out) {
    for_each_in_grid(bins, [=](i64 i) { out[i] = S(sums[i]); });
}

// Sums in f64. With f32 weights, `sums` is scratch, and a grid that is alone rounds it to `out`.
template <class T, class W, class Bin, Strategy STRATEGY, class How, int BOUNDS>
__global__ void __launch_bounds__(BOUNDS)
    bincount_weighted(const T *x, const W *w, i64 n, i64 bins, f64 *sums, f32 *out, int *status,
                      u32 copies, u32 slots, u32 parts, i64 part_bins, int alone) {
    allow_next_kernel();
    Plan plan{{copies, slots}, parts, part_bins, alone};
    if (histogram<STRATEGY, How>(x, w, n, Bin(bins), sums, plan, [] { return OwnBin<T, Bin>(); }))
        raise_flags(status, FLAG_OUT_OF_RANGE);
    if (is_same<W, f32> && alone) {
        sync_small_grid();
        round_sums(sums, bins, out);
    }
}

template <class S> __global__ void round_to(const f64 *sums, i64 bins, S *out) {
    wait_for_previous_kernel();
    round_sums(sums, bins, out);
}

// For inputs so small that a block for each bin can read them whole, with no atomics or clearing.
template <class T, class W, class S>
__global__ void __launch_bounds__(256)
    sum_one_bin(const T *x, const W *w, int n, S *out, int *status) {
    __shared__ f64 of_warp[WARP];
    f64 sum = 0;
    bool dropped = false;
#pragma unroll 4
    for (int i = threadIdx.x; i < n; i += 256) {
        u32 bin = OwnBin<T, u32>()(load_readonly(x + i));
        f64 weight = f64(Widened<W>(load_readonly(w + i)));
        sum += bin == blockIdx.x ? weight : 0;
        dropped |= bin >= gridDim.x;
    }
    for (int by = WARP / 2; by; by /= 2)
        sum += __shfl_xor_sync(ALL_LANES, sum, by);
    if (threadIdx.x % WARP == 0)
        of_warp[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < 256 / WARP; warp++)
            sum += of_warp[warp];
        out[blockIdx.x] = S(sum);
    }
    if (dropped && blockIdx.x == 0)
        raise_flags(status, FLAG_OUT_OF_RANGE);
}

// The largest value, or -1 if any is negative. One block needs no clearing first.
template <class T, int LOADS> __global__ void find_largest(const T *x, i64 n, u64 *largest) {
    auto found = extremes_of_share<T, LOADS>(x, n);
    u64 result = found.lo < 0 ? ~0ull : found.hi < 0 ? 0 : u64(found.hi);
    wait_for_previous_kernel();
    if (threadIdx.x == 0 && gridDim.x == 1)
        *largest = result;
    else if (threadIdx.x == 0)
        atomicMax(largest, result);
}

// ---- histc -------------------------------------------------------------------------------------

// Leaves a range for each block, and takes the place of clear().
template <class T>
__global__ void __launch_bounds__(512)
    find_ranges(const T *x, i64 n, Range<Bound<T>> *ranges, u64 *counts, i64 bins) {
    allow_next_kernel();
    for_each_in_grid(bins, [=](i64 i) { counts[i] = 0; });
    auto found = extremes_of_share<T, 4>(x, n);
    if (threadIdx.x == 0)
        ranges[blockIdx.x] = {found.lo, found.hi};
}

// Counts over [lo, hi], or over the join of the ranges if there are any.
template <class T, class Bin, Strategy STRATEGY, class How, int BOUNDS>
__global__ void __launch_bounds__(BOUNDS)
    histc(const T *x, i64 n, i64 bins, Bound<T> lo, Bound<T> hi, const Range<Bound<T>> *ranges,
          int range_count, u64 *counts, u32 copies, u32 slots, u32 parts, i64 part_bins,
          int alone) {
    const Unweighted *none = nullptr;
    Plan plan{{copies, slots}, parts, part_bins, alone};
    histogram<STRATEGY, How>(x, none, n, Bin(bins), counts, plan, [=] {
        Range<Bound<T>> given{lo, hi};
        return EqualBins<T, Bin>(range_count ? join_ranges<T>(ranges, range_count) : given, bins);
    });
}
