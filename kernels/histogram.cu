// bincount and histc; docs/histogram.md explains the strategies. spaces/histogram.yaml sets:
//
//   STRATEGY  where a block gathers its elements; see histogram/table.cuh
//   How       loads for each thread, prefetching and cache policy; see histogram/input.cuh
//   Plan      the knobs that cost no compile
//
// The strategy `partition` has kernels of its own; see histogram/partition.cuh.
#include "histogram/counters.cuh"
#include "histogram/extremes.cuh"
#include "histogram/merge.cuh"
#include "histogram/packed.cuh"
#include "histogram/partition.cuh"
#include "histogram/sums.cuh"

enum Strategy { smem, packed, cached };

struct Plan {
    Layout layout;
    u32 parts; // each block keeps one part of the bins, so that many blocks read each tile
    i64 part_bins;
    int alone; // each part has one block or cluster, which clears its bins itself
    OptionalScratch scratch;
};

template <Strategy STRATEGY, class T, class Bin>
using CountTable =
    Select<STRATEGY == smem, Counters,
           Select<STRATEGY == packed, PackedCounters<16 / sizeof(T)>, CachedCounts<Bin>>>;

template <Strategy STRATEGY, class T, class W, class Bin>
using Table = Select<is_same<W, Unweighted>, CountTable<STRATEGY, T, Bin>, CachedSums<W, Bin>>;

// ---- The grid ----------------------------------------------------------------------------------

template <class Step>
__device__ __forceinline__ void for_each_in(Share share, i64 count, Step step) {
    i64 threads = i64(share.blocks) * blockDim.x;
#pragma unroll 1
    for (i64 i = i64(share.index) * blockDim.x + threadIdx.x; i < count; i += threads)
        step(i);
}

template <class Step> __device__ __forceinline__ void for_each_in_grid(i64 count, Step step) {
    for_each_in({blockIdx.x, gridDim.x}, count, step);
}

// A barrier for a cluster, or for a block that is in none.
__device__ __forceinline__ void sync_cluster() {
#if __CUDA_ARCH__ >= 900
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
#else
    __syncthreads();
#endif
}

// This block's part of the bins, and its share among that part's blocks. The parts run side by
// side, and meet each tile in L2.
template <class Bin> struct Role {
    Share share{blockIdx.x, gridDim.x};
    Bin first = 0, bins;

    __device__ Role(Plan plan, Bin all_bins) : bins(all_bins) {
        if (plan.parts == 1)
            return;
        share = {blockIdx.x / plan.parts, gridDim.x / plan.parts};
        first = min(all_bins, blockIdx.x % plan.parts * Bin(plan.part_bins));
        bins = min(all_bins - first, Bin(plan.part_bins));
    }

    template <class Step> __device__ void for_each_bin(Step step) const {
        for_each_in(share, bins, [&](i64 i) { step(first + i); });
    }

    // Returns once the part's output is zero, and this block has passed a barrier.
    template <class S> __device__ void await_cleared(S *out, bool alone) const {
        wait_for_previous_kernel();
        if (alone) {
            for_each_bin([=](i64 bin) { out[bin] = 0; });
            sync_cluster();
        } else {
            __syncthreads();
        }
    }
};

template <class S> __global__ void clear(S *out, i64 bins) {
    allow_next_kernel();
    for_each_in_grid(bins, [=](i64 i) { out[i] = 0; });
}

template <int THREADS>
__global__ void clear_for_partition(u64 *out, i64 bins, i64 n, u32 parts, OptionalScratch scratch) {
    allow_next_kernel();
    Pieces<TILE_OF<THREADS>> pieces(scratch, n, parts);
    u64 *words = pieces.count ? reinterpret_cast<u64 *>(scratch.data) : out;
    for_each_in_grid(pieces.count ? pieces.head_bytes() / 8 : bins, [=](i64 i) { words[i] = 0; });
}

// ---- One block's work --------------------------------------------------------------------------

// Adds this block's share of the input to `out`, in the bins that the result of make_binning()
// gives. Returns whether this thread dropped an element.
template <Strategy STRATEGY, class How, class T, class W, class Bin, class MakeBinning>
__device__ bool histogram(const T *x, const W *w, i64 n, Bin bins, Total<W> *out, Plan plan,
                          MakeBinning make_binning) {
    Input<T, W, How> input(x, w, n);
    Role<Bin> role(plan, bins);
    decltype(make_binning()) bin_of;
    auto start = [&] {
        role.await_cleared(out, plan.alone);
        bin_of = make_binning();
    };

    if constexpr (STRATEGY == smem && sizeof(T) == 1 && is_same<W, Unweighted>) {
        ByteCounters table;
        auto add = [&](auto values, auto) { table.add(values); };
        input.walk(
            role.share, [&] { table.clear(), start(); }, add, [] {});
        return table.flush<T>(out, bins, bin_of);
    } else {
        Table<STRATEGY, T, W, Bin> table(out + role.first, role.bins, plan.layout);
        Bin highest = 0;
        auto add = [&](auto values, auto weights) {
            auto batch = bins_of<Bin>(bin_of, values);
            for_each<decltype(batch)::size>([&](int i) {
                highest = max(highest, batch.at[i]);
                batch.at[i] -= role.first;
            });
            table.add(batch, weights);
        };
        input.walk(
            role.share, [&] { table.clear(), start(); }, add, [&] { table.end_tile(); });
        if constexpr ((STRATEGY == smem || STRATEGY == packed) && is_same<W, Unweighted>) {
            u32 bytes = STRATEGY == packed ? plan.part_bins / Sixes::PER_WORD * 4 : plan.part_bins;
            u8 *fields = table_in(plan.scratch, blockIdx.x, gridDim.x, bytes);
            allow_next_kernel();
            fields ? table.flush(fields) : table.flush();
        } else {
            table.flush();
        }
        return n && highest >= bins;
    }
}

// ---- bincount ----------------------------------------------------------------------------------

template <class T, class Bin, Strategy STRATEGY, class How>
__global__ void __launch_bounds__(1024)
    bincount(const T *x, i64 n, i64 bins, u64 *counts, int *status, u32 copies, u32 slots,
             u32 parts, i64 part_bins, int alone, OptionalScratch scratch) {
    const Unweighted *none = nullptr;
    Plan plan{{copies, slots}, parts, part_bins, alone, scratch};
    if (histogram<STRATEGY, How>(x, none, n, Bin(bins), counts, plan,
                                 [] { return OwnBin<T, Bin>(); }))
        raise_flags(status, FLAG_OUT_OF_RANGE);
}

template <class T, int THREADS>
__global__ void __launch_bounds__(THREADS, 1)
    bincount_partitioned(const T *x, i64 n, u32 bins, u64 *counts, int *status, u32 copies,
                         u32 slots, u32 parts, u32 reciprocal, u32 part_bins,
                         OptionalScratch scratch) {
    if (partition_and_count<THREADS>(x, n, {bins, parts, part_bins, copies, reciprocal}, counts,
                                     scratch, slots, [] { return OwnBin<T, u32>(); }))
        raise_flags(status, FLAG_OUT_OF_RANGE);
}

// Sums in f64. With f32 weights, `sums` is scratch, and a grid that is alone rounds it to `out`.
template <class T, class W, class Bin, Strategy STRATEGY, class How>
__global__ void __launch_bounds__(1024)
    bincount_weighted(const T *x, const W *w, i64 n, i64 bins, f64 *sums, f32 *out, int *status,
                      u32 copies, u32 slots, u32 parts, i64 part_bins, int alone) {
    allow_next_kernel();
    Plan plan{{copies, slots}, parts, part_bins, alone, {}};
    if (histogram<STRATEGY, How>(x, w, n, Bin(bins), sums, plan, [] { return OwnBin<T, Bin>(); }))
        raise_flags(status, FLAG_OUT_OF_RANGE);
    if (is_same<W, f32> && alone) {
        sync_cluster();
        const volatile f64 *added = sums;
        Role<Bin>(plan, bins).for_each_bin([=](i64 bin) { out[bin] = f32(added[bin]); });
    }
}

template <class S> __global__ void round_to(const f64 *sums, i64 bins, S *out) {
    wait_for_previous_kernel();
    for_each_in_grid(bins, [=](i64 i) { out[i] = S(static_cast<const volatile f64 *>(sums)[i]); });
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

// Over [lo, hi], or over the join of the ranges if there are any.
template <class T, class Bin>
__device__ EqualBins<T, Bin> equal_bins(Range<Bound<T>> given, const Range<Bound<T>> *ranges,
                                        int range_count, Bin bins) {
    return {range_count ? join_ranges<T>(ranges, range_count) : given, bins};
}

template <class T, class Bin, Strategy STRATEGY, class How>
__global__ void __launch_bounds__(1024)
    histc(const T *x, i64 n, i64 bins, Bound<T> lo, Bound<T> hi, const Range<Bound<T>> *ranges,
          int range_count, u64 *counts, u32 copies, u32 slots, u32 parts, i64 part_bins, int alone,
          OptionalScratch scratch) {
    const Unweighted *none = nullptr;
    Plan plan{{copies, slots}, parts, part_bins, alone, scratch};
    histogram<STRATEGY, How>(x, none, n, Bin(bins), counts, plan, [=] {
        return equal_bins<T, Bin>({lo, hi}, ranges, range_count, bins);
    });
}

template <class T, int THREADS>
__global__ void __launch_bounds__(THREADS, 1)
    histc_partitioned(const T *x, i64 n, u32 bins, Bound<T> lo, Bound<T> hi,
                      const Range<Bound<T>> *ranges, int range_count, u64 *counts, u32 copies,
                      u32 slots, u32 parts, u32 reciprocal, u32 part_bins,
                      OptionalScratch scratch) {
    partition_and_count<THREADS>(x, n, {bins, parts, part_bins, copies, reciprocal}, counts,
                                 scratch, slots, [=] {
                                     return equal_bins<T, u32>({lo, hi}, ranges, range_count, bins);
                                 });
}
