// The merge path: each segment's rows and then its end, in one list that is cut into equal tiles.
#pragma once
#include "indices.cuh"

constexpr int THREADS = 256;
constexpr int MOST_ITEMS = 2048; // of a tile

struct Path {
    const void *offsets;
    int wide;
    u32 rows, segments, tile_items, tiles;

    __device__ i64 raw_offset(u32 i) const { return Indices{offsets, wide}[i]; }
    __device__ u32 offset(u32 i) const { return u32(clamped<i64>(raw_offset(i), 0, rows)); }
    __device__ u32 start_of(u32 segment) const { return offset(segment) + segment; }
    __device__ u32 end_of(u32 segment) const { return offset(segment + 1) + segment; }

    // How many segments end before an item. A whole warp calls it.
    __device__ u32 ends_before(u32 item) const {
        u32 high = smaller(item, segments), low = item > rows ? smaller(item - rows, high) : 0;
        while (low < high) {
            const u32 step = (high - low + 31) / 32, probe = low + (lane_id() + 1) * step - 1;
            const bool is_before = probe < high && end_of(probe) < item;
            low += __popc(__ballot_sync(ALL_LANES, is_before)) * step;
            high = smaller(high, low + step - 1);
        }
        return low;
    }

    // The flags for this thread's share of the offsets, where `blocks` blocks share them.
    __device__ int check(u32 blocks) const {
        int flags = 0;
#pragma unroll 4
        for (u32 i = blockIdx.x * THREADS + threadIdx.x; i <= segments; i += blocks * THREADS) {
            const i64 own = raw_offset(i), next = raw_offset(smaller(i + 1, segments));
            flags |= (u64(own) > rows ? FLAG_OUT_OF_RANGE : 0) | (next < own ? FLAG_UNSORTED : 0);
        }
        return flags;
    }
};

// Which of a tile's items are ends. Whatever the offsets are, it names no segment that is not
// there.
struct Ends {
    static constexpr int WORDS = MOST_ITEMS / 32;
    u32 first_segment, bits[WORDS], earlier[WORDS];

    // The whole block calls it.
    __device__ void find(const Path &path, u32 first_item) {
        if (threadIdx.x < WORDS)
            bits[threadIdx.x] = 0;
        if (warp_id() == 0) {
            const u32 found = path.ends_before(first_item);
            if (lane_id() == 0)
                first_segment = found;
        }
        __syncthreads();
#pragma unroll 1
        for (u32 segment = first_segment + threadIdx.x; segment < path.segments;
             segment += THREADS) {
            const u32 item = path.end_of(segment) - first_item;
            if (item >= path.tile_items)
                break;
            atomicOr(&bits[item / 32], 1u << item % 32);
        }
        __syncthreads();
        if (warp_id() == 0) {
            static_assert(WORDS == 2 * WARP, "a lane takes two words");
            const u32 low = __popc(bits[2 * lane_id()]), high = __popc(bits[2 * lane_id() + 1]);
            const u32 through = warp_prefix_sum(low + high);
            earlier[2 * lane_id()] = through - high - low;
            earlier[2 * lane_id() + 1] = through - high;
        }
        __syncthreads();
    }
    __device__ bool has(u32 item) const { return bits[item / 32] >> item % 32 & 1; }
    __device__ u32 segment_of(u32 item) const {
        return first_segment + earlier[item / 32] + __popc(bits[item / 32] & low_bits(item % 32));
    }
};
