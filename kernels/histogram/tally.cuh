// strategy: partition, second half. A block counts one part's items from all tiles in shared
// memory, and stores the counts, so the output needs no clearing.
//
// A heavy part, one with far more than its share of the items, is only cleared by that block. It is
// counted in slices, each with an equal share of its items in every tile, and these are added.
#pragma once

#include "pieces.cuh"

template <int THREADS> class PartCounter {
    static constexpr int TILE = TILE_OF<THREADS>;
    static constexpr int LOADS = 4, WIDTH = 8; // vectors that a thread loads at a time; their items
    static constexpr int OWN_PARTS = 3;        // whose slices a thread keeps track of

    struct Task {
        u32 part, slice, slices; // with no slices, there is nothing to count
    };

    Parts parts;
    const Piece &piece;
    u32 *table = pinned(shared_words()); // with a spare counter at the end
    // For THREADS tiles at a time: the vectors that hold the task's items in each tile and all
    // those before it, and where its items start and end.
    u32 *ends = shared_words() + parts.part_bins + 4, *spans = ends + THREADS;

    // The tiles that were written last may still be in L2.
    __device__ u32 tile_at(u32 turn) const { return piece.tiles - 1 - turn; }

    __device__ uint2 span_of(u32 part, u32 turn) const {
        if (turn >= piece.tiles)
            return {0, 0};
        const u16 *starts = piece.starts() + tile_at(turn) * (parts.count + 1) + part;
        return {starts[0], starts[1]};
    }

    __device__ static u32 lanes_with(bool holds) { return __popc(__ballot_sync(ALL_LANES, holds)); }

    // A warp counts vectors `at` to `stop`, of those that `ends` numbers.
    __device__ void count_vectors(u32 first_turn, u32 at, u32 stop) const {
        u32 lane = threadIdx.x % WARP;
        u32 turn = WARP * lanes_with(lane < THREADS / WARP && ends[lane * WARP + WARP - 1] <= at);
        turn += lanes_with(ends[turn + lane] <= at);
        while (at < stop) {
            u32 own = min(turn + lane, THREADS - 1u), end = ends[own], span = spans[own];
            u32 limit = min(min(stop, __shfl_sync(ALL_LANES, end, WARP - 1)), at + LOADS * WARP);
            uint4 loaded[LOADS] = {};
            u32 wanted[LOADS] = {}; // a bit for each item
            for_each<LOADS>([&](int i) {
                u32 vector = at + i * WARP + lane, holder = 0;
#pragma unroll
                for (u32 by = WARP / 2; by; by /= 2)
                    holder += __shfl_sync(ALL_LANES, end, holder + by - 1) <= vector ? by : 0;
                u32 held = __shfl_sync(ALL_LANES, span, holder), from = u16(held), to = held >> 16;
                u32 left = __shfl_sync(ALL_LANES, end, holder) - vector;
                u32 item = ((to + WIDTH - 1) / WIDTH - left) * WIDTH;
                if (vector < limit) {
                    wanted[i] = 255u << max(int(from - item), 0) & ~(~0u << min(to - item, 8u));
                    loaded[i] = *reinterpret_cast<const uint4 *>(
                        piece.items() + i64(tile_at(first_turn + turn + holder)) * TILE + item);
                }
            });
            for_each<LOADS>([&](int i) {
                auto items = bit_cast<Vector<u16>>(loaded[i]);
                if (at + i * WARP < limit)
                    for_each<WIDTH>([&](int j) {
                        atomicAdd(table + (wanted[i] >> j & 1 ? items.at[j] : parts.part_bins), 1u);
                    });
            });
            at = limit;
            turn += lanes_with(end <= at);
        }
    }

    // The warps get equal shares, however the items are spread over the tiles.
    __device__ void count(Task task) const {
        uint2 next = span_of(task.part, threadIdx.x);
        for (u32 turn = 0; turn < piece.tiles; turn += THREADS) {
            u32 length = next.y - next.x, from = next.x + length * task.slice / task.slices;
            u32 to = next.x + length * (task.slice + 1) / task.slices;
            next = span_of(task.part, turn + THREADS + threadIdx.x);
            u32 vectors = to > from ? (to + WIDTH - 1) / WIDTH - from / WIDTH : 0;
            Scanned scanned = scan_block<THREADS>(vectors);
            ends[threadIdx.x] = scanned.before + vectors;
            spans[threadIdx.x] = from | to << 16;
            __syncthreads();
            u32 each = scanned.total / (THREADS / WARP) + 1, at = threadIdx.x / WARP * each;
            if (at < scanned.total)
                count_vectors(turn, at, min(scanned.total, at + each));
        }
    }

    // Returns whether this thread met values with no bin.
    __device__ bool flush(u32 part, u64 *out, bool stores) const {
        bool dropped = false;
#pragma unroll 4
        for (u32 i = threadIdx.x; i < parts.part_bins; i += THREADS) {
            u32 bin = parts.bin_of(part, i), item = i ^ Parts::shuffle_of(i / WARP);
            u32 count = table[item];
            table[item] = 0;
            if (bin >= parts.bins)
                dropped |= count != 0;
            else if (stores)
                store_streaming(out + bin, u64(count));
            else if (count)
                atomicAdd(out + bin, u64(count));
        }
        return dropped;
    }

    // Or 0, for a part that is not heavy.
    __device__ u32 slices_of(u32 part) const {
        u32 all = piece.tiles * TILE, slice = max(all / gridDim.x / 2, TILE / 2u);
        u32 total = part < parts.count ? piece.progress().totals()[part] : 0;
        return total > max(all / parts.count / 4 * 5, slice) ? (total - 1) / slice + 1 : 0;
    }

  public:
    u32 tasks; // one for each part, and then the slices

    __device__ PartCounter(Parts parts, const Piece &piece) : parts(parts), piece(piece) {}

    // Takes tasks for as long as any are left. The first piece writes the whole output, and later
    // ones add to it. Returns whether this thread met values with no bin.
    __device__ bool count_all(u64 *out, bool is_first) {
        __shared__ Task shared_task;
        Progress &progress = piece.progress();
        fill_words(table, parts.part_bins, 0);
        progress.sorting.await(piece.tiles);

        u32 slices[OWN_PARTS], both = 0; // heavy parts in the upper half, and slices in the lower
        for_each<OWN_PARTS>([&](int i) {
            slices[i] = slices_of(OWN_PARTS * threadIdx.x + i);
            both += slices[i] ? slices[i] + (1 << 16) : 0;
        });
        Scanned scanned = scan_block<THREADS>(both);
        tasks = parts.count + u16(scanned.total);

        bool dropped = false;
        u32 done = 0;
        for (u32 number; (number = progress.counting.take()) < tasks; done++) {
            u32 slice = number - parts.count - u16(scanned.before);
            for_each<OWN_PARTS>([&](int i) {
                u32 part = OWN_PARTS * threadIdx.x + i;
                if (number == part && part < parts.count)
                    shared_task = {part, 0, !slices[i]};
                if (slice < slices[i])
                    shared_task = {part, slice, slices[i]};
                slice -= slices[i];
            });
            __syncthreads();
            Task task = shared_task;
            if (task.slices)
                count(task);
            if (number < parts.count)
                __syncthreads();
            else
                progress.clearing.await(scanned.total >> 16);
            dropped |= flush(task.part, out, is_first && number < parts.count);
            if (!task.slices)
                progress.clearing.finish(1);
        }
        progress.counting.finish(done);
        return dropped;
    }
};
