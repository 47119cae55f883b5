// Streams the input, and its weights if any, through a block in tiles of aligned vectors.
#pragma once

#include "../common.cuh"

// Stands for the weight where there is none.
struct Unweighted {};

// This block takes every `blocks`-th tile, starting at its `index`.
struct Share {
    u32 index, blocks;
};

// How a thread reads.
template <int LOADS_, bool PREFETCH_, bool STREAMING_, bool BACKWARD_ = false> struct Reading {
    static constexpr int LOADS = LOADS_;          // vectors in a tile
    static constexpr bool PREFETCH = PREFETCH_;   // loads the next tile before it visits this one
    static constexpr bool STREAMING = STREAMING_; // lets the input leave the caches first
    static constexpr bool BACKWARD = BACKWARD_;
};

template <class T, class W, class How> class Input {
    static constexpr bool WEIGHTED = !is_same<W, Unweighted>;
    static constexpr int WIDTH = 16 / (sizeof(T) > sizeof(W) ? sizeof(T) : sizeof(W));
    static constexpr int LOADS = How::LOADS;
    using Values = Vector<T, WIDTH>;
    using Weights = Vector<W, WIDTH>;

    // A thread's vectors lie a warp apart, so that every load is coalesced. They stay packed until
    // they are visited, or narrow elements would take a register each.
    struct Tile {
        Word<sizeof(Values)> values[LOADS];
        Word<sizeof(Weights)> weights[LOADS];
        int reach; // the vectors from this thread's first to the end of the input, capped
    };

    const T *x;
    const W *w;
    i64 n, vectors;
    int head; // the elements before the first aligned vector

    // Fills `to` with this thread's vectors of `array`, from `first` on.
    template <class Packed>
    __device__ void load_vectors(Packed (&to)[LOADS], const void *array, i64 first,
                                 int reach) const {
        auto from =
            static_cast<const Packed *>(array) + (How::BACKWARD ? vectors - 1 - first : first);
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            const Packed *at = from + (How::BACKWARD ? -i : i) * WARP;
            if (i * WARP < reach)
                to[i] = How::STREAMING ? load_streaming(at) : load_readonly(at);
        }
    }

    // For weights that are not aligned where the values are.
    __device__ void gather_weights(Tile &tile, i64 first) const {
        static_assert(!How::BACKWARD, "weights are only read forward");
        const W *from = w + head + first * WIDTH;
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            Weights weights;
#pragma unroll
            for (int j = 0; j < WIDTH; j++)
                weights.at[j] =
                    i * WARP < tile.reach ? load_readonly(from + i * WARP * WIDTH + j) : W();
            tile.weights[i] = bit_cast<Word<sizeof(Weights)>>(weights);
        }
    }

    // The tile that starts `start` vectors into the walk; empty past the end.
    __device__ void load(Tile &tile, i64 start) const {
        i64 first = start + (threadIdx.x / WARP * (WARP * LOADS) + threadIdx.x % WARP);
        tile.reach = int(max(0ll, min(vectors - first, i64(WARP * LOADS))));
        load_vectors(tile.values, x + head, first, tile.reach);
        if constexpr (WEIGHTED) {
            if (u64(w + head) % sizeof(Weights) == 0)
                load_vectors(tile.weights, w + head, first, tile.reach);
            else
                gather_weights(tile, first);
        }
    }

    template <class Visit> __device__ static void visit_all(const Tile &tile, Visit visit) {
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            if (i * WARP >= tile.reach)
                break;
            Values values = bit_cast<Values>(tile.values[i]);
            Weights weights = WEIGHTED ? bit_cast<Weights>(tile.weights[i]) : Weights();
#pragma unroll
            for (int j = 0; j < WIDTH; j++)
                visit(values.at[j], weights.at[j]);
        }
    }

  public:
    __device__ Input(const T *x, const W *w, i64 n) : x(x), w(w), n(n) {
        head = int(min(n, i64(-u64(x) % sizeof(Values) / sizeof(T))));
        vectors = u64(n - head) / WIDTH;
    }

    // The whole block calls prepare() while the first loads are in flight, then visit(value,
    // weight) for the elements of its share, and end_tile() after each tile.
    template <class Prepare, class Visit, class EndTile>
    __device__ void walk(Share share, Prepare prepare, Visit visit, EndTile end_tile) const {
        const u32 tile_vectors = blockDim.x * LOADS;
        i64 start = i64(share.index) * tile_vectors;
        Tile tile;
        load(tile, start);

        // Fewer than a warp of elements lie outside the vectors.
        i64 stray = int(threadIdx.x) < head ? threadIdx.x : threadIdx.x + vectors * WIDTH;
        bool has_stray = share.index == share.blocks - 1 && stray < n;
        T stray_value = has_stray ? load_readonly(x + stray) : T();
        W stray_weight = W();
        if constexpr (WEIGHTED)
            stray_weight = has_stray ? load_readonly(w + stray) : W();

        prepare();
        if (has_stray)
            visit(stray_value, stray_weight);
        while (start < vectors) {
            start += i64(share.blocks) * tile_vectors;
            if constexpr (How::PREFETCH) {
                Tile current = tile;
                load(tile, start);
                visit_all(current, visit);
            } else {
                visit_all(tile, visit);
                load(tile, start);
            }
            end_tile();
        }
    }
};
