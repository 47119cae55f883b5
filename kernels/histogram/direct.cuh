// strategy: atomic. Elements go straight to the output, which is quickest while bins seldom repeat.
// Once a warp sees that they do, it uses a cache.
#pragma once

#include "table.cuh"

template <class Cache, class W, class Bin> class Direct : public Cache {
    Total<W> *out;
    Bin bins;
    bool repeats = false;

    __device__ static Total<W> amount_of(W weight) {
        if constexpr (is_same<W, Unweighted>)
            return 1;
        else
            return f64(Widened<W>(weight));
    }

  public:
    __device__ Direct(Total<W> *out, Bin bins, Layout layout)
        : Cache(out, bins, layout), out(out), bins(bins) {}

    template <int N> __device__ void add(Batch<Bin, N> batch, Batch<W, N> weights) {
        if constexpr (N > 1) {
            if (!repeats) // atomics take turns on a line of 16 bins
                repeats =
                    __any_sync(ALL_LANES, __popc(__match_any_sync(ALL_LANES, batch.at[0] / 16)) > 1);
            if (repeats)
                return Cache::add(batch, weights);
        }
        for_each<N>([&](int i) {
            if (batch.at[i] < bins)
                atomicAdd(out + batch.at[i], amount_of(weights.at[i]));
        });
    }
};
