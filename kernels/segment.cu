// Segment reduce and its gradients; docs/segment.md describes the strategies.
//
// Template arguments: N elements move as one vector, and a thread has ITEMS rows in hand at once.
// The rest costs no compile. `width` counts vectors. A block works on one of `tiles` ranges of
// columns, with `lanes` threads across it, and on one chunk of `capacity` items of the merge path.
//
// A call's first kernel takes the indices to be sorted, and checks that. If they are not, its
// second kernel writes the whole result again: from sorted rows for ids, and as NaN for offsets.
#include "segment/direct.cuh"
#include "segment/local.cuh"
#include "segment/spread.cuh"
#include "segment/staged.cuh"
#include "segment/ties.cuh"
#include "segment/unsorted.cuh"

// Any block size launches, even with f64 values and i64 ids.
#define KERNEL __global__ void __launch_bounds__(1024)
#define PATH_PARAMETERS const void *indices, bool by_ids, bool wide, i64 rows, i64 segments
#define PATH (Path{indices, by_ids, wide, rows, segments})
// Row is an unsigned type that holds `rows`.
#define SORT_PARAMETERS Row *orders, Row *counts, int strips, int batch_bits, void *of_batches
#define SORTED_ROWS(tasks)                                                                         \
    (Groups<Row>{PATH, sort_in_grid(tasks, PATH, orders, counts, strips), width, batch_bits})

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
            x, results, chunk, number, worker_of_tile(lanes, lanes * COLUMNS, tiles, width));
}

template <class T, How HOW, int N, bool BY_IDS, class Row>
__global__ void __launch_bounds__(128, 4)
    join(const Packed<T, N> *x, PATH_PARAMETERS, i64 width, Widened<T> fill, Packed<T, N> *out,
         int *status, i64 chunks, int lanes, Seam *seams, Totals<T, N, HOW> *partials,
         void *handover, SORT_PARAMETERS) {
    if (join_chunks<T, N, HOW>({out, width, fill, chunks, seams, partials}, lanes, PATH,
                               (Handover *)handover))
        return;
    check_indices(PATH, status);
    if constexpr (BY_IDS) {
        Tasks tasks((Handover *)handover);
        reduce_groups(tasks, SORTED_ROWS(tasks), x, fill, out, (Totals<T, N, HOW> *)of_batches);
    } else {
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
        int *cursors = starts + count + 1;
        u16 *order = (u16 *)(cursors + SORTING_WARPS * count);
        check_indices(PATH, status);
        sort_in_block(PATH, first, count, starts, cursors, order);
        reduce_owned<4, true>(x, results, first, count, starts, order, worker, slots);
    } else {
        write_no_result(out, segments * width);
    }
}

template <class T, bool MEAN, int N, Strategy STRATEGY, int ITEMS, Check CHECK>
KERNEL spread(const Packed<T, N> *__restrict__ grad, const void *indices, bool wide, i64 rows,
              i64 segments, i64 width, Packed<T, N> *grad_x, int *status, int capacity,
              int map_words, int table_bytes, int lanes, u32 tiles, void *handover) {
    constexpr bool by_ids = CHECK == Check::ids;
    if constexpr (by_ids)
        allow_next_kernel();
    if constexpr (CHECK == Check::own_offsets)
        prepare_to_withdraw(PATH);
    const Chunk chunk = map_chunk(PATH, blockIdx.x / tiles, capacity, map_words, status,
                                  CHECK == Check::all_offsets);
    if constexpr (STRATEGY == staged)
        spread_staged<ITEMS, MEAN>(grad, grad_x, int(width), PATH, chunk, table_bytes);
    else if constexpr (STRATEGY == flat)
        spread_flat<MEAN>(grad, grad_x, int(width), PATH, chunk, table_bytes);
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

// Follows spread() by ids.
template <class T, bool MEAN, int N, class Row>
__global__ void __launch_bounds__(128, 8)
    respread(const Packed<T, N> *grad, PATH_PARAMETERS, i64 width, Packed<T, N> *grad_x,
             int *status, void *handover, SORT_PARAMETERS) {
    if (!shows_disorder(PATH, await_witness((Handover *)handover)))
        return;
    check_indices(PATH, status);
    if constexpr (MEAN) {
        Tasks tasks((Handover *)handover);
        share_in_groups<false, T, N>(tasks, SORTED_ROWS(tasks), grad, nullptr, nullptr, grad_x,
                                     (Takers<Row, N> *)of_batches);
    } else {
        gather_in_grid(grad, grad_x, width, PATH);
    }
}

template <int BYTES, int ITEMS>
KERNEL gather(const Word<BYTES> *__restrict__ grad, PATH_PARAMETERS, i64 width, Word<BYTES> *grad_x,
              int *status, int lanes, u32 tiles) {
    const Worker worker = worker_of_tile(lanes, lanes, tiles, width);
    gather_rows<ITEMS>(grad, grad_x, width, PATH, i64(blockIdx.x / tiles) * worker.count * ITEMS,
                       worker);
    check_indices(PATH, status);
}

template <class T, int N, int ITEMS>
KERNEL route(const Packed<T, N> *__restrict__ grad, const Packed<T, N> *__restrict__ x,
             const Packed<T, N> *__restrict__ out, PATH_PARAMETERS, i64 width, Packed<T, N> *grad_x,
             int *status, int capacity, int map_words, int table_bytes, int tie_words, int lanes,
             u32 tiles, OuterPart *outer_parts, u16 *own_ties, u64 *total_ties, void *handover) {
    allow_next_kernel();
    const i64 number = blockIdx.x / tiles;
    const Chunk chunk = map_chunk(PATH, number, capacity, map_words, status);
    const Worker worker = worker_of_tile(lanes, lanes, tiles, width);
    const Parts parts(PATH, chunk);
    parts.locate(chunk);
    const TieBits ties(chunk, table_bytes, tie_words, lanes * N);
    const i64 first_segment = chunk.first_end - 1;
    find_ties<ITEMS, T, N>({x, width, chunk.first_row, worker.column},
                           {out, width, first_segment, worker.column}, chunk, parts, worker, ties);
    if (gridDim.x > tiles)
        report_ties<N>({width * N, outer_parts, own_ties, total_ties}, PATH, chunk, number,
                       capacity, parts, worker, ties);
    share_among_ties<ITEMS, T, N>({grad, width, first_segment, worker.column},
                                  {grad_x, width, chunk.first_row, worker.column}, chunk, parts,
                                  worker, ties);
    pass_on_disorder(PATH, chunk, by_ids || gridDim.x > tiles, handover, grad_x, rows * width);
}

// With several chunks, the first `correcting` blocks each take a tile of one.
template <class T, int N, bool BY_IDS, class Row>
KERNEL reroute(const Packed<T, N> *__restrict__ grad, const Packed<T, N> *__restrict__ x,
               const Packed<T, N> *__restrict__ out, PATH_PARAMETERS, i64 width,
               Packed<T, N> *grad_x, int *status, int lanes, u32 tiles, u32 correcting,
               OuterPart *outer_parts, u16 *own_ties, u64 *total_ties, void *handover,
               SORT_PARAMETERS) {
    const Worker worker = worker_of_tile(lanes, lanes, tiles, width);
    if (!shows_disorder(PATH, await_witness((Handover *)handover))) {
#pragma unroll 1
        for (int side = 0; side < 2 && blockIdx.x < correcting; side++)
            correct_ties(grad, x, out, (T *)grad_x, {width * N, outer_parts, own_ties, total_ties},
                         2 * i64(blockIdx.x / tiles) + side, worker);
        return;
    }
    check_indices(PATH, status);
    if constexpr (BY_IDS) {
        Tasks tasks((Handover *)handover);
        share_in_groups<true, T, N>(tasks, SORTED_ROWS(tasks), grad, x, out, grad_x,
                                    (Takers<Row, N> *)of_batches);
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
