// Segment reduce and its gradients; docs/segment.md describes the strategies.
//
// Template arguments: N elements move as one vector, and a thread has ITEMS rows in hand at once.
// The rest costs no compile. `width` counts vectors. A block works on one of `tiles` ranges of
// columns, with `lanes` threads across it, and on one chunk of `capacity` items of the merge path.
//
// A call's first kernel takes the indices to be sorted, and checks that. If they are not, its
// second kernel writes the whole result again: by atomics or from sorted rows for ids, and as NaN
// for offsets.
#include "segment/direct.cuh"
#include "segment/groups.cuh"
#include "segment/local.cuh"
#include "segment/lookup.cuh"
#include "segment/scatter.cuh"
#include "segment/spread.cuh"
#include "segment/staged.cuh"
#include "segment/tie_rows.cuh"
#include "segment/tie_runs.cuh"
#include "segment/unsorted.cuh"

// Any block size launches, even with f64 values and i64 ids.
#define KERNEL __global__ void __launch_bounds__(1024)
#define PATH_PARAMETERS const void *indices, bool by_ids, bool wide, i64 rows, i64 segments
#define PATH (Path{indices, by_ids, wide, rows, segments})
// Row is an unsigned type that holds `rows` and twice `segments`. `pairs` has two for each row, or
// four if the sort takes several passes.
#define SORT_PARAMETERS int blocks, Row *pairs, Row *counts
#define SORT_ARRAYS                                                                                \
    (SortArrays<Row, Row>{pairs, pairs + rows, pairs + 2 * rows, pairs + 3 * rows, counts})

enum Strategy { direct, staged, flat };
// What a block checks the order of. Where offsets are few, each has the time to check them all.
enum class Check { ids, all_offsets, own_offsets };

__device__ inline Worker worker_of_tile(int lanes, int tile_columns, u32 tiles, i64 width) {
    return Worker::in_block(lanes, i64(blockIdx.x % tiles) * tile_columns, width);
}

// Ends a first kernel; a chunk with no length has done nothing so far. Where no kernel follows, all
// blocks agree on that. Rare code goes last, as a jump over it misses a cold instruction cache.
template <class V>
__device__ void pass_on_disorder(const Path &path, const Chunk &chunk, bool kernel_follows,
                                 void *handover, V *result, i64 count) {
    if (chunk.length)
        return;
    if (kernel_follows)
        hand_over(path, chunk, (Handover *)handover);
    else
        write_no_result(result, count);
}

// Keeps memory busy while the first blocks search: fetches 64 bytes a thread from about where the
// block's rows will be. Whichever block they belong to finds them in L2.
__device__ inline void prefetch_share(const void *x, i64 bytes) {
    if (threadIdx.x < blockDim.x - WARP)
        return;
    const i64 each = bytes / (i64(gridDim.x) * WARP);
    prefetch_range((const char *)x + (i64(blockIdx.x) * WARP + lane_id()) * each,
                   int(smaller<i64>(each, 2 * blockDim.x)));
}

template <class T, How HOW, int N, Strategy STRATEGY, int ITEMS, int COLUMNS, bool STREAMING>
KERNEL reduce(const Packed<T, N> *__restrict__ x, PATH_PARAMETERS, i64 width, Widened<T> fill,
              Packed<T, N> *out, int *status, int capacity, int map_words, int lanes, u32 tiles,
              Seam *seams, Totals<T, N, HOW> *partials, u32 eager_blocks, void *handover) {
    allow_next_kernel();
    if (hands_over_at_once(PATH, (Handover *)handover))
        return;
    const Results<T, N, HOW> results = {out, width, fill, gridDim.x / tiles, seams, partials};
    const i64 number = blockIdx.x / tiles;
    if (blockIdx.x < eager_blocks)
        prefetch_share(x, rows * width * i64(sizeof *x));
    const Chunk chunk = map_chunk(PATH, number, capacity, map_words, status);
    // Asked after the walk, this would cost it registers, and so loads in flight.
    if (__builtin_expect(!chunk.length, 0))
        return pass_on_disorder(PATH, chunk, by_ids || gridDim.x > tiles, handover, out,
                                segments * width);
    if constexpr (STRATEGY == staged)
        reduce_staged<ITEMS>(x, rows, results, chunk, number);
    else
        reduce_direct<ITEMS, COLUMNS, STREAMING>(
            x, InPlace{}, results, chunk, number,
            worker_of_tile(lanes, lanes * COLUMNS, tiles, width));
}

// With unsorted ids, it tries atomics if it `scatters`. Else it sorts the rows, and cuts them into
// `sorted_chunks` as the parameters after that say.
template <class T, How HOW, int N, bool BY_IDS, class Row>
__global__ void __launch_bounds__(TASK_THREADS, 2)
    join(const Packed<T, N> *x, PATH_PARAMETERS, i64 width, Widened<T> fill, Packed<T, N> *out,
         int *status, i64 chunks, int lanes, Seam *seams, Totals<T, N, HOW> *partials,
         void *scratch, SORT_PARAMETERS, bool scatters, u32 *tallies, void *spares, void *totals,
         i64 sorted_chunks, int capacity, int map_words, int row_lanes, u32 tiles) {
    Handover *handover = (Handover *)scratch;
    if (join_chunks<T, N, HOW>(
            {out, width, fill, chunks, seams, partials}, lanes,
            blockIdx.x * (blockDim.x / WARP) + warp_id(), [&] { return await_witness(handover); },
            [&](i64 witness) { return shows_disorder(PATH, witness); }))
        return;
    if constexpr (BY_IDS) {
        Tasks tasks(&handover->tasks, blocks);
        if (scatters && Scatter<T, N, HOW>(PATH, width, {tallies, spares, totals}, fill, out)
                            .run(tasks, x, out, status))
            return;
        const Path sorted = sort_in_grid(tasks, PATH, SORT_ARRAYS);
        reduce_in_order<T, N, HOW>(tasks, sorted, (const Row *)SORT_ARRAYS.order,
                                   {capacity, map_words, row_lanes, tiles}, x,
                                   {out, width, fill, sorted_chunks, seams, partials}, status);
    } else {
        check_indices(PATH, status);
        write_no_result(out, segments * width);
    }
}

// Shared memory holds a piece for each thread, then owned + 1 integers, then with ids what
// sort_in_block() needs.
template <class T, How HOW, int N, int ITEMS, Check CHECK>
KERNEL reduce_local(const Packed<T, N> *__restrict__ x, const void *indices, bool wide, i64 rows,
                    i64 segments, i64 width, Widened<T> fill, Packed<T, N> *out, int *status,
                    int owned, int lanes, u32 tiles) {
    constexpr bool by_ids = CHECK == Check::ids;
    const i64 first = i64(blockIdx.x / tiles) * owned;
    const int count = int(smaller<i64>(owned, segments - first));
    const Worker worker = worker_of_tile(lanes, lanes, tiles, width);
    auto *slots = (Piece<Totals<T, N, HOW>> *)dynamic_shared();
    int *starts = (int *)(slots + blockDim.x);
    const Results<T, N, HOW> results = {out, width, fill};
    if constexpr (CHECK == Check::own_offsets)
        prepare_to_withdraw(PATH);
    const bool in_order =
        by_ids ? read_ids(PATH, first, count, starts, status)
               : read_offsets(PATH, first, count, starts, status, CHECK == Check::all_offsets);
    if (in_order)
        reduce_owned<ITEMS, false>(x, results, first, count, starts, nullptr, worker, slots);

    if constexpr (CHECK == Check::own_offsets) {
        const auto share = [&] {
            return Share{
                first,         first + count + 1,           first,
                first + count, worker.column - worker.lane, worker.column - worker.lane + lanes};
        };
        withdraw_if_disordered(PATH, in_order, share, out, segments, width);
    } else if (in_order) {
        return;
    } else if constexpr (by_ids) {
        const u16 *order = sort_in_block(PATH, first, count, starts, status);
        reduce_owned<4, true>(x, results, first, count, starts, order, worker, slots);
    } else {
        write_no_result(out, segments * width);
    }
}

template <class T, bool MEAN, int N, Strategy STRATEGY, int ITEMS, Check CHECK>
KERNEL spread(const Packed<T, N> *__restrict__ grad, const void *indices, bool wide, i64 rows,
              i64 segments, i64 width, Packed<T, N> *grad_x, int *status, int capacity,
              int map_words, int table_bytes, int held, int lanes, u32 tiles, void *handover) {
    constexpr bool by_ids = CHECK == Check::ids;
    if constexpr (by_ids)
        allow_next_kernel();
    if (hands_over_at_once(PATH, (Handover *)handover))
        return;
    if constexpr (CHECK == Check::own_offsets)
        prepare_to_withdraw(PATH);
    const Chunk chunk = map_chunk(PATH, blockIdx.x / tiles, capacity, map_words, status,
                                  CHECK == Check::all_offsets);
    if constexpr (STRATEGY == staged)
        spread_staged<ITEMS, MEAN>(grad, grad_x, int(width), PATH, chunk, table_bytes);
    else if constexpr (STRATEGY == flat)
        spread_flat<MEAN>(grad, grad_x, int(width), PATH, chunk, table_bytes, held);
    else
        spread_direct<ITEMS, MEAN>(grad, grad_x, width, PATH, chunk,
                                   worker_of_tile(lanes, lanes, tiles, width));

    // Even where bounds are crossed, each row lies between those of some chunk.
    const auto share = [&] {
        const i64 start = i64(blockIdx.x / tiles) * capacity,
                  column = i64(blockIdx.x % tiles) * lanes;
        const i64 from = chunk.bounds[0], to = chunk.bounds[1];
        return Share{from,         to,
                     start - from, smaller(start + capacity, PATH.items()) - to,
                     column,       tiles > 1 ? column + lanes : width};
    };
    if constexpr (CHECK == Check::own_offsets)
        withdraw_if_disordered(PATH, chunk.length, share, grad_x, rows, width);
    else
        pass_on_disorder(PATH, chunk, by_ids, handover, grad_x, rows * width);
}

// Follows spread() by ids. Only a mean has `sizes`, with one for each segment.
template <class T, bool MEAN, int N, class Row>
__global__ void __launch_bounds__(TASK_THREADS, 4)
    respread(const Packed<T, N> *grad, PATH_PARAMETERS, i64 width, Packed<T, N> *grad_x,
             int *status, void *handover, Row *sizes) {
    if (!shows_disorder(PATH, await_witness((Handover *)handover)))
        return;
    if constexpr (MEAN) {
        Tasks tasks(&((Handover *)handover)->tasks, gridDim.x);
        count_rows(tasks, PATH, sizes);
    }
    if (gather_in_grid<MEAN>(grad, sizes, grad_x, width, PATH))
        raise_flags(status, FLAG_OUT_OF_RANGE);
}

template <int BYTES, int ITEMS>
KERNEL gather(const Word<BYTES> *__restrict__ grad, PATH_PARAMETERS, i64 width, Word<BYTES> *grad_x,
              int *status, int lanes, u32 tiles) {
    const Worker worker = worker_of_tile(lanes, lanes, tiles, width);
    const i64 first_row = i64(blockIdx.x / tiles) * worker.count * ITEMS;
    if (gather_rows<ITEMS, false>(grad, (u32 *)nullptr, grad_x, width, PATH, first_row, worker))
        raise_flags(status, FLAG_OUT_OF_RANGE);
}

// Without the second bound, the compiler saves registers by waiting for each load in turn.
template <class T, int N, int ITEMS, bool BY_ROWS>
__global__ void __launch_bounds__(1024, 1)
    route(const Packed<T, N> *__restrict__ grad, const Packed<T, N> *__restrict__ x,
          const Packed<T, N> *__restrict__ out, PATH_PARAMETERS, i64 width, Packed<T, N> *grad_x,
          int *status, int capacity, int map_words, int table_bytes, int tie_words, int lanes,
          u32 tiles, OuterPart *outer_parts, u16 *own_ties, u64 *total_ties, void *handover) {
    allow_next_kernel();
    if (hands_over_at_once(PATH, (Handover *)handover))
        return;
    const i64 number = blockIdx.x / tiles;
    const Chunk chunk = map_chunk(PATH, number, capacity, map_words, status);
    const Worker worker = worker_of_tile(lanes, lanes, tiles, width);
    const Parts parts(PATH, chunk);
    const TieBits ties(chunk, (1 + BY_ROWS) * table_bytes, tie_words, lanes * N);
    const Column<const Packed<T, N>> values(x, width, chunk.first_row, worker.column),
        results(out, width, chunk.first_end - 1, worker.column),
        upstream(grad, width, chunk.first_end - 1, worker.column);
    const Column<Packed<T, N>> shares(grad_x, width, chunk.first_row, worker.column);
    u16 *part_of_row = (u16 *)(chunk.workspace + table_bytes);
    if constexpr (BY_ROWS) {
        parts.prefetch_rows(worker, results, upstream);
        parts.locate(chunk);
        list_parts(chunk, part_of_row);
#pragma unroll 1
        for (int i = threadIdx.x; i < tie_words * lanes * N; i += blockDim.x)
            ties.words[i] = 0;
        __syncthreads();
        find_ties_in_rows<ITEMS, T, N>(values, results, Rows(chunk, parts, part_of_row), worker,
                                       ties);
    } else {
        parts.locate(chunk);
        find_ties_in_runs<ITEMS, T, N>(values, results, chunk, parts, worker, ties);
    }
    if (gridDim.x > tiles)
        report_ties<N>({width * N, outer_parts, own_ties, total_ties}, PATH, chunk, number,
                       capacity, parts, worker, ties);
    if constexpr (BY_ROWS)
        share_in_rows<ITEMS, T, N>(upstream, shares, Rows(chunk, parts, part_of_row), parts, worker,
                                   ties);
    else
        share_in_runs<ITEMS, T, N>(upstream, shares, chunk, parts, worker, ties);
    pass_on_disorder(PATH, chunk, by_ids || gridDim.x > tiles, handover, grad_x, rows * width);
}

// With several chunks, warps share the `entries` tiles of their outer parts.
template <class T, int N, bool BY_IDS, class Row>
__global__ void __launch_bounds__(TASK_THREADS, BY_IDS ? 2 : 4)
    reroute(const Packed<T, N> *__restrict__ grad, const Packed<T, N> *__restrict__ x,
            const Packed<T, N> *__restrict__ out, PATH_PARAMETERS, i64 width, Packed<T, N> *grad_x,
            int *status, int lanes, u32 tiles, u32 entries, OuterPart *outer_parts, u16 *own_ties,
            u64 *total_ties, void *handover, SORT_PARAMETERS, int batch_bits, Row *batch_takers) {
    if (!shows_disorder(PATH, await_witness((Handover *)handover))) {
        const WarpGroups groups(lanes);
        const u32 warps = gridDim.x * TASK_WARPS, each = larger(warps / larger(entries, 1u), 1u);
#pragma unroll 1
        for (u32 i = blockIdx.x * TASK_WARPS + warp_id(); i / each < entries; i += warps) {
            const i64 column = i64(i / each % tiles) * lanes + groups.lane;
            const Worker worker = {int(i % each) * groups.count + groups.group,
                                   int(each) * groups.count,
                                   groups.lane,
                                   lanes,
                                   column,
                                   groups.group < groups.count && column < width};
            correct_ties(grad, x, out, (T *)grad_x, {width * N, outer_parts, own_ties, total_ties},
                         i / each / tiles, worker);
        }
        return;
    }
    check_indices(PATH, status);
    if constexpr (BY_IDS) {
        Tasks tasks(&((Handover *)handover)->tasks, blocks);
        const Path sorted = sort_in_grid(tasks, PATH, SORT_ARRAYS);
        share_in_groups<T, N>(tasks,
                              Groups<Row>{sorted, pairs, SORT_ARRAYS.order, width, batch_bits},
                              grad, x, out, grad_x, (Takers<Row, N> *)batch_takers);
    } else {
        write_no_result(grad_x, rows * width);
    }
}

// Each block writes the largest of its share of the ids.
template <class Index> KERNEL largest_ids(const Index *ids, i64 rows, i64 *largest) {
    __shared__ i64 of_block;
    if (threadIdx.x == 0)
        of_block = lowest<i64>();
    __syncthreads();
    const i64 threads = i64(gridDim.x) * blockDim.x;
    i64 own = lowest<i64>();
#pragma unroll 8
    for (i64 row = i64(blockIdx.x) * blockDim.x + threadIdx.x; row < rows; row += threads)
        own = larger<i64>(own, ids[row]);
    for (int step = 1; step < WARP; step *= 2)
        own = larger(own, __shfl_xor_sync(ALL_LANES, own, step));
    if (lane_id() == 0)
        atomicMax(&of_block, own);
    __syncthreads();
    if (threadIdx.x == 0)
        largest[blockIdx.x] = of_block;
}
