// Gathers rows, weights them and reduces their segments, in one pass; see docs/gather.md.
//
//   reduce_tiles  finishes the segments that lie within a tile of the path, and totals the pieces
//                 of others
//   add_runs      totals each run of tiles in which no segment ends
//   join_tiles    finishes the first segment that ends in each tile
//
// Knobs:
//   lanes   threads of a worker, each with a word of the row. Wider rows take several sweeps, and a
//           narrow sweep may find its part of x in L2
//   items   adjacent items of the path that a worker takes; a power of two, and at least BATCH
#include "gather/partial.cuh"
#include "gather/path.cuh"

constexpr int BATCH = 8; // loads in flight

// An item is a row of x, or one of these.
constexpr i32 END = -1, DROPPED = -2;

template <class T> __device__ T load_row(const char *column, u32 row, u32 row_bytes) {
    return load_readonly(reinterpret_cast<const T *>(column + u64(row) * row_bytes));
}

template <class T> struct Sources {
    const T *x, *weights;
    const i32 *order;
    const void *index;
    int wide;
    u32 table, row_bytes, weight_bytes, head_vectors;
};

struct Workers {
    u32 count, lanes, items;
    u32 pitch; // from one's items to the next's in shared memory, which spreads them over the banks
};

// Lists a tile's items. Beside each goes its weight or, with several heads, the row of its weights.
template <bool ByHead, class T, class Note>
__device__ void list_items(const Sources<T> &sources, const Path &path, const Workers &workers,
                           const Ends &ends, u32 first_item, u32 from, u32 to, i32 *items,
                           Note *notes, int *status) {
    constexpr int AT_ONCE = 4;
    const int shift = __ffs(workers.items) - 1;
    bool has_strays = false;
#pragma unroll 1
    for (u32 base = threadIdx.x; base < path.tile_items; base += AT_ONCE * THREADS) {
        u32 rows[AT_ONCE];
        i64 found[AT_ONCE];
        T weights[AT_ONCE];
        bool is_row[AT_ONCE];
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++) {
            const u32 i = base + k * THREADS, safe = smaller(i, path.tile_items - 1);
            rows[k] = first_item + safe - ends.segment_of(safe);
            is_row[k] = (i == safe) & !ends.has(safe) & (rows[k] >= from) & (rows[k] < to);
            if (is_row[k] && sources.order)
                rows[k] = load_streaming(sources.order + rows[k]);
        }
        // What is no row reads row 0, so that the loads need no branch each.
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++) {
            has_strays |= is_row[k] & (rows[k] >= path.rows);
            is_row[k] &= rows[k] < path.rows;
            found[k] = rows[k] = is_row[k] ? rows[k] : 0;
            weights[k] = T(Widened<T>(1));
        }
        if (!ByHead && sources.weights && path.rows) {
#pragma unroll
            for (int k = 0; k < AT_ONCE; k++)
                weights[k] = load_readonly(sources.weights + rows[k]);
        }
        if (sources.index && path.rows) {
#pragma unroll
            for (int k = 0; k < AT_ONCE; k++)
                found[k] = Indices{sources.index, sources.wide}[rows[k]];
        }
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++) {
            const u32 i = base + k * THREADS;
            if (i >= path.tile_items)
                break;
            const u32 slot = (i >> shift) * workers.pitch + (i & (workers.items - 1));
            const bool is_there = u64(found[k]) < sources.table;
            has_strays |= is_row[k] & !is_there;
            items[slot] = is_row[k] & is_there ? i32(found[k]) : ends.has(i) ? END : DROPPED;
            if constexpr (ByHead)
                notes[slot] = rows[k];
            else
                notes[slot] = weights[k];
        }
    }
    if (has_strays)
        raise_flags(status, FLAG_OUT_OF_RANGE);
}

// Leaves on the board what each worker and those before it hold since the last end.
template <class P> __device__ void scan_workers(P own, bool is_closed, u32 lanes, P *board) {
    __shared__ bool closed[THREADS];
#pragma unroll 1
    for (u32 step = lanes;; step *= 2) {
        board[threadIdx.x] = own;
        closed[threadIdx.x] = is_closed;
        const bool reaches_back = !is_closed && threadIdx.x >= step;
        if (!__syncthreads_or(reaches_back))
            return;
        if (reaches_back) {
            own.take(board[threadIdx.x - step]);
            is_closed = closed[threadIdx.x - step];
        }
        __syncthreads();
    }
}

// For each tile: `leads` gets what comes before its first end, `tails` what follows its last, and
// `firsts` the segment that it starts in. The first `checkers` blocks also check the offsets.
template <class P, bool ByHead, class T = typename P::Element>
__global__ void __launch_bounds__(THREADS, P::tracks || sizeof(T) == 8 ? 2
                                           : ByHead || P::size > 4     ? 3
                                                                       : 4)
    reduce_tiles(Sources<T> sources, Path path, Workers workers, Results<T> results,
                 Widened<T> fill, P *leads, P *tails, u32 *firsts, u32 checkers, u32 *verdicts,
                 int *status) {
    using Row = typename P::Row;
    using Note = Select<ByHead, u32, Widened<T>>;
    __shared__ Ends ends;
    __shared__ P own_leads[THREADS], board[THREADS];
    i32 *items = reinterpret_cast<i32 *>(dynamic_shared());
    Note *notes = reinterpret_cast<Note *>(items + workers.count * workers.pitch);
    allow_next_kernel();
    if (blockIdx.x < checkers) {
        const int flags = path.check(checkers);
        raise_flags(status, flags);
        const bool decrease = __syncthreads_or(flags & FLAG_UNSORTED);
        if (threadIdx.x == 0)
            verdicts[blockIdx.x] = decrease;
    }
    const u32 tile = blockIdx.x % path.tiles, sweep = blockIdx.x / path.tiles;
    const u32 first_item = tile * path.tile_items;
    const u32 from = path.offset(0), to = path.offset(path.segments);
    ends.find(path, first_item);
    list_items<ByHead>(sources, path, workers, ends, first_item, from, to, items, notes, status);
    if (sweep == 0 && threadIdx.x == 0) {
        firsts[tile] = ends.first_segment;
        if (tile == 0)
            firsts[path.tiles] = path.segments;
    }
    __syncthreads();

    const u32 worker = threadIdx.x / workers.lanes;
    const u32 vector = sweep * workers.lanes + threadIdx.x % workers.lanes;
    const bool works = worker < workers.count && vector < results.vectors;
    const u32 first_segment = ends.segment_of(works ? worker * workers.items : 0);
    const char *column = opaque(reinterpret_cast<const Row *>(sources.x) + vector);
    const char *head =
        ByHead && works ? opaque(sources.weights + vector / sources.head_vectors) : nullptr;
    u32 segment = first_segment;
    P partial = P::none();
#pragma unroll 1
    for (u32 base = 0; base < (works ? workers.items : 0); base += BATCH) {
        const u32 slot = worker * workers.pitch + base;
        const Vector<i32> *listed = reinterpret_cast<const Vector<i32> *>(items + slot);
        const Vector<i32> batch[] = {listed[0], listed[1]};
        Row loaded[BATCH];
        T head_weights[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const i32 item = batch[k / 4].at[k % 4];
            if (item >= 0) {
                loaded[k] = load_row<Row>(column, item, sources.row_bytes);
                if constexpr (ByHead)
                    head_weights[k] = load_row<T>(head, notes[slot + k], sources.weight_bytes);
            }
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const i32 item = batch[k / 4].at[k % 4];
            if (item >= 0) {
                const u32 position = first_item + worker * workers.items + base + k - segment;
                if constexpr (ByHead)
                    partial.take(loaded[k], head_weights[k], position);
                else
                    partial.take(loaded[k], notes[slot + k], position);
            } else if (item == END) {
                if (segment == first_segment)
                    own_leads[threadIdx.x] = partial;
                else
                    results.write(segment, vector, partial, fill);
                partial = P::none();
                segment++;
            }
        }
    }

    const bool has_end = segment != first_segment;
    scan_workers(partial, has_end || !works, workers.lanes, board);
    const u64 at = u64(tile) * results.vectors + vector;
    if (works && worker == workers.count - 1)
        tails[at] = board[threadIdx.x];
    if (!has_end)
        return;
    partial = own_leads[threadIdx.x];
    if (worker > 0)
        partial.take(board[threadIdx.x - workers.lanes]);
    if (first_segment == ends.first_segment)
        leads[at] = partial;
    else
        results.write(first_segment, vector, partial, fill);
}

template <class P>
__global__ void __launch_bounds__(THREADS, 2)
    add_runs(u32 tiles, u32 vectors, u32 run, const u32 *firsts, const P *tails, P *runs) {
    allow_next_kernel();
    wait_for_previous_kernel();
    const u64 at = u64(blockIdx.x) * THREADS + threadIdx.x, from = at / vectors * run;
    if (from + run > tiles || firsts[from] != firsts[from + run])
        return;
    P partial = P::none();
    partial.take_all(tails + at % vectors, vectors, u32(from), u32(from + run));
    runs[at] = partial;
}

// `run` is 0 where add_runs() was left out.
template <class P, class T = typename P::Element>
__global__ void __launch_bounds__(THREADS, 2)
    join_tiles(Path path, Results<T> results, Widened<T> fill, const P *leads, const P *tails,
               const u32 *firsts, u32 run, const P *runs, u32 checkers, const u32 *verdicts) {
    wait_for_previous_kernel();
    const u32 vectors = results.vectors;
    if (__syncthreads_or(threadIdx.x < checkers && verdicts[threadIdx.x])) {
        Widened<T> no_result = 0;
        if constexpr (is_float<T>)
            no_result = bit_cast<f32>(0x7fc00000);
        for_each_in_grid(i64(path.segments) * vectors, [&](i64 i) {
            results.write(u32(i / vectors), u32(i % vectors), P::none(), no_result);
        });
        return;
    }
    const u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (at / vectors >= path.tiles)
        return;
    const u32 tile = u32(at / vectors), vector = u32(at % vectors), segment = firsts[tile];
    if (firsts[tile + 1] == segment)
        return;
    P partial = leads[at];
    u32 from = path.start_of(segment) / path.tile_items;
    if (run && from / run + 1 < tile / run) {
        partial.take_all(tails + vector, vectors, from, (from / run + 1) * run);
        partial.take_all(runs + vector, vectors, from / run + 1, tile / run);
        from = tile / run * run;
    }
    partial.take_all(tails + vector, vectors, from, tile);
    results.write(segment, vector, partial, fill);
}
