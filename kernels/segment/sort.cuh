// A stable radix sort of row numbers by id, from the lowest digit up, with the whole grid. A key is
// an id, or `segments` if that is out of range. Each pass has three phases:
//   count_digits  counts each digit in a strip of the rows
//   scan_counts   adds up a digit's counts over the strips
//   place_strip   sorts a strip's tiles in shared memory, and writes each digit's run to its place
#pragma once
#include "path.cuh"
#include "tasks.cuh"

constexpr int MOST_BITS = 10, MOST_DIGITS = 1 << MOST_BITS, MOST_STRIPS = 512;
// Dynamic, so that other phases can use it too.
constexpr int SORT_SHARED_BYTES = 44 * 1024;

// Row and Key are unsigned, and hold `rows` and twice `segments`. The first four arrays have an
// element for each row, and the result is in the first two.
template <class Row, class Key> struct SortArrays {
    Key *keys;
    Row *order;
    Key *other_keys;
    Row *other_order;
    Row *counts; // MOST_DIGITS for each strip, and as many more
};

// The sum over the block's threads before this one.
template <class T> __device__ T sum_before(T own) {
    __shared__ T of_warps[TASK_WARPS];
    const T through = warp_prefix_sum(own);
    if (lane_id() == WARP - 1)
        of_warps[warp_id()] = through;
    __syncthreads();
    T before = through - own;
#pragma unroll
    for (int warp = 0; warp < TASK_WARPS; warp++)
        before += warp < warp_id() ? of_warps[warp] : 0;
    __syncthreads();
    return before;
}

// The lanes that have this digit. The match instruction is slower where most lanes differ.
__device__ inline u32 lanes_with(u32 digit) {
    u32 same = ALL_LANES;
#pragma unroll
    for (int bit = 0; bit < MOST_BITS; bit++) {
        const int own = int(digit << (31 - bit)) >> 31;
        same &= ~(__ballot_sync(ALL_LANES, own) ^ own);
    }
    return same;
}

template <class Row, class Key> struct SortPass {
    static constexpr int ITEMS = sizeof(Row) + sizeof(Key) > 8 ? 8 : 20;
    static constexpr int TILE = ITEMS * TASK_THREADS;
    static constexpr int OWN_DIGITS = MOST_DIGITS / TASK_THREADS;

    struct Shared {
        union {
            u32 counts[MOST_DIGITS];
            struct {
                // For each warp and digit, a count that then becomes a place in the tile.
                alignas(8) u16 places[TASK_WARPS * MOST_DIGITS];
                u16 ranks[TILE]; // each row's digit, and then its warp's earlier rows with that
            } ranking;
            struct {
                Key keys[TILE];
                Row rows[TILE];
            } sorted;
        };
        Row moves[MOST_DIGITS]; // from each digit's run in the tile to its place in the output
    };

    Path path;
    SortArrays<Row, Key> arrays; // it writes the first two, and reads the ids or the other two
    int strips, shift, bits;

    __device__ int digits() const { return 1 << bits; }
    __device__ u32 digit(Key key) const { return u32(key >> shift) & (digits() - 1); }
    __device__ Row *counts_of(int digit) const { return arrays.counts + digit * strips; }
    __device__ Row *totals() const { return counts_of(digits()); }

    // Calls visit(first, rows, own, items) for equal tiles. A warp has adjacent rows of a tile, and
    // a thread every 32nd of them from `own` on, `items` in all. Some may be past the tile's end.
    template <class Visit> __device__ void for_tiles(i64 strip, Visit visit) const {
        const TaskRange range(path.rows, strips, strip);
        const u32 groups = u32((range.stop - range.begin + TASK_THREADS - 1) / TASK_THREADS);
        const u32 tiles = larger((groups + ITEMS - 1) / ITEMS, 1u);
        const int items = (groups + tiles - 1) / tiles;
#pragma unroll 1
        for (i64 first = range.begin; first < range.stop; first += items * TASK_THREADS)
            visit(first, int(smaller<i64>(range.stop - first, items * TASK_THREADS)),
                  warp_id() * WARP * items + lane_id(), items);
    }

    __device__ void load(i64 first, int rows, int own, Key (&keys)[ITEMS]) const {
        const int wide = shift ? sizeof(Key) == 8 : path.wide;
        const u32 *from = (const u32 *)(shift ? arrays.other_keys : path.indices) + (first << wide);
        u64 loaded[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const u32 at = smaller(own + k * WARP, rows - 1);
            loaded[k] = wide ? ((const u64 *)from)[at] : from[at];
        }
        // A negative id of 32 bits is as far out of range as one of 64.
        const u64 limit = wide ? path.segments : smaller<i64>(path.segments, 1ll << 31);
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            keys[k] = Key(loaded[k] < limit ? loaded[k] : path.segments);
    }

    __device__ void count_digits(i64 strip, Shared &shared) const {
        for (int d = threadIdx.x; d < digits(); d += TASK_THREADS)
            shared.counts[d] = 0;
        __syncthreads();
        for_tiles(strip, [&](i64 first, int rows, int own, int items) {
            Key keys[ITEMS];
            load(first, rows, own, keys);
#pragma unroll
            for (int k = 0; k < ITEMS; k++)
                if (k < items && own + k * WARP < rows)
                    atomicAdd(&shared.counts[digit(keys[k])], 1u);
        });
        __syncthreads();
        for (int d = threadIdx.x; d < digits(); d += TASK_THREADS)
            counts_of(d)[strip] = shared.counts[d];
    }

    // Each count becomes the sum of those in earlier strips. Called by a whole warp.
    __device__ void scan_counts(int digit) const {
        constexpr int EACH = MOST_STRIPS / WARP;
        const int each = (strips + WARP - 1) / WARP, first = lane_id() * each;
        const int count = smaller(each, strips - first);
        Row *counts = counts_of(digit) + first, own[EACH], sum = 0;
#pragma unroll
        for (int k = 0; k < EACH; k++)
            sum += own[k] = k < count ? counts[k] : 0;
        Row before = warp_prefix_sum(sum) - sum;
#pragma unroll
        for (int k = 0; k < EACH; before += own[k++])
            if (k < count)
                counts[k] = before;
        if (lane_id() == WARP - 1)
            totals()[digit] = before;
    }

    // Turns the warps' counts into places, and moves this thread's cursors past the tile. Its four
    // digits are the 16-bit fields of one word.
    __device__ void place_digits(Shared &shared, Row (&cursors)[OWN_DIGITS]) const {
        static_assert(OWN_DIGITS == 4, "a word has four fields");
        constexpr u64 ONES = 0x0001000100010001;
        using Fields = Vector<u16, OWN_DIGITS>;
        Fields *places = (Fields *)shared.ranking.places + threadIdx.x;
        const int pitch = digits() / OWN_DIGITS;
        const bool has_digits = threadIdx.x < pitch;
        u64 earlier[TASK_WARPS], sizes = 0;
#pragma unroll
        for (int warp = 0; warp < TASK_WARPS; warp++) {
            earlier[warp] = sizes;
            sizes += has_digits ? bit_cast<u64>(places[warp * pitch]) : 0;
        }
        const u64 starts = (sum_before(u32(sizes * ONES >> 48)) + (sizes << 16)) * ONES;
        if (!has_digits)
            return;
#pragma unroll
        for (int warp = 0; warp < TASK_WARPS; warp++)
            places[warp * pitch] = bit_cast<Fields>(starts + earlier[warp]);
#pragma unroll
        for (int k = 0; k < OWN_DIGITS; k++) {
            shared.moves[threadIdx.x * OWN_DIGITS + k] = cursors[k] - u16(starts >> 16 * k);
            cursors[k] += u16(sizes >> 16 * k);
        }
    }

    __device__ void place_tile(i64 first, int rows, int own, int items, Shared &shared,
                               Row (&cursors)[OWN_DIGITS]) const {
        u16 *places = shared.ranking.places + warp_id() * digits();
        Key keys[ITEMS];
        u16 *ranks = shared.ranking.ranks + threadIdx.x;
        load(first, rows, own, keys);
        for (int i = lane_id(); i < digits() / OWN_DIGITS; i += WARP)
            ((Vector<u16, OWN_DIGITS> *)places)[i] = {};
            // Rows past the end take the last digit, which puts them behind all others.
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            keys[k] = own + k * WARP < rows ? keys[k] : ~Key(0);
            ranks[k * TASK_THREADS] = u16(digit(keys[k]));
        }
        __syncwarp();
        u32 d = ranks[0], same = lanes_with(d);
#pragma unroll 1
        for (int k = 0; k < items; k++) {
            const u32 next = ranks[(k + 1) % ITEMS * TASK_THREADS];
            const u32 rank = places[d] + __popc(same & low_bits(lane_id()));
            const u32 next_same = lanes_with(next); // while that load is under way
            ranks[k * TASK_THREADS] = u16(rank);
            __syncwarp();
            if (same >> lane_id() == 1) // the last of them
                places[d] = u16(rank + 1);
            __syncwarp();
            d = next, same = next_same;
        }
        const Row *earlier_order = arrays.other_order + first;
        Row numbers[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const u32 at = smaller(own + k * WARP, rows - 1);
            numbers[k] = shift ? earlier_order[at] : Row(first) + at;
        }
        __syncthreads();
        place_digits(shared, cursors);
        __syncthreads();
        u32 slots[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            slots[k] = ranks[k * TASK_THREADS] + places[digit(keys[k])];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            if (k < items) {
                shared.sorted.keys[slots[k]] = keys[k];
                shared.sorted.rows[slots[k]] = numbers[k];
            }
        __syncthreads();
#pragma unroll 4
        for (int i = threadIdx.x; i < rows; i += TASK_THREADS) {
            const Key key = shared.sorted.keys[i];
            const Row place = i + shared.moves[digit(key)];
            arrays.keys[place] = key;
            arrays.order[place] = shared.sorted.rows[i];
        }
        __syncthreads();
    }

    __device__ void place_strip(i64 strip, Shared &shared) const {
        Row cursors[OWN_DIGITS], sum = 0;
#pragma unroll
        for (int k = 0; k < OWN_DIGITS; k++) {
            const int d = smaller<int>(threadIdx.x * OWN_DIGITS + k, digits() - 1);
            cursors[k] = sum + counts_of(d)[strip];
            sum += totals()[d];
        }
        const Row before = sum_before(sum);
#pragma unroll
        for (int k = 0; k < OWN_DIGITS; k++)
            cursors[k] += before;
        for_tiles(strip, [&](i64 first, int rows, int own, int items) {
            place_tile(first, rows, own, items, shared, cursors);
        });
    }
};

// Returns the sorted keys as a path, for use in later phases. There is a strip for each 512 rows,
// and at most one for each block.
template <class Row, class Key>
__device__ Path sort_in_grid(Tasks &tasks, const Path &path, const SortArrays<Row, Key> &arrays) {
    auto &shared = *(typename SortPass<Row, Key>::Shared *)dynamic_shared();
    static_assert(sizeof shared <= SORT_SHARED_BYTES, "the spaces give it no more");
    const int key_bits = larger(64 - __clzll(path.segments), 2);
    const int passes = (key_bits + MOST_BITS - 1) / MOST_BITS;
    const int strips = int(clamped<i64>(path.rows / 512, 1, tasks.blocks));
    const SortArrays<Row, Key> swapped = {arrays.other_keys, arrays.other_order, arrays.keys,
                                          arrays.order, arrays.counts};
#pragma unroll 1
    for (int left = passes, shift = 0, bits; left; left--, shift += bits) {
        // The last digit is the longest, as its top values are unused.
        bits = (key_bits - shift) / left;
        const SortPass<Row, Key> pass = {path, left % 2 ? arrays : swapped, strips, shift, bits};
        tasks.phase(strips, [&](i64 strip) { pass.count_digits(strip, shared); });
        tasks.phase_of_warps(pass.digits(), [&](i64 digit) { pass.scan_counts(int(digit)); });
        tasks.phase(strips, [&](i64 strip) { pass.place_strip(strip, shared); });
    }
    return {arrays.keys, true, sizeof(Key) == 8, path.rows, path.segments};
}

// The first place whose key is at least `key`.
template <class Key> __device__ i64 first_place_of(const Key *keys, i64 rows, i64 key) {
    i64 low = 0;
#pragma unroll 1
    for (i64 high = rows; low < high;) {
        const i64 middle = (low + high) / 2;
        if (i64(keys[middle]) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
