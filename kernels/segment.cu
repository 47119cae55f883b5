#include "segment/backward.cuh"
#include "segment/forward.cuh"

template <class T, How HOW, int N, int ITEMS, bool STAGED>
__global__ void __launch_bounds__(1024)
    reduce(const T *__restrict__ x, const void *indices, bool by_ids, bool wide, i64 rows, i64 width, i64 segments,
           Widened<T> fill, T *out, int *status, int capacity, int lanes,
           u32 tiles, Seam *seams, void *partials, int ahead) {
    allow_next_kernel();
    const Path path = {indices, by_ids, wide, rows, segments};
    const Results<T, N, HOW> results = {(Packed<T, N> *)out, width / N, repeated<T, N>(fill),
                                        gridDim.x / tiles,   seams,     (Totals<T, N, HOW> *)partials};
    const i64 number = blockIdx.x / tiles;
    const Chunk chunk = map_chunk(path, number, capacity, status);
    if constexpr (STAGED)
        reduce_staged<ITEMS>((const Packed<T, N> *)x, rows, results, chunk, number, ahead);
    else
        reduce_direct<ITEMS>((const Packed<T, N> *)x, results, chunk, number,
                             i64(blockIdx.x % tiles) * lanes, lanes);
}

template <class T, How HOW, int N>
__global__ void __launch_bounds__(128) join(i64 width, Widened<T> fill, T *out, i64 chunks, int lanes,
                     Seam *seams, void *partials) {
    join_chunks<T, N, HOW>({(Packed<T, N> *)out, width / N, repeated<T, N>(fill), chunks, seams,
                            (Totals<T, N, HOW> *)partials}, lanes);
}

template <class T, bool MEAN, int N, int ITEMS>
__global__ void __launch_bounds__(1024)
    spread(const T *__restrict__ grad, const void *indices, bool by_ids, bool wide, i64 rows, i64 width, i64 segments,
           T *grad_x, int *status, int capacity, int lanes, u32 tiles) {
    using V = Packed<T, N>;
    const Path path = {indices, by_ids, wide, rows, segments};
    const Chunk chunk = map_chunk(path, blockIdx.x / tiles, capacity, status);
    spread_rows<ITEMS, MEAN>((const V *)grad, (V *)grad_x, width / N, path, chunk,
                             Share(lanes, blockIdx.x % tiles, width / N));
}

template <class T, int N, int ITEMS>
__global__ void __launch_bounds__(1024)
    route(const T *__restrict__ grad, const T *__restrict__ x, const T *__restrict__ out, const void *indices, bool by_ids, bool wide, i64 rows, i64 width, i64 segments,
           T *grad_x, int *status, int capacity, int lanes, u32 tiles, OuterPart *outer_parts, u16 *own_ties, u64 *total_ties) {
    using V = Packed<T, N>;
    allow_next_kernel();
    const Path path = {indices, by_ids, wide, rows, segments};
    const i64 number = blockIdx.x / tiles;
    const Chunk chunk = map_chunk(path, number, capacity, status);
    const Share share(lanes, blockIdx.x % tiles, width / N);
    const Parts parts(path, chunk);
    parts.locate(chunk);
    const TieBits ties = find_ties<ITEMS>((const V *)x, (const V *)out, width / N, chunk, capacity, parts, share);
    if (gridDim.x > tiles)
        report_ties<N>({width, outer_parts, own_ties, total_ties}, path, chunk, number, capacity, parts, share, ties);
    share_among_ties<ITEMS>((const V *)grad, (V *)grad_x, width / N, chunk, parts, share, ties);
}

template <class T, int N>
__global__ void __launch_bounds__(1024)
    reroute(const T *__restrict__ grad, const T *__restrict__ x, const T *__restrict__ out, i64 width, T *grad_x,
            int lanes, u32 tiles, OuterPart *outer_parts, u16 *own_ties, u64 *total_ties) {
    using V = Packed<T, N>;
    const Share share(lanes, blockIdx.x % tiles, width / N);
    wait_for_previous_kernel();
#pragma unroll 1
    for (int side = 0; side < 2; side++)
        correct_ties((const V *)grad, (const V *)x, (const V *)out, grad_x,
                     {width, outer_parts, own_ties, total_ties}, 2 * i64(blockIdx.x / tiles) + side, share);
}
