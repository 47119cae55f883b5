// strategy: partition. For more bins than a few blocks can hold: the grid sorts a piece of the
// input into parts of the bins, and then counts each part.
#pragma once

#include "cache.cuh"
#include "sort.cuh"
#include "tally.cuh"

// Expects the head of scratch to be zero, or else the output if there are no pieces. Returns
// whether this thread met values with no bin.
template <int THREADS, class T, class MakeBinning>
__device__ bool partition_and_count(const T *x, i64 n, Parts parts, u64 *out,
                                    OptionalScratch scratch, u32 slots, MakeBinning make_binning) {
    using Sorter = TileSorter<T, THREADS>;
    constexpr int TILE = TILE_OF<THREADS>;
    // These are in shared memory, as registers are short while a tile is sorted.
    __shared__ Pieces<TILE> pieces;
    __shared__ Piece piece;
    __shared__ decltype(make_binning()) bin_of;
    if ((blockIdx.x + 1ll) * TILE <= n)
        Sorter::prefetch(x + i64(blockIdx.x) * TILE);
    if (threadIdx.x == 0)
        pieces = Pieces<TILE>(scratch, n, parts.count);
    wait_for_previous_kernel();
    if (auto made = make_binning(); threadIdx.x == 0)
        bin_of = made;
    __syncthreads();

    bool dropped = false;
    u32 tasks = 0; // of the last piece
    auto await_counts = [&](u32 pieces_done) {
        if (pieces_done)
            pieces[pieces_done - 1].progress().counting.await(tasks);
    };
    for (u32 i = 0; i < pieces.count; i++) {
        await_counts(i);
        if (threadIdx.x == 0)
            piece = pieces[i];
        __syncthreads();
        Sorter(parts).sort(x, piece, bin_of);
        PartCounter<THREADS> counter(parts, piece);
        dropped |= counter.count_all(out, i == 0);
        tasks = counter.tasks;
    }

    // The rest goes through a cache.
    i64 done = pieces.tiles * TILE;
    if (done == n)
        return dropped;
    CachedCounts<u32> table(out, parts.bins, {1, slots});
    auto add = [&](auto values, auto weights) {
        auto batch = bins_of<u32>(bin_of, values);
        for_each<decltype(batch)::size>([&](int i) { dropped |= batch.at[i] >= parts.bins; });
        table.add(batch, weights);
    };
    Input<T, Unweighted, Reading<1, true, true>> input(x + done, nullptr, n - done);
    input.walk(
        {blockIdx.x, gridDim.x},
        [&] { table.clear(), await_counts(pieces.count), __syncthreads(); }, add,
        [&] { table.end_tile(); });
    table.flush();
    return dropped;
}
