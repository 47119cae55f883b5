// Passes a tile through shared memory, so that reads and writes both coalesce however narrow the
// inputs are. Each thread gathers aligned words of PerWord elements, and keeps to words that hold
// the same columns, so that it looks them up once.
#pragma once

#include "stage.cuh"
#include "tiling.cuh"

// Reads the word that starts at `row` and `column`, then the same word every `step` rows on.
template <class T, int PerWord> class Gatherer {
  public:
    // A word may go on in the next row only where it `wraps`.
    __device__ Gatherer(const Stage &stage, u32 row, u32 column, u32 step, bool wraps)
        : bytes(stage.bytes) {
#pragma unroll
        for (int i = 0; i < PerWord; i++) {
            StagedColumn staged = stage.staged[column++];
            at[i] = staged.offset + row * staged.pitch;
            advance[i] = step * staged.pitch;
            if (wraps && column == stage.columns)
                column = 0, row++;
        }
    }

    __device__ Vector<T, PerWord> next() {
        Vector<T, PerWord> word;
#pragma unroll
        for (int i = 0; i < PerWord; i++) {
            word.at[i] = *(const T *)(bytes + at[i]);
            at[i] += advance[i];
        }
        return word;
    }

  private:
    const char *bytes;
    u32 at[PerWord], advance[PerWord];
};

template <class T> __device__ T staged_element(const Stage &stage, u32 row, u32 column) {
    return Gatherer<T, 1>(stage, row, column, 0, false).next().at[0];
}

// How a stretch of the output falls into words: elements [head, tail) fill whole ones.
template <int PerWord> struct Words {
    u32 head, tail, length;

    template <class T>
    __device__ Words(const T *start, u32 length)
        : head(min(length, -misalignment(start, PerWord) % PerWord)),
          tail(length - (length - head) % PerWord), length(length) {}

    // Element i of the head or of the tail, or `length` if it has fewer.
    __device__ u32 loose(bool of_tail, u32 i) const {
        return of_tail ? min(tail + i, length) : i < head ? i : length;
    }
};

// For a tile of whole rows, which is one stretch of the output.
template <class T, int PerWord> __device__ void write_stretch(const Stage &stage, T *corner) {
    Words<PerWord> words(corner, stage.rows * stage.columns);
    u32 step = PerWord * max(1u, blockDim.x / stage.columns), period = step * stage.columns;
    for (u32 i = threadIdx.x * PerWord; i < period; i += blockDim.x * PerWord) {
        u32 at = words.head + i;
        Gatherer<T, PerWord> gatherer(stage, at / stage.columns, at % stage.columns, step, true);
#pragma unroll 2
        for (; at < words.tail; at += period)
            *(Vector<T, PerWord> *)(corner + at) = gatherer.next();
    }
    if (PerWord > 1 && threadIdx.x < 2 * PerWord) {
        u32 at = words.loose(threadIdx.x >= PerWord, threadIdx.x % PerWord);
        if (at < words.length)
            corner[at] = staged_element<T>(stage, at / stage.columns, at % stage.columns);
    }
}

// For a tile that has part of each row. Rows that are PerWord apart are aligned alike.
template <class T, int PerWord, class Index>
__device__ void write_rows(const Stage &stage, T *corner, Index total, Ownership<T> ownership) {
    u32 words_log2 = 32 - __clz((stage.columns - 1) / PerWord);
    u32 step = max(total % PerWord ? PerWord : 1u, blockDim.x >> words_log2);
    for (u32 i = threadIdx.x; i < step << words_log2; i += blockDim.x) {
        u32 row = i >> words_log2;
        T *target = corner + row * total;
        u32 column = (i - (row << words_log2)) * PerWord + -misalignment(target, PerWord) % PerWord;
        if (column + PerWord > stage.columns)
            continue;
        Gatherer<T, PerWord> gatherer(stage, row, column, step, false);
#pragma unroll 2
        for (target += column; row < stage.rows; row += step, target += step * total) {
            Vector<T, PerWord> word = gatherer.next();
            if (ownership.includes(target, column))
                *(Vector<T, PerWord> *)target = word;
        }
    }
}

// The elements at one end of each row that fill no word.
template <class T, int PerWord, class Index>
__device__ void write_row_ends(const Stage &stage, T *corner, Index total, bool tails) {
    for (u32 i = threadIdx.x; i < stage.rows * PerWord; i += blockDim.x) {
        u32 row = i / PerWord;
        T *start = corner + row * total;
        u32 column = Words<PerWord>(start, stage.columns).loose(tails, i % PerWord);
        if (column < stage.columns)
            start[column] = staged_element<T>(stage, row, column);
    }
}

// blockDim.x is a power of two.
template <class T, class Index, int Capacity, int PerWord>
__global__ void __launch_bounds__(512)
    interleave(const __grid_constant__ Batch<Capacity> batch, u32 count, Index origin,
               Index columns, Index outer, Index total, T *out, u32 stride, u32 tile_columns,
               u32 tile_rows) {
    extern __shared__ uint4 shared_stage[];
    overlap_with_other_batches();
    Index row = (Index)tile_down() * tile_rows, column = (Index)blockIdx.x * stride;
    if (row >= outer)
        return;
    Stage stage;
    stage.rows = min(outer - row, (Index)tile_rows);
    stage.columns = min(columns - column, (Index)tile_columns);
    stage.column_bytes = tile_rows * sizeof(T);
    stage.staged = (StagedColumn *)shared_stage;
    stage.bytes = (char *)(shared_stage + (tile_columns + 3) / 4);
    stage_tile(stage, Inputs<T, Index>(batch, count, origin, columns), outer, row, column,
               gridDim.x > 1);

    T *corner = out + (row * total + origin + column);
    if (stage.columns == total)
        return write_stretch<T, PerWord>(stage, corner);
    write_rows<T, PerWord>(stage, corner, total, Ownership<T>(stride));
    if (PerWord > 1 && tile_is_first_across())
        write_row_ends<T, PerWord>(stage, corner, total, false);
    if (PerWord > 1 && tile_is_last_across())
        write_row_ends<T, PerWord>(stage, corner, total, true);
}
