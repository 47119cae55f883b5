// Segment reduce for ids in any order, over rows that the grid has sorted. Their keys make a merge
// path like that of sorted ids, so the same two steps follow, as phases.
#pragma once
#include "direct.cuh"
#include "sort.cuh"

// How that path is cut, as for the first kernel; `results` has the number of chunks.
struct Cut {
    int capacity, map_words, lanes;
    u32 tiles;
};

template <class T, int N, How HOW, class Row>
__device__ void reduce_in_order(Tasks &tasks, const Path &sorted, const Row *order, const Cut &cut,
                                const Packed<T, N> *x, const Results<T, N, HOW> &results,
                                int *status) {
    constexpr int ITEMS = sizeof(Row) == 4 ? 16 : 8;
    tasks.phase(results.chunks * cut.tiles, [&](i64 task) {
        const i64 number = task / cut.tiles, first_column = task % cut.tiles * cut.lanes;
        const Chunk chunk = map_chunk(sorted, number, cut.capacity, cut.map_words, status);
        reduce_direct<ITEMS, 1, true>(x, order, results, chunk, number,
                                      Worker::in_block(cut.lanes, first_column, results.width));
    });
    const int lanes = int(clamped<i64>(results.width, 1, 2)), each = WARP / lanes;
    const i64 warps = (results.chunks + each - 1) / each * ((results.width + lanes - 1) / lanes);
    tasks.phase_of_warps(warps, [&](i64 warp) {
        join_chunks(
            results, lanes, u32(warp), [] { return 0; }, [](i64) { return false; });
    });
}
