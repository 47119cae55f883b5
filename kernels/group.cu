// Groups rows by id, keeping their order within a group; see docs/gather.md.
//
// It is a radix sort from the lowest digit up, and no block waits for another. Each pass is:
//   count_digits  counts each digit in each tile
//   scan_counts   adds up a digit's counts over the tiles
//   place_rows    sorts a tile in shared memory, and writes each digit's run to its place
// Then find_offsets() searches the sorted keys. A key is an id, or `groups` if that is out of
// range.
//
// Knobs:
//   Items   rows of a tile for each thread
#include "gather/indices.cuh"

constexpr int THREADS = 256, WARPS = THREADS / WARP;
constexpr int MOST_BITS = 10, MOST_DIGITS = 1 << MOST_BITS;

// The first pass reads the ids, and later ones what the pass before has written.
struct Pass {
    const void *ids;
    int wide;
    const u32 *keys;
    const i32 *order;
    u32 rows, groups, tiles, shift, bits;

    __device__ u32 digits() const { return 1u << bits; }
    __device__ u32 digit(u32 key) const { return key >> shift & (digits() - 1); }

    // Loads the keys of every 32nd row. Past the last row it repeats that one.
    template <int Items> __device__ void load(u32 first_row, u32 (&loaded)[Items]) const {
        if (shift == 0) {
#pragma unroll
            for (int k = 0; k < Items; k++) {
                const u64 id = Indices{ids, wide}[smaller(first_row + k * WARP, rows - 1)];
                loaded[k] = u32(smaller<u64>(id, groups));
            }
        } else {
#pragma unroll
            for (int k = 0; k < Items; k++)
                loaded[k] = keys[smaller(first_row + k * WARP, rows - 1)];
        }
    }
};

// A warp takes adjacent rows.
template <int Items> __device__ u32 first_row_of_thread() {
    return (blockIdx.x * WARPS + warp_id()) * WARP * Items + lane_id();
}

// The sum over the threads before this one. The whole block calls it.
template <class T> __device__ T sum_before(T own, T &total) {
    __shared__ T of_warps[WARPS];
    const T through = warp_prefix_sum(own);
    if (lane_id() == WARP - 1)
        of_warps[warp_id()] = through;
    __syncthreads();
    T before = through - own;
    total = 0;
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++) {
        before += warp < warp_id() ? of_warps[warp] : 0;
        total += of_warps[warp];
    }
    __syncthreads();
    return before;
}

template <int Items>
__global__ void __launch_bounds__(THREADS) count_digits(Pass pass, u32 *counts, int *status) {
    __shared__ u32 own[MOST_DIGITS];
    allow_next_kernel();
    for (u32 digit = threadIdx.x; digit < pass.digits(); digit += THREADS)
        own[digit] = 0;
    wait_for_previous_kernel();
    const u32 first_row = first_row_of_thread<Items>();
    u32 keys[Items];
    pass.load(first_row, keys);
    __syncthreads();
    bool has_strays = false;
#pragma unroll
    for (int k = 0; k < Items; k++) {
        has_strays |= keys[k] == pass.groups;
        if (first_row + k * WARP < pass.rows)
            atomicAdd(&own[pass.digit(keys[k])], 1u);
    }
    if (has_strays)
        raise_flags(status, FLAG_OUT_OF_RANGE);
    __syncthreads();
    for (u32 digit = threadIdx.x; digit < pass.digits(); digit += THREADS)
        counts[u64(digit) * pass.tiles + blockIdx.x] = own[digit];
}

// A block takes a digit. Each count becomes the sum of those in earlier tiles.
__global__ void __launch_bounds__(THREADS) scan_counts(u32 tiles, u32 *counts, u32 *totals) {
    constexpr int EACH = 4;
    allow_next_kernel();
    wait_for_previous_kernel();
    counts += u64(blockIdx.x) * tiles;
    u32 carried = 0;
    for (u32 base = 0; base < tiles; base += EACH * THREADS) {
        const u32 first = base + EACH * threadIdx.x;
        u32 own[EACH], sum = 0, total;
#pragma unroll
        for (int k = 0; k < EACH; k++)
            sum += own[k] = first + k < tiles ? counts[first + k] : 0;
        u32 before = carried + sum_before(sum, total);
#pragma unroll
        for (int k = 0; k < EACH; before += own[k++])
            if (first + k < tiles)
                counts[first + k] = before;
        carried += total;
    }
    if (threadIdx.x == 0)
        totals[blockIdx.x] = carried;
}

// The lanes that have this digit. The match instruction is slower where most lanes differ.
__device__ u32 lanes_with(u32 digit, u32 bits) {
    u32 same = ALL_LANES;
#pragma unroll
    for (int bit = 0; bit < MOST_BITS; bit++) {
        if (bit < bits) {
            const bool is_set = digit >> bit & 1;
            const u32 set = __ballot_sync(ALL_LANES, is_set);
            same &= is_set ? set : ~set;
        }
    }
    return same;
}

template <int Items>
__global__ void __launch_bounds__(THREADS, Items > 8 ? 2 : 3)
    place_rows(Pass pass, const u32 *counts, const u32 *totals, u32 *keys_out, i32 *order_out) {
    constexpr int TILE = THREADS * Items, EACH = MOST_DIGITS / THREADS;
    const u32 digits = pass.digits();
    // Shared memory: the sorted tile; for each digit, how far its run moves from there to the
    // output; and for each warp and digit a count, which then becomes a place in the tile.
    uint2 *sorted = reinterpret_cast<uint2 *>(dynamic_shared());
    u32 *moves = reinterpret_cast<u32 *>(sorted + TILE);
    u16 *places = reinterpret_cast<u16 *>(moves + digits), *own = places + warp_id() * digits;
    allow_next_kernel();
    for (u32 digit = lane_id(); digit < digits; digit += WARP)
        own[digit] = 0;
    wait_for_previous_kernel();
    const u32 first_row = first_row_of_thread<Items>();
    u32 keys[Items], ranks[Items];
    pass.load(first_row, keys);
    __syncwarp();
#pragma unroll
    for (int k = 0; k < Items; k++) {
        const bool is_row = first_row + k * WARP < pass.rows;
        const u32 digit = pass.digit(keys[k]);
        const u32 same = lanes_with(digit, pass.bits) & __ballot_sync(ALL_LANES, is_row);
        ranks[k] = own[digit] + __popc(same & low_bits(lane_id()));
        __syncwarp();
        if (same >> lane_id() == 1) // the last of them
            own[digit] = u16(ranks[k] + 1);
        __syncwarp();
    }
    __syncthreads();

    // One scan adds up the digits' counts in all tiles (the high half) and in this one.
    u64 sizes[EACH], sum = 0, total;
    u32 in_earlier_tiles[EACH];
#pragma unroll
    for (int k = 0; k < EACH; k++) {
        const u32 digit = smaller(threadIdx.x * EACH + k, digits - 1);
        in_earlier_tiles[k] = counts[u64(digit) * pass.tiles + blockIdx.x];
        sizes[k] = u64(totals[digit]) << 32;
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++)
            sizes[k] += places[warp * digits + digit];
        sum += threadIdx.x * EACH + k < digits ? sizes[k] : 0;
    }
    u64 before = sum_before(sum, total);
#pragma unroll
    for (int k = 0; k < EACH; before += sizes[k++]) {
        const u32 digit = threadIdx.x * EACH + k;
        if (digit >= digits)
            break;
        u32 place = u32(before);
        moves[digit] = u32(before >> 32) + in_earlier_tiles[k] - place;
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++) {
            const u32 count = places[warp * digits + digit];
            places[warp * digits + digit] = u16(place);
            place += count;
        }
    }
    u32 rows[Items];
#pragma unroll
    for (int k = 0; k < Items; k++) {
        rows[k] = smaller(first_row + k * WARP, pass.rows - 1);
        if (pass.shift)
            rows[k] = pass.order[rows[k]];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < Items; k++)
        if (first_row + k * WARP < pass.rows)
            sorted[own[pass.digit(keys[k])] + ranks[k]] = uint2{keys[k], rows[k]};
    __syncthreads();
#pragma unroll 4
    for (u32 i = threadIdx.x; i < u32(total); i += THREADS) {
        const uint2 pair = sorted[i];
        const u32 place = i + moves[pass.digit(pair.x)];
        keys_out[place] = pair.x;
        order_out[place] = i32(pair.y);
    }
}

__global__ void __launch_bounds__(THREADS)
    find_offsets(const u32 *keys, u32 rows, u32 groups, i32 *offsets) {
    wait_for_previous_kernel();
    const u32 group = blockIdx.x * THREADS + threadIdx.x;
    if (group > groups)
        return;
    u32 low = 0, high = rows;
    while (low < high) {
        const u32 middle = (low + high) / 2;
        if (keys[middle] < group)
            low = middle + 1;
        else
            high = middle;
    }
    offsets[group] = i32(low);
}
