// What some of a segment's rows come to, and how that becomes a result.
#pragma once
#include "../segment/values.cuh"

template <class T> __device__ T multiply(T a, T b) { return a * b; }
__device__ inline int multiply(int a, int b) { return int(u32(a) * u32(b)); }
__device__ inline i64 multiply(i64 a, i64 b) { return i64(u64(a) * u64(b)); }

// A space gives -1 for a min, 1 for a max, and else 0.
__device__ constexpr How how_of(int sign) {
    return sign < 0 ? How::min : sign > 0 ? How::max : How::sum;
}

// For N adjacent columns. A mean is a sum until it is written. With Tracks, a min or max also
// keeps the first position that holds it.
template <class T, int N, How HOW, bool Tracks> struct Partial {
    using Element = T;
    using Total = Widened<T>;
    using Row = Packed<T, N>;
    static constexpr int size = N;
    static constexpr bool tracks = Tracks;

    Total of[N];
    u32 counts[1 + N * Tracks]; // the rows taken, and then each column's position

    static __device__ Partial none() {
        Partial partial;
        partial.counts[0] = 0;
#pragma unroll
        for (int i = 0; i < N; i++) {
            partial.of[i] = Totals<T, 1, HOW>::identity().of[0];
            if constexpr (Tracks)
                partial.counts[1 + i] = ~0u;
        }
        return partial;
    }
    static __device__ bool beats(Total a, Total b) {
        return (HOW == How::min ? a < b : a > b) | ((a != a) & (b == b));
    }
    __device__ void take_value(int i, Total value, u32 position) {
        if constexpr (Tracks) {
            u32 &held = counts[1 + i];
            const bool wins = beats(value, of[i]) | (!beats(of[i], value) & (position < held));
            of[i] = wins ? value : of[i];
            held = wins ? position : held;
        } else {
            of[i] = Totals<T, 1, HOW>::combine(of[i], value);
        }
    }
    __device__ void take(const Row &row, Total weight, u32 position) {
        counts[0]++;
#pragma unroll
        for (int i = 0; i < N; i++)
            take_value(i, multiply(row.get(i), weight), position);
    }
    __device__ void take(const Partial &other) {
        counts[0] += other.counts[0];
#pragma unroll
        for (int i = 0; i < N; i++)
            take_value(i, other.of[i], other.counts[Tracks ? 1 + i : 0]);
    }
    // Takes parts[i * stride] for each i in [from, to).
    __device__ void take_all(const Partial *parts, u64 stride, u32 from, u32 to) {
        constexpr int BATCH = sizeof(Partial) > 24 ? 4 : 8;
#pragma unroll 1
        for (u32 base = from; base < to; base += BATCH) {
            Partial loaded[BATCH];
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                loaded[k] = parts[smaller(base + k, to - 1) * stride];
#pragma unroll
            for (int k = 0; k < BATCH; k++) {
                const Partial part = base + k < to ? loaded[k] : none();
                take(part);
            }
        }
    }
};

template <class T> struct Results {
    T *out;
    i64 *from_rows;
    const i32 *order;
    u32 rows, vectors; // a row of `out` has that many words
    int averages;

    template <class P>
    __device__ void write(u32 segment, u32 vector, P partial, Widened<T> fill) const {
        const u32 count = partial.counts[0];
        if constexpr (is_float<T> && !P::tracks) {
            if (averages) {
                const Divisor<Widened<T>> divisor{Widened<T>(count)};
#pragma unroll
                for (int i = 0; i < P::size; i++)
                    partial.of[i] = divisor.divide(partial.of[i]);
            }
        }
        const u64 at = u64(segment) * vectors + vector;
#pragma unroll
        for (int i = 0; i < P::size; i++) {
            partial.of[i] = count ? partial.of[i] : fill;
            if constexpr (P::tracks) {
                const u32 position = partial.counts[1 + i];
                from_rows[at * P::size + i] = !count ? rows : order ? order[position] : position;
            }
        }
        store_streaming(reinterpret_cast<typename P::Row *>(out) + at, P::Row::of(partial.of));
    }
};
