// What the gradient kernels share. A chunk's ends cut it into parts: part p lies behind p ends, and
// only the first and last parts can be pieces of longer segments.
#pragma once
#include "chunk.cuh"
#include "values.cuh"
#include "workers.cuh"

// Their table takes the first `table_bytes` of the workspace.
struct Parts {
    int last;
    int valid_from, valid_count; // the parts that are in a segment
    const u16 *starts;           // each part's first item; one more entry closes the last

    __device__ Parts(const Path &path, const Chunk &chunk)
        : last(chunk.ends_before(chunk.length)), valid_from(chunk.first_end == 0),
          valid_count(last + (chunk.first_end + last <= path.segments) - valid_from),
          starts((const u16 *)chunk.workspace) {}

    __device__ bool in_segment(int part) const {
        return part >= valid_from && part - valid_from < valid_count;
    }
    __device__ int begin(int part) const { return starts[part]; }
    __device__ int stop(int part) const { return starts[part + 1] - 1; }

    // Brings this thread's share of each part's row of some arrays into L2.
    template <class... Columns>
    __device__ void prefetch_rows(const Worker &worker, const Columns &...columns) const {
#pragma unroll 1
        for (int part = worker.number; part <= last && worker.active; part += worker.count)
            if (in_segment(part))
                (prefetch(&columns[part]), ...);
    }

    // Fills in `starts`, for use after the next barrier.
    __device__ void locate(const Chunk &chunk) const {
        u16 *table = (u16 *)chunk.workspace;
#pragma unroll 1
        for (int w = threadIdx.x; w * 32 < chunk.length; w += blockDim.x) {
            int part = chunk.ranks[w];
#pragma unroll 1
            for (u32 ends = chunk.words[w]; ends; ends &= ends - 1)
                table[++part] = u16(w * 32 + __ffs(ends));
        }
        if (threadIdx.x == 0) {
            table[0] = 0;
            table[last + 1] = u16(chunk.length + 1);
        }
    }
};

// Notes each row's part, for use after the next barrier.
__device__ inline void list_parts(const Chunk &chunk, u16 *part_of_row) {
    const u32 below = low_bits(lane_id());
#pragma unroll 4
    for (int item = threadIdx.x; item < chunk.length; item += blockDim.x) {
        const u32 ends = chunk.words[item >> 5];
        const int part = chunk.ranks[item >> 5] + __popc(ends & below);
        if (!(ends >> lane_id() & 1))
            part_of_row[item - part] = u16(part);
    }
}

// A worker takes 8 adjacent items at a time, and adjacent workers take adjacent runs of them.
struct Run {
    static constexpr int ITEMS = 8;
    int part, row; // those of its first item, within the chunk
    // A bit for each item:
    u32 ends, rows;
    u32 live;  // the rows that are in a segment
    u32 fresh; // the rows that are the run's first in their part

    __device__ Run(const Chunk &chunk, const Parts &parts, int item)
        : part(chunk.ends_before(item)), row(item - part), ends(chunk.ends_at(item)),
          rows(~ends & low_bits(smaller(chunk.length - item, ITEMS))), live(rows),
          fresh(rows & (ends << 1 | 1)) {
        if (!parts.in_segment(part))
            live &= ends | -ends;
        if (!parts.in_segment(part + __popc(ends)))
            live &= low_bits(32 - __clz(ends));
    }

    // Loads a row of `array` for each of the COUNT items from `first` that has a bit in `wanted`,
    // stepping on at each bit of `steps`.
    template <int COUNT, class V>
    static __device__ void load(V (&loaded)[COUNT], int first, u32 wanted, u32 steps,
                                const V *&array, i64 width) {
#pragma unroll
        for (int k = 0; k < COUNT; k++) {
            loaded[k] = V{};
            if (wanted >> (first + k) & 1)
                loaded[k] = *array;
            if (steps >> (first + k) & 1)
                array += width;
        }
    }
};

template <class Visit>
__device__ void for_runs(const Chunk &chunk, const Parts &parts, const Worker &worker,
                         Visit visit) {
    const int stop = worker.active ? chunk.length : 0;
#pragma unroll 1
    for (int item = worker.number * Run::ITEMS; item < stop; item += worker.count * Run::ITEMS)
        visit(Run(chunk, parts, item), item);
}

// Writes keep(share(upstream, part), k) to the row at each item k of a run. Outside the segments,
// upstream is zero.
template <int BATCH, class V, class Share, class Keep>
__device__ void write_run(const Run &run, const Column<const V> &grad, const Column<V> &grad_x,
                          Share share, Keep keep) {
    const V *in = &grad[run.part];
    V *out = &grad_x[run.row];
    int part = run.part;
    V value = {};
#pragma unroll
    for (int first = 0; first < Run::ITEMS; first += BATCH) {
        V loaded[BATCH];
        Run::load(loaded, first, run.fresh & run.live, run.ends, in, grad.width);
#pragma unroll
        for (int k = first; k < first + BATCH; k++) {
            if (run.fresh >> k & 1)
                value = share(loaded[k - first], part);
            if (run.rows >> k & 1) {
                store_streaming(out, keep(value, k));
                out += grad_x.width;
            }
            part += run.ends >> k & 1;
        }
    }
}
