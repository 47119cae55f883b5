// Segment softmax and its gradient; see docs/softmax.md.
//
// Once mark_starts() and sort_rows() have marked where segments start, three kernels follow:
//   whole_segments  finishes the segments that lie within a tile, and totals the pieces of others
//   join_tiles      adds up each segment's pieces
//   cut_segments    reads those pieces again, and finishes them
//
// Forward, x is the input. Backward, x is the forward result and grad the upstream gradient.
//
// Knobs:
//   Items    adjacent rows that a worker takes; odd, which spreads a warp over the banks
//   ahead    how many tiles further on a block fetches one into L2
#include "softmax/run.cuh"
#include "softmax/tile.cuh"

template <class T, bool Backward>
using Joining = Select<Backward, Sum<Widened<T>>, SumOfPowers<Widened<T>>>;
template <class T, bool Backward> using Pieces = Ends<typename Joining<T, Backward>::Value>;

// The rows of a tile whose segments lie within it. If none starts there, both are its end.
struct alignas(4) Span {
    u16 from, to;
};

// Shared memory: the tile of x, which the result replaces, that of grad, and the runs' notes.
template <class T, bool Backward> struct Staged {
    T *x, *grad;
    Widened<T> *notes;

    __device__ Staged(const Tiling &tiling, int stride) {
        const u32 elements = u32(tiling.tile_rows * stride + 7) / 8 * 8;
        x = reinterpret_cast<T *>(dynamic_shared());
        grad = x + elements;
        notes = reinterpret_cast<Widened<T> *>(is_half<T> ? grad + Backward * elements : x);
    }
};

template <class T, bool Backward, int Items, class Tile>
__global__ void __launch_bounds__(MOST_THREADS, sizeof(T) == 8 ? 1 : 2)
    whole_segments(const T *x, const T *grad, T *out, Tiling tiling, u32 ahead, const Marks *marks,
                   const typename Tile::Row *orders, Span *spans, Pieces<T, Backward> *pieces) {
    using Op = Joining<T, Backward>;
    __shared__ Board<typename Op::Value, Tile::most_columns> board;
    __shared__ int first_start, last_start;
    __shared__ bool next_tile_starts;
    allow_next_kernel();
    Tile tile(tiling, blockIdx.x);
    const int stride = tile.stride;
    const Staged<T, Backward> staged(tiling, stride);
    if (Tile::by_ids)
        wait_for_previous_kernel();
    tile.follow_sort(marks, orders);
    tile.load(staged.x, x, 0, tile.rows);
    if (Backward)
        tile.load(staged.grad, grad, 0, tile.rows);
    if (threadIdx.x == 0) {
        first_start = last_start = tile.rows;
        if (Tile::is_narrow && ahead && !tile.order && tile.number + ahead + 1 < tiling.tiles) {
            const i64 elements = tiling.tile_rows * stride, at = (tile.number + ahead) * elements;
            prefetch_range(x + at, elements * sizeof(T));
            if (Backward)
                prefetch_range(grad + at, elements * sizeof(T));
        }
    }
    if (!Tile::by_ids)
        wait_for_previous_kernel();

    // Offsets that decrease make each row a segment, so that nothing is left for later kernels.
    const bool no_result = !Tile::by_ids && marks->out_of_order;
    const bool is_covered = (marks->first_row <= tile.first_row) &
                            (tile.first_row + tile.rows <= marks->end_row) & !no_result;
    const Worker worker(stride);
    const int own_row = worker.number * Items, own = own_row * stride + worker.column;
    const bool is_last_worker = own_row + Items == tiling.tile_rows;
    const u64 row = tile.first_row + own_row;
    const u32 *words = marks->starts() + row / 32;
    const u32 marked = __funnelshift_r(words[0], words[1], row % 32) | (row == 0) | -u32(no_result);
    const u32 starts = worker.is_idle ? 0 : marked & low_bits(Items);
    if (threadIdx.x == blockDim.x - 1)
        next_tile_starts = marked >> Items & 1;
    const bool has_starts = __syncthreads_or(starts);
    finish_copies();
    __syncthreads();

    const auto compute = [&](u32 starts, bool writes) {
        const Run<T, Items> run{staged.x + own, staged.notes + own, starts, stride, writes};
        const auto join = [&](Pieces<T, Backward> ends) {
            return join_ends<Op>(ends, starts, worker, board);
        };
        if constexpr (Backward)
            return run.gradient(staged.grad + own, join);
        else
            return run.softmax(join);
    };
    // The second call compiles to a plain reduction.
    const auto joined = has_starts ? compute(starts, !worker.is_idle) : compute(0, false);
    if (joined.has_first_start && worker.column == 0)
        first_start = smaller(own_row + __ffs(starts) - 1, tile.rows);
    if (joined.has_last_start && worker.column == 0)
        last_start = own_row + 31 - __clz(starts);
    if (!is_covered && !worker.is_idle) {
#pragma unroll 1
        for (int i = 0; i < Items; i++)
            if (no_result || !marks->covers(row + i))
                staged.x[own + i * stride] = T(no_result ? bit_cast<f32>(0x7fc00000) : 0.f);
    }
    __syncthreads();
    const int from = first_start;
    const int to = next_tile_starts || tile.number + 1 == tiling.tiles ? tile.rows : last_start;
    tile.store(out, staged.x, from, to);

    if (tiling.tiles == 1 || (own_row != 0 && !is_last_worker) || worker.is_idle ||
        worker.column >= tile.columns)
        return;
    const i64 column = tile.first_column + worker.column;
    if (own_row == 0)
        pieces[tiling.slot(tile.number, column)].first = joined.totals.first;
    if (is_last_worker)
        pieces[tiling.slot(tile.number, column)].last = joined.totals.last;
    if (own_row == 0 && column == 0)
        spans[tiling.slot(tile.number)] = {u16(from), u16(to)};
}

// Replaces each piece's total with its segment's. A block takes a column, and its threads take
// runs of tiles just as workers take runs of rows.
template <class T, bool Backward>
__global__ void __launch_bounds__(MOST_THREADS)
    join_tiles(Tiling tiling, const Span *spans, Pieces<T, Backward> *pieces) {
    using Op = Joining<T, Backward>;
    using Value = typename Op::Value;
    constexpr int BATCH = 4;
    __shared__ Board<Value, 1> board;
    allow_next_kernel();
    wait_for_previous_kernel();
    const int count = clamped<i64>(tiling.tiles - i64(threadIdx.x) * tiling.run, 0, tiling.run);
    pieces += tiling.slot(0, blockIdx.x) + threadIdx.x, spans += threadIdx.x;
    // The last tile may be short, and then seems to have a start at its end. That does no harm.
    const auto walk = [&](bool forwards, auto visit) {
#pragma unroll 1
        for (int base = 0; base < count; base += BATCH) {
            Ends<Value> loaded[BATCH];
            u32 slots[BATCH], from[BATCH];
#pragma unroll
            for (int k = 0; k < BATCH; k++) {
                const int i = smaller(base + k, count - 1);
                slots[k] = (forwards ? i : count - 1 - i) * tiling.runs;
                loaded[k] = pieces[slots[k]];
                from[k] = spans[slots[k]].from;
            }
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                if (base + k < count)
                    visit(slots[k], loaded[k], from[k] < tiling.tile_rows);
        }
    };

    Value running = Op::none(), lead = running;
    int first_start = -1;
    walk(true, [&](u32 slot, Ends<Value> own, bool has_start) {
        running = Op::join(running, own.first);
        if (!has_start)
            return;
        if (first_start < 0)
            lead = running, first_start = slot;
        pieces[slot].first = running;
        running = own.last;
    });
    const Ends<Value> ends = join_ends<Op>(Ends<Value>{first_start < 0 ? running : lead, running},
                                           first_start >= 0, Worker(1), board)
                                 .totals;
    Value total = ends.last;
    walk(false, [&](u32 slot, Ends<Value> own, bool has_start) {
        const Value last = total;
        if (has_start)
            total = slot == first_start ? ends.first : own.first;
        pieces[slot] = {total, last};
    });
}

// Takes the tiles from last to first, as the last may still be in L2.
template <class T, bool Backward, class Tile>
__global__ void __launch_bounds__(MOST_THREADS, 2)
    cut_segments(const T *x, const T *grad, T *out, Tiling tiling, const Marks *marks,
                 const typename Tile::Row *orders, const Span *spans,
                 const Pieces<T, Backward> *pieces) {
    using F = Widened<T>;
    Tile tile(tiling, gridDim.x - 1 - blockIdx.x);
    const int stride = tile.stride;
    const Staged<T, Backward> staged(tiling, stride);
    const int column = threadIdx.x % u32(stride), own_row = threadIdx.x / u32(stride);
    const int step = blockDim.x / u32(stride);
    const bool works = own_row < step && column < tile.columns;
    wait_for_previous_kernel();
    const Span whole = spans[tiling.slot(tile.number)];
    const Pieces<T, Backward> totals =
        pieces[tiling.slot(tile.number, tile.first_column + (works ? column : 0))];
    tile.follow_sort(marks, orders);
    const auto for_both_pieces = [&](auto visit) {
#pragma unroll 1
        for (int last = 0; last < 2; last++)
            visit(last ? whole.to : 0, last ? tile.rows : whole.from,
                  last ? totals.last : totals.first);
    };

    for_both_pieces([&](int from, int to, auto) {
        tile.load(staged.x, x, from, to);
        if (Backward)
            tile.load(staged.grad, grad, from, to);
    });
    finish_copies();
    __syncthreads();
    for_both_pieces([&](int from, int to, auto total) {
        // A piece lies in one segment, or else in none.
        const bool is_covered = marks->covers(tile.first_row + from);
#pragma unroll 4
        for (int i = works ? (from + own_row) * stride + column : to * stride; i < to * stride;
             i += step * stride) {
            F value = staged.x[i];
            if constexpr (Backward)
                value *= F(staged.grad[i]) - total;
            else
                value = exponential(value - total.max) * reciprocal(total.sum);
            staged.x[i] = T(is_covered ? value : 0);
        }
    });
    __syncthreads();
    for_both_pieces([&](int from, int to, auto) { tile.store(out, staged.x, from, to); });
}
