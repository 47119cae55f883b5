// Streams the input, and its weights if any, through a block. A warp reads a chunk of aligned
// vectors at a time, and the chunks of a block's warps make a tile.
#pragma once

#include "../common.cuh"

// Stands for the weight where there is none.
struct Unweighted {};

// A few elements of one thread. Working on them together hides the latency of shared memory.
template <class T, int N> struct Batch {
    static constexpr int size = N;
    T at[N];
};

// This block takes every `blocks`-th tile, starting at its `index`.
struct Share {
    u32 index, blocks;
};

// How a thread reads.
template <int LOADS_, bool PREFETCH_, bool STREAMING_, bool BACKWARD_ = false> struct Reading {
    static constexpr int LOADS = LOADS_;          // its vectors in a chunk
    static constexpr bool PREFETCH = PREFETCH_;   // loads the next chunk before it visits this one
    static constexpr bool STREAMING = STREAMING_; // lets the input leave the caches first
    static constexpr bool BACKWARD = BACKWARD_;
};

template <class T, class W, class How> class Input {
    static constexpr bool WEIGHTED = !is_same<W, Unweighted>;
    static constexpr int WIDTH = 16 / (sizeof(T) > sizeof(W) ? sizeof(T) : sizeof(W));
    static constexpr int LOADS = How::LOADS, CHUNK = WARP * LOADS * WIDTH;
    static constexpr int MOST_IN_BATCH = WEIGHTED ? 4 : 8;
    static constexpr int BATCH = LOADS * WIDTH < MOST_IN_BATCH ? LOADS * WIDTH : MOST_IN_BATCH;
    template <class E> using Packed = Word<sizeof(E) * WIDTH>;

    // A thread's part of a chunk. Its vectors lie a warp apart, so that every load is coalesced.
    // They stay packed until they are visited, or narrow elements would take a register each.
    struct Loaded {
        Packed<T> values[LOADS];
        Packed<W> weights[LOADS];
    };

    const T *x;
    const W *w;
    i64 chunks;
    int head, strays; // the elements before the chunks, and all those outside them

    template <class E> __device__ static void load_vectors(Packed<E> (&to)[LOADS], const E *from) {
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            auto vector = reinterpret_cast<const Packed<E> *>(from) + i * WARP;
            to[i] = How::STREAMING ? load_streaming(vector) : load_readonly(vector);
        }
    }

    // For weights that are not aligned where the values are.
    __device__ static void gather_vectors(Packed<W> (&to)[LOADS], const W *from) {
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            Vector<W, WIDTH> vector;
#pragma unroll
            for (int j = 0; j < WIDTH; j++)
                vector.at[j] = load_readonly(from + i * WARP * WIDTH + j);
            to[i] = bit_cast<Packed<W>>(vector);
        }
    }

    __device__ void load_chunk(Loaded &loaded, i64 chunk) const {
        if (chunk >= chunks)
            return;
        i64 first = (How::BACKWARD ? chunks - 1 - chunk : chunk) * CHUNK;
        first += head + int(threadIdx.x % WARP) * WIDTH;
        load_vectors(loaded.values, x + first);
        if constexpr (WEIGHTED) {
            if (u64(w + head) % sizeof(Packed<W>) == 0)
                load_vectors(loaded.weights, w + first);
            else
                gather_vectors(loaded.weights, w + first);
        }
    }

    __device__ void load_stray(Batch<T, 1> &value, Batch<W, 1> &weight, i64 stray) const {
        if (stray >= strays)
            return;
        i64 at = stray < head ? stray : stray + chunks * CHUNK;
        value.at[0] = load_readonly(x + at);
        if constexpr (WEIGHTED)
            weight.at[0] = load_readonly(w + at);
    }

    template <class E>
    __device__ static Batch<E, BATCH> unpack(const Packed<E> (&vectors)[LOADS], int first) {
        Batch<E, BATCH> batch{};
        if constexpr (!is_same<E, Unweighted>) {
#pragma unroll
            for (int i = first; i < first + BATCH; i++)
                batch.at[i - first] = bit_cast<Vector<E, WIDTH>>(vectors[i / WIDTH]).at[i % WIDTH];
        }
        return batch;
    }

    template <class Visit> __device__ static void visit_chunk(const Loaded &loaded, Visit visit) {
#pragma unroll
        for (int first = 0; first < LOADS * WIDTH; first += BATCH)
            visit(unpack<T>(loaded.values, first), unpack<W>(loaded.weights, first));
    }

  public:
    __device__ Input(const T *x, const W *w, i64 n) : x(x), w(w) {
        head = int(min(n, i64(-u64(x) % sizeof(Packed<T>) / sizeof(T))));
        chunks = u64(n - head) / CHUNK;
        strays = int(n - chunks * CHUNK);
    }

    // The whole block calls prepare() while the first loads are in flight, and end_tile() after
    // each tile. Between those, visit(values, weights) gets the block's share in batches.
    template <class Prepare, class Visit, class EndTile>
    __device__ void walk(Share share, Prepare prepare, Visit visit, EndTile end_tile) const {
        const u32 warps = blockDim.x / WARP, warp = threadIdx.x / WARP;
        i64 tile = i64(share.index) * warps;
        Loaded loaded{};
        load_chunk(loaded, tile + warp);

        // The last blocks have the least else to do.
        i64 stray = i64(share.blocks - 1 - share.index) * blockDim.x + threadIdx.x;
        Batch<T, 1> value{};
        Batch<W, 1> weight{};
        load_stray(value, weight, stray);

        prepare();
#pragma unroll 1
        while (stray < strays) {
            visit(value, weight);
            load_stray(value, weight, stray += i64(share.blocks) * blockDim.x);
        }
        while (tile < chunks) {
            bool has_chunk = tile + warp < chunks;
            Loaded current = loaded;
            tile += i64(share.blocks) * warps;
            if (How::PREFETCH)
                load_chunk(loaded, tile + warp);
            if (has_chunk)
                visit_chunk(current, visit);
            if (!How::PREFETCH)
                load_chunk(loaded, tile + warp);
            end_tile();
        }
    }
};

// Calls step(i) for each position in a batch.
template <int N, class Step> __device__ __forceinline__ void for_each(Step step) {
#pragma unroll
    for (int i = 0; i < N; i++)
        step(i);
}

// Lanes that took a long detour may otherwise run apart from their warp until the next barrier.
// Only strays come in batches of one, and only they leave lanes out.
template <int N> __device__ __forceinline__ void rejoin_warp() {
    if constexpr (N > 1)
        __syncwarp();
}
