// From a value to its bin. A value that has none gets a number of at least `bins`.
// Bin is u32 for fewer than 2^31 bins, else u64.
#pragma once

#include "input.cuh"

// The type in which histc's bounds travel.
template <class T> using Bound = Select<is_float<T>, f64, i64>;

template <class B> struct Range { B lo, hi; };

template <class Bin> constexpr Bin NO_BIN = ~Bin(0);

// bincount: the value is the bin.
template <class T, class Bin> struct OwnBin {
    __device__ Bin operator()(T x) const {
        if constexpr (sizeof(T) > sizeof(Bin))
            return u64(x) >> 32 ? NO_BIN<Bin> : Bin(x);
        else
            return Bin(x);
    }
};

// histc of floats: min(bins - 1, trunc((x - lo) * bins / (hi - lo))), rounded step by step in F.
template <class F, class Bin> struct FloatBins {
    F lo, hi;
    F scale, offset; // x - lo is x * scale + offset
    F count, width;  // bins and hi - lo, both times one power of two
    F inverse;       // of the width
    Bin last;

    FloatBins() = default;
    __device__ FloatBins(Range<f64> range, Bin bins)
        : lo(F(range.lo)), hi(F(range.hi)), count(F(bins)), last(bins - 1) {
        F from = lo == hi ? lo - 1 : lo, to = lo == hi ? hi + 1 : hi;
        scale = isinf((to - from) * count) ? F(0x1p-66) : F(1);
        offset = -from * scale;
        width = to * scale + offset;
        if (lo == hi && (from == lo || to == hi))
            send_all_to(bins / 2);

        // Keeps the reciprocal and the remainder below from leaving the normal numbers.
        constexpr F LARGE = F(sizeof(F) == 4 ? 0x1p64 : 0x1p256);
        F balance = width > LARGE ? 1 / LARGE : width < 1 / LARGE ? LARGE : F(1);
        count *= balance;
        width *= balance;
        inverse = 1 / width;
    }

    __device__ void send_all_to(Bin bin) {
        scale = 0;
        offset = width = 1;
        last = bin;
    }

    // With a correctly rounded reciprocal, one correction by the remainder gives the correctly
    // rounded quotient, just as a division would.
    __device__ Bin operator()(F x) const {
        F product = fma(x, scale, offset) * count;
        F guess = product * inverse;
        F quotient = fma(fma(-guess, width, product), inverse, guess);
        return x >= lo && x <= hi ? min(Bin(quotient), last) : NO_BIN<Bin>;
    }
};

// floor(distance * count / width), given an estimate that is within an eighth. Only near a whole
// number is there doubt, and there the remainder is so small that its low 64 bits give its sign.
__device__ __noinline__ inline u64 exact_quotient(u64 distance, u64 count, u64 width,
                                                  f64 estimate) {
    u64 quarters = u64(fma(estimate, 4.0, 0.5)), whole = quarters / 4;
    return whole - (quarters % 4 == 0 && i64(distance * count - whole * width) < 0);
}

// histc of integers: the same formula, exactly, though the product may need 104 bits.
template <class Bin> struct IntegerBins {
    u64 lo, width;
    Bin count;
    f64 ratio, nudge;
    bool is_vast; // so that the estimate may be in the wrong bin

    IntegerBins() = default;
    __device__ IntegerBins(Range<i64> range, Bin bins) : count(bins) {
        bool single = range.lo == range.hi;
        lo = u64(range.lo) - single;
        width = single ? 2 : u64(range.hi) - lo;
        ratio = f64(count) / f64(width);
        // Quotients are multiples of 1 / width. The nudge is more than their rounding error and
        // less than that step.
        is_vast = f64(count) * f64(width) > 0x1p48;
        nudge = f64(count) * 0x1p-50;
    }

    __device__ Bin bin_of(i64 x, bool check) const {
        u64 distance = u64(x) - lo;
        f64 estimate = fma(f64(distance), ratio, nudge);
        Bin bin = check ? Bin(exact_quotient(distance, count, width, estimate)) : Bin(estimate);
        return distance <= width ? min(bin, count - 1) : NO_BIN<Bin>;
    }

    __device__ Bin operator()(i64 x) const { return bin_of(x, is_vast); }
};

template <class Bin, class Binning, class T, int N>
__device__ Batch<Bin, N> bins_of(const Binning &bin_of, Batch<T, N> values) {
    Batch<Bin, N> bins;
    for_each<N>([&](int i) { bins.at[i] = bin_of(values.at[i]); });
    return bins;
}

// Branches once for the batch.
template <class Bin, class T, int N>
__device__ Batch<Bin, N> bins_of(const IntegerBins<Bin> &binning, Batch<T, N> values) {
    return binning.is_vast ? bins_of<Bin>([&](T x) { return binning.bin_of(x, true); }, values)
                           : bins_of<Bin>([&](T x) { return binning.bin_of(x, false); }, values);
}

template <class T, class Bin>
using EqualBins = Select<is_float<T>, FloatBins<Widened<T>, Bin>, IntegerBins<Bin>>;
