// What the gradient kernels share. A chunk's ends cut it into parts: part p lies behind p ends, and
// only the first and last parts can be pieces of longer segments.
#pragma once
#include "chunk.cuh"
#include "values.cuh"
#include "workers.cuh"

struct Parts {
    int last;
    int valid_from, valid_count; // the parts that are in a segment
    const u16 *starts;           // each part's first item; one more entry closes the last

    __device__ Parts(const Path &path, const Chunk &chunk)
        : last(chunk.ends_before(chunk.length)), valid_from(chunk.first_end == 0),
          valid_count(last + (chunk.first_end + last <= path.segments) - valid_from),
          starts((const u16 *)chunk.workspace) {}

    static __device__ int table_bytes(int capacity) { return 2 * capacity + 16; }
    __device__ bool in_segment(int part) const {
        return part >= valid_from && part - valid_from < valid_count;
    }
    __device__ int begin(int part) const { return starts[part]; }
    __device__ int stop(int part) const { return starts[part + 1] - 1; }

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

// Calls load(k, item, part) for up to ITEMS of the thread's rows, then use(k, item, part) for the
// same rows, and so on through the chunk. Adjacent workers take adjacent items.
template <int ITEMS, class Load, class Use>
__device__ void for_rows(const Chunk &chunk, const Worker &worker, Load load, Use use) {
    const int stop = worker.active ? chunk.length : 0;
    for (int base = worker.number; base < stop; base += ITEMS * worker.count) {
        int parts[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const int item = base + k * worker.count;
            parts[k] = item < stop && !chunk.is_end(item) ? chunk.ends_before(item) : -1;
            if (parts[k] >= 0)
                load(k, item, parts[k]);
        }
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            if (parts[k] >= 0)
                use(k, base + k * worker.count, parts[k]);
    }
}
