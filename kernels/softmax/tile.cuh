// A block's tile of rows and columns, and its copies between global and shared memory.
#pragma once
#include "marks.cuh"

struct Tiling {
    i64 rows, width;
    u32 tiles, column_tiles; // down the rows, and across
    int tile_rows, columns;
    u32 run, runs; // the tiles that a thread of join_tiles() takes, and at least the threads that
                   // have any

    // Where scratch has a tile's entry, so that those threads read adjacent ones.
    __device__ u32 slot(u32 tile) const { return tile % run * runs + tile / run; }
    __device__ i64 slot(u32 tile, i64 column) const { return column * (run * runs) + slot(tile); }
};

// Complete after finish_copies(). Unlike start_copy(), it lets the word stay in L2.
__device__ inline void start_load(uint4 *shared, const uint4 *global) {
#if __CUDA_ARCH__ >= 800 && !defined(SEGOPS_EMULATED)
    const u32 address = u32(__cvta_generic_to_shared(shared));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global)
                 : "memory");
#else
    *shared = *global;
#endif
}

// Columns is the Tiling's, or 0 for any. A Narrow tile has whole rows.
template <bool ByIds, class RowNumber, int Columns, bool Narrow> struct Tile {
    using Row = RowNumber;
    static constexpr bool by_ids = ByIds, is_narrow = Narrow;
    static constexpr int most_columns = Columns ? Columns : WARP;

    int stride; // of a row in shared memory
    u32 number;
    i64 first_row, first_column, width;
    int rows, columns;
    const Row *order = nullptr;

    __device__ Tile(const Tiling &tiling, u32 block)
        : stride(Columns ? Columns : tiling.columns),
          number(Narrow ? block : block / tiling.column_tiles),
          first_row(u64(number) * u32(tiling.tile_rows)),
          first_column(Narrow ? 0 : block % tiling.column_tiles * stride),
          width(Narrow ? stride : tiling.width),
          rows(number + 1 < tiling.tiles ? tiling.tile_rows : int(tiling.rows - first_row)),
          columns(smaller<i64>(width - first_column, stride)) {}

    // Only once the marks are final.
    __device__ void follow_sort(const Marks *marks, const Row *orders) {
        if (ByIds && marks->out_of_order)
            order = orders + first_row;
    }

    // Both move the rows in [from, to), and are called by the whole block. A load may bring in a
    // little more, and is complete after finish_copies() and a barrier.
    template <class T> __device__ void load(T *shared, const T *array, int from, int to) const {
        copy<true>(shared, const_cast<T *>(array), from, to);
    }
    template <class T> __device__ void store(T *array, T *shared, int from, int to) const {
        copy<false>(shared, array, from, to);
    }

  private:
    template <bool In, class W> static __device__ void move(W *shared, W *global) {
        if constexpr (!In)
            *global = *shared;
        else if constexpr (sizeof(W) == 16)
            start_load(shared, global);
        else
            *shared = load_readonly(global);
    }

    template <bool In, class T> __device__ void copy(T *shared, T *array, int from, int to) const {
        constexpr int N = 16 / sizeof(T);
        T *corner = array + (order ? 0 : first_row * width) + first_column;
        const bool is_aligned = u64(corner) % 16 == 0;
        if (from >= to)
            return;
        if (Narrow && is_aligned && !order)
            copy_flat<In>(shared, corner, from * stride, to * stride);
        else if ((ByIds || !Narrow) && is_aligned && (width | stride) % N == 0)
            copy_rows<In, N, 4>((uint4 *)shared, (uint4 *)corner, from, to);
        else
            copy_rows<In, 1, 8>((Word<sizeof(T)> *)shared, (Word<sizeof(T)> *)corner, from, to);
    }

    // Elements that are adjacent in both memories.
    template <bool In, class T>
    __device__ void copy_flat(T *shared, T *corner, u32 from, u32 to) const {
        constexpr u32 N = 16 / sizeof(T);
        if (In)
            from = from / N * N, to = smaller<u32>((to + N - 1) / N * N, rows * stride);
        const u32 first_word = (from + N - 1) / N, end_word = to / N;
#pragma unroll 4
        for (u32 i = first_word + threadIdx.x; i < end_word; i += blockDim.x)
            move<In>((uint4 *)shared + i, (uint4 *)corner + i);
        const u32 head_end = smaller(first_word * N, to), tail = larger(end_word * N, head_end);
        const u32 i = threadIdx.x < N ? from + threadIdx.x : tail + threadIdx.x - N;
        if (i < (threadIdx.x < N ? head_end : to))
            move<In>(shared + i, corner + i);
    }

    // In words of N elements.
    template <bool In, int N, int Batch, class W>
    __device__ void copy_rows(W *shared, W *corner, int from, int to) const {
        const u32 lanes = u32(columns) / N, lane = threadIdx.x % lanes;
        const int step = blockDim.x / lanes, own = threadIdx.x / lanes, pitch = u32(stride) / N;
        shared += lane, corner += lane;
#pragma unroll 1
        for (int base = own < step ? from + own : to; base < to; base += Batch * step) {
            W *global[Batch], loaded[Batch];
#pragma unroll
            for (int k = 0; k < Batch; k++) {
                const u32 row = smaller(base + k * step, to - 1);
                global[k] = corner + (order ? order[row] : row) * (u64(width) / N);
            }
            constexpr bool through_registers = In && N == 1;
#pragma unroll
            for (int k = 0; k < Batch && through_registers; k++)
                loaded[k] = load_readonly(global[k]);
#pragma unroll
            for (int k = 0; k < Batch; k++) {
                const int row = base + k * step;
                if (through_registers)
                    shared[smaller(row, to - 1) * pitch] = loaded[k];
                else if (row < to)
                    move<In>(shared + row * pitch, global[k]);
            }
        }
    }
};
