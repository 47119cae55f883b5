// Segment reduce and its gradients; docs/segment.md describes the strategies.
//
// Template arguments: N elements move as one vector, and a thread has ITEMS rows in hand at once.
// The rest costs no compile. `width` counts vectors. A block works on one of `tiles` ranges of
// columns, with `lanes` threads across it, and on one chunk of `capacity` items of the merge path.
#include "segment/direct.cuh"
#include "segment/local.cuh"
#include "segment/spread.cuh"
#include "segment/staged.cuh"
#include "segment/ties.cuh"

// Any block size launches, even with f64 values and i64 ids.
#define KERNEL __global__ void __launch_bounds__(1024)
#define PATH_PARAMETERS const void *indices, bool by_ids, bool wide, i64 rows, i64 segments
#define PATH (Path{indices, by_ids, wide, rows, segments})

enum Strategy { direct, staged, flat };

__device__ inline Worker worker_of_tile(int lanes, int tile_columns, u32 tiles, i64 width) {
    return Worker::in_block(lanes, i64(blockIdx.x % tiles) * tile_columns, width);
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
              Packed<T, N> *out, int *status, int capacity, int lanes, u32 tiles, Seam *seams,
              Totals<T, N, HOW> *partials, u32 eager_blocks) {
    allow_next_kernel();
    const Results<T, N, HOW> results = {out, width, fill, gridDim.x / tiles, seams, partials};
    const i64 number = blockIdx.x / tiles;
    if (blockIdx.x < eager_blocks)
        prefetch_share(x, rows * width * i64(sizeof *x));
    const Chunk chunk = map_chunk(PATH, number, capacity, status);
    if constexpr (STRATEGY == staged)
        reduce_staged<ITEMS>(x, rows, results, chunk, number);
    else
        reduce_direct<ITEMS, COLUMNS, STREAMING>(
            x, results, chunk, number, worker_of_tile(lanes, lanes * COLUMNS, tiles, width));
}

template <class T, How HOW, int N>
__global__ void __launch_bounds__(128, 4)
    join(i64 width, Widened<T> fill, Packed<T, N> *out, i64 chunks, int lanes, Seam *seams,
         Totals<T, N, HOW> *partials) {
    join_chunks<T, N, HOW>({out, width, fill, chunks, seams, partials}, lanes);
}

template <class T, How HOW, int N, int ITEMS>
KERNEL reduce_local(const Packed<T, N> *__restrict__ x, PATH_PARAMETERS, i64 width, Widened<T> fill,
                    Packed<T, N> *out, int *status, int owned, int lanes, u32 tiles) {
    const i64 first = i64(blockIdx.x / tiles) * owned;
    reduce_owned<ITEMS, T, N, HOW>(x, {out, width, fill}, PATH, first,
                                   int(smaller<i64>(owned, segments - first)),
                                   worker_of_tile(lanes, lanes, tiles, width), status);
}

template <class T, bool MEAN, int N, Strategy STRATEGY, int ITEMS>
KERNEL spread(const Packed<T, N> *__restrict__ grad, PATH_PARAMETERS, i64 width,
              Packed<T, N> *grad_x, int *status, int capacity, int lanes, u32 tiles) {
    const Chunk chunk = map_chunk(PATH, blockIdx.x / tiles, capacity, status);
    if constexpr (STRATEGY == staged)
        spread_staged<ITEMS, MEAN>(grad, grad_x, int(width), PATH, chunk, capacity);
    else if constexpr (STRATEGY == flat)
        spread_flat<MEAN>(grad, grad_x, int(width), PATH, chunk, capacity);
    else
        spread_direct<ITEMS, MEAN>(grad, grad_x, width, PATH, chunk,
                                   worker_of_tile(lanes, lanes, tiles, width));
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
             int *status, int capacity, int lanes, u32 tiles, OuterPart *outer_parts, u16 *own_ties,
             u64 *total_ties) {
    allow_next_kernel();
    const i64 number = blockIdx.x / tiles;
    const Chunk chunk = map_chunk(PATH, number, capacity, status);
    const Worker worker = worker_of_tile(lanes, lanes, tiles, width);
    const Parts parts(PATH, chunk);
    parts.locate(chunk);
    const TieBits ties(chunk, capacity, lanes * N);
    const i64 first_segment = chunk.first_end - 1;
    find_ties<ITEMS, T, N>({x, width, chunk.first_row, worker.column},
                           {out, width, first_segment, worker.column}, chunk, parts, worker, ties);
    if (gridDim.x > tiles)
        report_ties<N>({width * N, outer_parts, own_ties, total_ties}, PATH, chunk, number,
                       capacity, parts, worker, ties);
    share_among_ties<ITEMS, T, N>({grad, width, first_segment, worker.column},
                                  {grad_x, width, chunk.first_row, worker.column}, chunk, parts,
                                  worker, ties);
}

template <class T, int N>
KERNEL reroute(const Packed<T, N> *__restrict__ grad, const Packed<T, N> *__restrict__ x,
               const Packed<T, N> *__restrict__ out, i64 width, T *grad_x, int lanes, u32 tiles,
               OuterPart *outer_parts, u16 *own_ties, u64 *total_ties) {
    const Worker worker = worker_of_tile(lanes, lanes, tiles, width);
    wait_for_previous_kernel();
#pragma unroll 1
    for (int side = 0; side < 2; side++)
        correct_ties(grad, x, out, grad_x, {width * N, outer_parts, own_ties, total_ties},
                     2 * i64(blockIdx.x / tiles) + side, worker);
}
