// strategy: partition, first half. Orders each tile by part in shared memory, and writes it to
// scratch as 16-bit items.
//
// Each lane has its own copy of each part's counter, so the time does not depend on the data.
#pragma once

#include "binning.cuh"
#include "pieces.cuh"

__device__ __forceinline__ void prefetch_to_l2(const void *address) {
#ifndef SEGOPS_EMULATED
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

template <class T, int THREADS> class TileSorter {
    static constexpr int TILE = TILE_OF<THREADS>, ITEMS = TILE / THREADS, BATCH = 8;
    static constexpr int VECTORS = 3; // of counters, that a thread scans

    Parts parts;
    u32 *counters = shared_words();
    u8 *staged = reinterpret_cast<u8 *>(counters + 4 * VECTORS * THREADS);
    u32 *starts = reinterpret_cast<u32 *>(staged + 2 * TILE), *totals = starts + parts.count + 1;

    // Sorted input gives each lane a stretch of one length, which would all start in one bank.
    __device__ static u32 spread(u32 byte) { return byte ^ ((byte >> 3 ^ byte >> 7) & 0x70); }

    __device__ uint4 *own_counters() const {
        return reinterpret_cast<uint4 *>(counters) + VECTORS * threadIdx.x;
    }
    __device__ bool has_counters() const {
        return 4 * VECTORS * threadIdx.x <= parts.count * parts.copies;
    }

    // Only the first of the wide values are loaded ahead, for lack of registers.
    static constexpr int AHEAD = sizeof(T) == 8 ? 2 * BATCH : ITEMS;
    using Values = Batch<T, BATCH>[ITEMS / BATCH];

    __device__ static void load(const T *tile, int i, Values &values) {
        values[i / BATCH].at[i % BATCH] = load_streaming(tile + threadIdx.x + i * THREADS);
    }

    // A key has its counter's offset in the upper half, and its item in the lower.
    template <class Binning>
    __device__ void count(const T *tile, Values &values, Binning bin_of, u32 (&keys)[ITEMS]) const {
        u32 own = own_copy(parts.copies) * 4 << 16, step = parts.copies * 4 << 16;
        for_each<ITEMS / BATCH>([&](int batch) {
            auto bins = bins_of<u32>(bin_of, values[batch]);
            for_each<BATCH>([&](int j) {
                int i = batch * BATCH + j;
                if (i + AHEAD < ITEMS)
                    load(tile, i + AHEAD, values);
                u32 bin = min(bins.at[j], parts.bins), row = bin / WARP;
                u32 own_row = __umulhi(row, parts.reciprocal); // the part is row - own_row * count
                keys[i] = row * step + own + own_row * (WARP - parts.count * step) +
                          (bin % WARP ^ Parts::shuffle_of(own_row));
                atomicAdd(word_at(counters, keys[i] >> 16), 1u);
            });
        });
    }

    // Turns each counter into the byte at which its items start.
    __device__ void scan() const {
        uint4 *own = own_counters();
        u32 sum = 0;
        if (has_counters())
            for_each<VECTORS>([&](int i) { sum += own[i].x + own[i].y + own[i].z + own[i].w; });
        u32 at = 2 * scan_block<THREADS>(sum).before;
        if (has_counters())
            for_each<VECTORS>([&](int i) {
                u32 word = 4 * (VECTORS * threadIdx.x + i),
                    part = word >> (__ffs(parts.copies) - 1);
                if (word == part * parts.copies && part <= parts.count)
                    starts[part] = at / 2;
                auto counts = bit_cast<Vector<u32>>(own[i]);
                for_each<4>([&](int j) {
                    u32 count = counts.at[j];
                    counts.at[j] = at;
                    at += 2 * count;
                });
                own[i] = bit_cast<uint4>(counts);
            });
    }

    __device__ void stage(const u32 (&keys)[ITEMS]) const {
        // With a plain 16, the compiler would keep each offset from count(), and spill.
        u32 sixteen = blockDim.x / (THREADS / 16);
        for_each<ITEMS / BATCH>([&](int batch) {
            const u32 *own = keys + batch * BATCH;
            u32 bytes[BATCH];
            for_each<BATCH>(
                [&](int j) { bytes[j] = atomicAdd(word_at(counters, own[j] >> sixteen), 2u); });
            for_each<BATCH>(
                [&](int j) { *reinterpret_cast<u16 *>(staged + spread(bytes[j])) = u16(own[j]); });
        });
    }

    __device__ void write(const Piece &piece, u32 tile) const {
        __syncthreads();
        if (has_counters())
            for_each<VECTORS>([&](int i) { own_counters()[i] = uint4{}; });
        uint4 *items = reinterpret_cast<uint4 *>(piece.items() + i64(tile) * TILE);
        for_each<ITEMS / 8>([&](int i) {
            u32 at = i * THREADS + threadIdx.x;
            items[at] = *reinterpret_cast<uint4 *>(staged + spread(16 * at));
        });
#pragma unroll 1
        for (u32 part = threadIdx.x; part <= parts.count; part += THREADS) {
            piece.starts()[tile * (parts.count + 1) + part] = u16(starts[part]);
            if (part < parts.count)
                totals[part] += starts[part + 1] - starts[part];
        }
        __syncthreads();
    }

  public:
    __device__ explicit TileSorter(Parts parts) : parts(parts) {}

    __device__ static void prefetch(const T *tile) {
        auto own = reinterpret_cast<const u8 *>(tile) + 64 * threadIdx.x;
        for_each<ITEMS * sizeof(T) / 64>([&](int i) { prefetch_to_l2(own + 64 * THREADS * i); });
    }

    // Sorts tiles of the piece, for as long as any are left.
    template <class Binning>
    __device__ void sort(const T *x, const Piece &piece, const Binning &bin_of) const {
        constexpr u32 NO_TILE = ~0u;
        __shared__ u32 next_tile;
        fill_words(counters, 4 * VECTORS * THREADS, 0);
        for (u32 part = threadIdx.x; part < parts.count; part += THREADS)
            totals[part] = 0;
        auto start_of = [&](u32 tile) { return x + (piece.first_tile + tile) * TILE; };
        Values values;
        auto load_ahead = [&](u32 tile) {
            const T *from = start_of(min(tile, piece.tiles - 1));
            for_each<AHEAD>([&](int i) { load(from, i, values); });
        };
        u32 sorted = 0, tile = piece.progress().sorting.take();
        load_ahead(tile);
#pragma unroll 1
        for (; tile < piece.tiles; sorted++) {
            // The next tile is taken early, except near the end, where an idle block may want it.
            u32 keys[ITEMS], next = NO_TILE;
            if (threadIdx.x == 0 && tile + gridDim.x < piece.tiles)
                next = atomicAdd(&piece.progress().sorting.taken, 1u);
            count(start_of(tile), values, bin_of, keys);
            if (threadIdx.x == 0)
                next_tile = next;
            __syncthreads();
            if (next_tile < piece.tiles)
                prefetch(start_of(next_tile));
            scan();
            __syncthreads();
            stage(keys);
            next = next_tile == NO_TILE ? piece.progress().sorting.take() : next_tile;
            load_ahead(next);
            write(piece, tile);
            tile = next;
        }
        for (u32 part = threadIdx.x; part < parts.count; part += THREADS)
            if (totals[part])
                atomicAdd(piece.progress().totals() + part, totals[part]);
        piece.progress().sorting.finish(sorted);
    }
};
