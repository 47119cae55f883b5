// Element arithmetic: what accumulates each type, and how values combine and become a result.
#pragma once
#include "machine.cuh"

enum class How { sum, mean, min, max };

template <class T> __device__ T highest() {
    if constexpr (is_float<T>)
        return T(bit_cast<f32>(0x7f800000));
    else
        return T(~0ull >> (65 - 8 * sizeof(T)));
}
template <class T> __device__ T lowest() { return -highest<T>() - !is_float<T>; }

template <class T> __device__ T add(T a, T b) { return a + b; }
__device__ inline int add(int a, int b) { return int(u32(a) + u32(b)); }
__device__ inline i64 add(i64 a, i64 b) { return i64(u64(a) + u64(b)); }

// N adjacent elements, moved as one word and unpacked only when used.
template <class T, int N> struct Packed {
    Word<N * sizeof(T)> word;

    __device__ Widened<T> get(int i) const {
        const auto whole = word; // a cast straight from memory would read it byte by byte
        return bit_cast<Vector<T, N>>(whole).at[i];
    }
    static __device__ Packed of(const Widened<T> *values) {
        Vector<T, N> elements;
#pragma unroll
        for (int i = 0; i < N; i++)
            elements.at[i] = T(values[i]);
        return bit_cast<Packed>(elements);
    }
};

// Divides many values by one count. One correction of the product with the reciprocal gives the
// rounded quotient, at a third of a division's cost.
template <class Total> struct Divisor {
    Total count, reciprocal;

    __device__ explicit Divisor(Total n) : count(n) {
        reciprocal = sizeof(Total) == 4 ? Total(__fdividef(1.0f, float(n))) : Total(1) / n;
    }
    __device__ Divisor or_else(bool keep, Divisor other) const {
        other.count = keep ? count : other.count;
        other.reciprocal = keep ? reciprocal : other.reciprocal;
        return other;
    }
    __device__ Total divide(Total value) const {
        const Total rough = value * reciprocal;
        const Total exact = fma(fma(-rough, count, value), reciprocal, rough);
        return exact == exact ? exact : rough; // the correction turns an infinity into NaN
    }
    template <class T, int N> __device__ Packed<T, N> divide(const Packed<T, N> &values) const {
        Total quotients[N];
#pragma unroll
        for (int i = 0; i < N; i++)
            quotients[i] = divide(values.get(i));
        return Packed<T, N>::of(quotients);
    }
};

// The running results of N adjacent columns.
template <class T, int N, How HOW> struct alignas(Packed<T, N>) alignas(Widened<T>) Totals {
    using Total = Widened<T>;
    Total of[N];

    static __device__ Totals all(Total value) {
        Totals totals;
#pragma unroll
        for (int i = 0; i < N; i++)
            totals.of[i] = value;
        return totals;
    }
    static __device__ Totals identity() {
        return all(HOW == How::min ? highest<Total>() : HOW == How::max ? lowest<Total>() : 0);
    }
    static __device__ Total combine(Total a, Total b) {
        if (HOW == How::min)
            return min_or_nan(a, b);
        if (HOW == How::max)
            return max_or_nan(a, b);
        return add(a, b);
    }
    __device__ void take(const Packed<T, N> &row) {
#pragma unroll
        for (int i = 0; i < N; i++)
            of[i] = combine(of[i], row.get(i));
    }
    __device__ void take(const Totals &other) {
#pragma unroll
        for (int i = 0; i < N; i++)
            of[i] = combine(of[i], other.of[i]);
    }
    // Without a branch, behind which the compiler would delay loading `other`.
    __device__ void take_if(bool wanted, const Totals &other) {
#pragma unroll
        for (int i = 0; i < N; i++) {
            const Total both = combine(of[i], other.of[i]);
            of[i] = wanted ? both : of[i];
        }
    }
    // The result of a segment with these totals.
    template <class Count> __device__ Totals finished(Count rows, Total fill) const {
        Totals done = *this;
        if constexpr (HOW == How::mean) {
            const Divisor<Total> divisor{Total(rows)};
#pragma unroll
            for (int i = 0; i < N; i++)
                done.of[i] = divisor.divide(of[i]);
        }
        return rows ? done : all(fill);
    }
    __device__ Packed<T, N> packed() const { return Packed<T, N>::of(of); }
    __device__ Totals from_lane(int lane) const {
        Totals totals;
#pragma unroll
        for (int i = 0; i < N; i++)
            totals.of[i] = __shfl_sync(ALL_LANES, of[i], lane);
        return totals;
    }
};
