// A block's map of its chunk of the merge path. Once it is made, nothing reads the indices again.
#pragma once
#include "path.cuh"

// The set bits ahead of bit `at`, given those ahead of each word.
__device__ inline int bits_before(const u32 *words, const int *ranks, int at) {
    return ranks[at >> 5] + __popc(words[at >> 5] & ~(~0u << (at & 31)));
}

// The 32 bits that start at bit `at`.
__device__ inline u32 bits_from(const u32 *words, int at) {
    return __funnelshift_r(words[at >> 5], words[(at >> 5) + 1], at);
}

// One block's stretch of the path, as a bit for each item in shared memory: set for an end.
struct Chunk {
    i64 first_row, first_end, next_end;
    int length;        // 0 where the indices are unsorted
    const u32 *words;  // zero past `length`
    const int *ranks;  // the ends ahead of each word
    const i64 *bounds; // the indices ahead of it, and ahead of the next
    char *workspace;   // the rest of the block's shared memory

    __device__ int ends_before(int item) const { return bits_before(words, ranks, item); }
    // The 8 items from a multiple of 8.
    __device__ u32 ends_at(int item) const { return ((const u8 *)words)[item >> 3]; }
    __device__ u32 ends_from(int item) const { return bits_from(words, item); }
};

// Marks the item of each index in [first, first + count), and returns this thread's status flags.
template <class Index, class Unsigned>
__device__ int mark_indices(const Path &path, i64 first, int count, i64 start, int length,
                            char *marks) {
    constexpr int BATCH = 8;
    const Index *indices = (const Index *)path.indices + first;
    const i64 valid = path.by_ids ? path.segments : path.rows + 1;
    const Unsigned limit = smaller<u64>(valid, Unsigned(-1) / 2 + 1);
    const u32 origin = u32(first - start) + path.by_ids;
    const int earliest = first ? -1 : 0;
    bool unsorted = false, stray = false;
    for (int base = threadIdx.x; base < count; base += BATCH * blockDim.x) {
        Index values[BATCH], previous[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const int i = smaller<int>(base + k * blockDim.x, count - 1);
            values[k] = indices[i];
            previous[k] = indices[larger(i - 1, earliest)];
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const int i = base + k * blockDim.x;
            u32 others = u32(values[k]);
            if (Unsigned(values[k]) >= limit) {
                stray = true;
                others = values[k] < 0 ? -u32(path.by_ids) : u32(valid) - !path.by_ids;
            }
            unsorted |= values[k] < previous[k];
            const u32 item = origin + i + others;
            if (i < count && item < u32(length))
                marks[item] = 1;
        }
    }
    return (stray ? FLAG_OUT_OF_RANGE : 0) | (unsorted ? FLAG_UNSORTED : 0);
}

// Sixteen bytes, each 0 or 1, as sixteen bits.
__device__ inline u32 marks_to_bits(uint4 marks) {
    const u32 gather = 0x01020408;
    return (marks.x + (marks.y << 4)) * gather >> 24 |
           (marks.z + (marks.w << 4)) * gather >> 24 << 8;
}

__device__ inline void rank_words(const u32 *words, int count, int *ranks) {
    __shared__ int warp_totals[32];
    const int each = (count + blockDim.x - 1) / blockDim.x;
    const int first = threadIdx.x * each, last = smaller(first + each, count);
    int own = 0;
#pragma unroll 1
    for (int w = first; w < last; w++)
        own += __popc(words[w]);
    const int through = warp_prefix_sum(own);
    if (lane_id() == 31)
        warp_totals[warp_id()] = through;
    __syncthreads();
    const int earlier = warp_prefix_sum(lane_id() < warp_id() ? warp_totals[lane_id()] : 0);
    int rank = __shfl_sync(ALL_LANES, earlier, 31) + through - own;
#pragma unroll 1
    for (int w = first; w < last; w++) {
        ranks[w] = rank;
        rank += __popc(words[w]);
    }
    __syncthreads();
}

// Maps chunk `number` and checks its indices; called by a whole block of at least two warps.
// `capacity` is a multiple of 64. Shared memory holds `map_words` words and as many ranks, then a
// workspace of at least `capacity` bytes. A chunk with a length lies wholly within the arrays.
// With `checks_all`, which takes four warps, it has none if any of the call's indices decrease.
__device__ inline Chunk map_chunk(const Path &path, i64 number, int capacity, int map_words,
                                  int *status, bool checks_all = false) {
    __shared__ i64 bounds[2];
    u32 *words = (u32 *)dynamic_shared();
    int *ranks = (int *)words + map_words;
    uint4 *marks = (uint4 *)(ranks + map_words);

    const i64 start = number * capacity;
    int length = int(smaller<i64>(capacity, path.items() - start));
    // The search then finds offsets in L2. Ids would be too many.
    if (!path.by_ids && threadIdx.x == blockDim.x - 1) {
        const i64 from = path.likely_indices_before(start);
        const i64 to = smaller(path.likely_indices_before(start + length) + 4, path.index_count());
        prefetch_range(path.address(from), int(path.address(to) - path.address(from)));
    }
    if (warp_id() < 2) {
        const i64 found = indices_before(path, start + warp_id() * length);
        if (lane_id() == 0)
            bounds[warp_id()] = found;
    }
    const int elsewhere = checks_all ? order_faults(path, 2 * WARP) : 0;
#pragma unroll 1
    for (int i = threadIdx.x; i < capacity / 16; i += blockDim.x)
        marks[i] = uint4{0, 0, 0, 0};
    __syncthreads();

    const i64 first = bounds[0], count = bounds[1] - first;
    int flags = FLAG_UNSORTED;
    if (count >= 0 && count <= length)
        flags = path.wide
                    ? mark_indices<i64, u64>(path, first, count, start, length, (char *)marks)
                    : mark_indices<int, u32>(path, first, count, start, length, (char *)marks);
    flags |= elsewhere;
    report_faults(path, status, flags);

    Chunk chunk;
    chunk.first_row = path.by_ids ? first : start - first;
    chunk.first_end = start - chunk.first_row;
    chunk.next_end = chunk.first_end + (path.by_ids ? length - count : count);
    if (__syncthreads_or(flags & FLAG_UNSORTED))
        length = 0;

#pragma unroll 1
    for (int w = threadIdx.x; w < map_words; w += blockDim.x) {
        u32 bits = 0;
        if (w * 32 < length) {
            bits = marks_to_bits(marks[2 * w]) | marks_to_bits(marks[2 * w + 1]) << 16;
            bits = (path.by_ids ? ~bits : bits) & low_bits(length - w * 32);
        }
        words[w] = bits;
    }
    __syncthreads();
    rank_words(words, map_words, ranks);

    chunk.length = length;
    chunk.words = words;
    chunk.ranks = ranks;
    chunk.bounds = bounds;
    chunk.workspace = (char *)marks;
    return chunk;
}
