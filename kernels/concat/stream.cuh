// Walks the output in order, in aligned 16-byte vectors, and shifts misaligned loads into place.
#pragma once

#include "inputs.cuh"

// How a thread finds the input of a column: by division, or by a search of the starts, which are
// read where the launch has them or from a copy in shared memory.
enum Find { divide, search, search_shared };

// Remembers the last input found, which often holds the next column too.
template <class T, class Index, Find How> struct Cursor {
    const Inputs<T, Index> &inputs;
    Piece<T, Index> piece;

    __device__ Piece<T, Index> seek(Index column) {
        if (piece.holds(column))
            return piece;
        if (How == divide) {
            Index width = inputs.begin(1), i = column / width;
            return piece = {(const T *)inputs.data[i], i * width, width};
        }
        return piece = inputs[inputs.search(column)];
    }
};

// Bytes [shift, shift + 16) of two adjacent vectors.
__device__ inline uint4 shift_down(uint4 low, uint4 high, u32 shift) {
    u32 w[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int i = 0; i < 6; i++)
        w[i] = shift & 8 ? w[i + 2] : w[i];
#pragma unroll
    for (int i = 0; i < 5; i++)
        w[i] = shift & 4 ? w[i + 1] : w[i];
    u32 bits = shift % 4 * 8;
    return {__funnelshift_r(w[0], w[1], bits), __funnelshift_r(w[1], w[2], bits),
            __funnelshift_r(w[2], w[3], bits), __funnelshift_r(w[3], w[4], bits)};
}

// The part of the output that a launch writes, as `slots` aligned vectors for each row. The first
// and last slots of a row may hang over its ends.
template <class T, class Index> struct Area {
    T *out;
    Index outer, columns, total, slots;

    struct Place {
        Index row, column; // a column before the row's start wraps around
    };

    __device__ Place place(Index slot) const {
        constexpr u32 per_vector = Vector<T>::size;
        Index row = slot / slots, lead = misalignment(out + row * total, per_vector);
        return {row, (slot - row * slots) * per_vector - lead};
    }
};

// For a vector that crosses the edge of an input.
template <class T, class Index, Find How>
__device__ void copy_by_element(const Area<T, Index> &area, Cursor<T, Index, How> &cursor,
                                Index slot) {
    auto [row, first] = area.place(slot);
#pragma unroll 1
    for (Index column = first; column != first + Vector<T>::size; column++) {
        if (column >= area.columns)
            continue;
        Piece<T, Index> piece = cursor.seek(column);
        area.out[row * area.total + column] = load_readonly(piece.data + piece.offset(row, column));
    }
}

// Copies Items slots, a block's width apart, with all their loads in flight together.
template <int Items, class T, class Index, Find How>
__device__ void copy_slots(const Area<T, Index> &area, Cursor<T, Index, How> &cursor, Index first) {
    constexpr u32 per_vector = Vector<T>::size;
    uint4 low[Items], high[Items];
    Index target[Items];
    u32 shift[Items], loaded = 0, ragged = 0;
#pragma unroll
    for (int i = 0; i < Items; i++) {
        auto [row, column] = area.place(first + i * blockDim.x);
        if (row >= area.outer || column + (per_vector - 1) >= area.columns + (per_vector - 1))
            continue;
        if (per_vector > 1 && column >= area.columns) {
            ragged |= 1 << i;
            continue;
        }
        Piece<T, Index> piece = cursor.seek(column);
        Index at = piece.offset(row, column);
        shift[i] = misalignment(piece.data + at, per_vector);
        bool may_read_outside =
            shift[i] && (at < per_vector || at + 2 * per_vector > area.outer * piece.width);
        if (per_vector > 1 && (may_read_outside || !piece.holds(column + per_vector - 1))) {
            ragged |= 1 << i;
            continue;
        }
        const uint4 *source = (const uint4 *)(piece.data + (at - shift[i]));
        low[i] = load_readonly(source);
        if (shift[i])
            high[i] = load_readonly(source + 1);
        target[i] = row * area.total + column;
        loaded |= 1 << i;
    }
#pragma unroll
    for (int i = 0; i < Items; i++)
        if (loaded >> i & 1)
            *(uint4 *)(area.out + target[i]) =
                shift[i] ? shift_down(low[i], high[i], shift[i] * sizeof(T)) : low[i];
#pragma unroll 1
    for (; ragged; ragged &= ragged - 1)
        copy_by_element(area, cursor, first + (__ffs(ragged) - 1) * blockDim.x);
}

// With search_shared a block takes many tiles, to make its copy of the starts pay; otherwise one.
template <class T, class Index, int Capacity, Find How, int Items>
__global__ void __launch_bounds__(512)
    stream_vectors(const __grid_constant__ Batch<Capacity> batch, u32 count, Index origin,
                   Index columns, Index outer, Index total, T *out, Index slots) {
    overlap_with_other_batches();
    Inputs<T, Index> inputs(batch, count, origin, columns);
    Area<T, Index> area{out + origin, outer, columns, total, slots};
    Cursor<T, Index, How> cursor{inputs, {}};
    Index tile = blockDim.x * Items, first = blockIdx.x * tile + threadIdx.x;
    if constexpr (How == search_shared) {
        extern __shared__ i64 shared_start[];
        for (u32 i = threadIdx.x; i <= count; i += blockDim.x)
            shared_start[i] = inputs.start[i];
        __syncthreads();
        inputs.start = shared_start;
        for (; first < outer * slots; first += gridDim.x * tile)
            copy_slots<Items>(area, cursor, first);
    } else {
        copy_slots<Items>(area, cursor, first);
    }
}
