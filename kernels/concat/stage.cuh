// Brings a tile's share of each input into shared memory as it lies, in aligned 16-byte chunks, and
// notes where each column went. The size of all this is `stage_bytes` in the space.
#pragma once

#include "inputs.cuh"

constexpr u32 CHUNK = 16;
// Each row of an input that the tile's side cuts is staged with up to this many more bytes.
constexpr u32 CUT_ROW_SLACK = 2 * CHUNK;

__device__ inline void start_chunk_copy(void *shared, const void *global) {
#if __CUDA_ARCH__ >= 800 && !defined(SEGOPS_EMULATED)
    u32 to = (u32)__cvta_generic_to_shared(shared);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(global) : "memory");
#else
    *(uint4 *)shared = *(const uint4 *)global;
#endif
}

__device__ inline void finish_chunk_copies() {
#if __CUDA_ARCH__ >= 800 && !defined(SEGOPS_EMULATED)
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// In bytes: where a column's first row is staged, and how far apart its rows are.
struct alignas(4) StagedColumn {
    u16 offset, pitch;
};

struct Stage {
    u32 rows, columns;
    u32 column_bytes; // the room for each column, a multiple of CHUNK
    StagedColumn *staged;
    char *bytes;
};

// The threads that stage one input together.
struct Team {
    u32 rank, size;
};

constexpr int MIN_TEAM_LOG2 = 3;

__device__ inline int ceil_log2(u32 n) { return 32 - __clz(n - 1); }

// A tile's share of one input.
struct Share {
    const char *source;
    u64 stride;              // bytes from row to row
    const char *begin, *end; // of the whole input
    u32 first, columns;      // in the tile
    u32 offset;              // in the stage, a multiple of CHUNK
};

// Leaves out the bytes of the chunk that are not the input's.
template <class T> __device__ void stage_chunk(char *to, const char *from, const Share &share) {
    if (sizeof(T) == CHUNK || (from >= share.begin && from + CHUNK <= share.end)) {
        start_chunk_copy(to, from);
    } else {
#pragma unroll 1
        for (u32 i = 0; i < CHUNK; i += sizeof(T))
            if (from + i >= share.begin && from + i < share.end)
                *(T *)(to + i) = *(const T *)(from + i);
    }
}

// Every byte keeps its place in a chunk, so rows are staged a stride apart modulo CHUNK.
template <class T> __device__ void stage_share(const Stage &stage, const Share &share, Team team) {
    u32 bytes = share.columns * sizeof(T), lead = misalignment(share.source, CHUNK);
    u32 pitch = bytes + CHUNK - 1;
    pitch += ((u32)share.stride - pitch) % CHUNK;
    char *to = stage.bytes + share.offset;

    if (share.stride <= pitch) {
        pitch = share.stride;
        u32 length = lead + (stage.rows - 1) * pitch + bytes;
#pragma unroll 1
        for (u32 at = team.rank * CHUNK; at < length; at += team.size * CHUNK)
            stage_chunk<T>(to + at, share.source - lead + at, share);
    } else {
        u32 row_chunks = (bytes + 2 * CHUNK - 1 - sizeof(T)) / CHUNK;
#pragma unroll 1
        for (u32 i = team.rank; i < stage.rows * row_chunks; i += team.size) {
            u32 row = i / row_chunks, at = i % row_chunks * CHUNK;
            u32 row_at = lead + row * pitch, row_lead = row_at % CHUNK;
            if (at < row_lead + bytes)
                stage_chunk<T>(to + (row_at - row_lead + at),
                               share.source + row * share.stride - row_lead + at, share);
        }
    }
#pragma unroll 1
    for (u32 i = team.rank; i < share.columns; i += team.size)
        stage.staged[share.first + i] = {u16(share.offset + lead + i * sizeof(T)), u16(pitch)};
}

// Stages the tile whose corner is at `row` and `column`. It is `cut` unless it spans all inputs.
template <class T, class Index>
__device__ void stage_tile(const Stage &stage, const Inputs<T, Index> &inputs, Index outer,
                           Index row, Index column, bool cut) {
    Index end = column + stage.columns;
    u32 low = 0, pieces = inputs.count;
    if (cut) {
        __shared__ u32 outermost[2];
        if (threadIdx.x < 2)
            outermost[threadIdx.x] = inputs.search(threadIdx.x ? end - 1 : column);
        __syncthreads();
        low = outermost[0];
        pieces = outermost[1] - low + 1;
    }
    u32 team_log2 = max(MIN_TEAM_LOG2, ceil_log2(blockDim.x) - ceil_log2(pieces));
    Team team{threadIdx.x & ((1u << team_log2) - 1), 1u << team_log2};
    for (u32 i = threadIdx.x >> team_log2; i < pieces; i += blockDim.x >> team_log2) {
        Piece<T, Index> piece = inputs[low + i];
        if (!piece.width)
            continue;
        Share share;
        share.first = max(piece.begin, column) - column;
        share.columns = min(piece.begin + piece.width, end) - column - share.first;
        share.source = (const char *)(piece.data + piece.offset(row, column + share.first));
        share.stride = (u64)piece.width * sizeof(T);
        share.begin = (const char *)piece.data;
        share.end = share.begin + outer * share.stride;
        // A spare chunk for each input takes up misalignment, and one more for every eighth spreads
        // narrow ones over the banks. The min keeps empty inputs from using up the room.
        u32 spares = min(i, share.first);
        share.offset = share.first * stage.column_bytes + CHUNK * (spares + spares / 8) +
                       (cut && share.first ? stage.rows * CUT_ROW_SLACK : 0);
        stage_share<T>(stage, share, team);
    }
    finish_chunk_copies();
    __syncthreads();
}
