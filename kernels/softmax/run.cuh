// A thread's work on its run of rows in shared memory.
//
// The values stay in registers. What belongs to a whole segment passes from one walk over them to
// the next through a note in shared memory, at the row where the segment starts.
#pragma once
#include "totals.cuh"

template <class T, int Items> struct Run {
    using F = Widened<T>;

    T *x;       // gets the result
    F *notes;   // may be x
    u32 starts; // bit i is for row i
    int stride;
    bool writes;

    // Both return the totals of the segments that enter and leave the run. `join` is join_ends().
    template <class Join> __device__ __forceinline__ Joined<Powers<F>> softmax(Join join) const {
        const F lowest = SumOfPowers<F>::none().max;
        F values[Items], top = lowest;
#pragma unroll
        for (int i = 0; i < Items; i++)
            values[i] = x[i * stride];
#pragma unroll
        for (int i = 0; i < Items; i++) {
            if (starts_at<0>(i))
                notes[i * stride] = top, top = lowest;
            top = fmax(top, values[i]);
        }
        const F last_top = top;
        F sum = 0;
#pragma unroll
        for (int i = Items - 1; i >= 0; i--) {
            sum += values[i] = exponential(values[i] - top);
            if (starts_at<1>(i))
                top = notes[i * stride], notes[i * stride] = sum, sum = 0;
        }
        const auto joined =
            join(Ends<Powers<F>>{{top, sum}, {last_top, starts ? last_note() : sum}});
        // The powers at both ends are relative to this run's own maxima.
        const Powers<F> first = joined.totals.first, last = joined.totals.last;
        if (starts)
            last_note() = last.sum * exponential(last.max - last_top);
        F scale = reciprocal(first.sum * exponential(first.max - top));
        if (writes)
#pragma unroll
            for (int i = 0; i < Items; i++) {
                if (starts_at<2>(i))
                    scale = reciprocal(notes[i * stride]);
                x[i * stride] = T(values[i] * scale);
            }
        return joined;
    }

    template <class Join>
    __device__ __forceinline__ Joined<F> gradient(const T *grad, Join join) const {
        F values[Items], sum = 0;
#pragma unroll
        for (int i = Items - 1; i >= 0; i--) {
            values[i] = x[i * stride];
            sum = fma(values[i], F(grad[i * stride]), sum);
            if (starts_at<1>(i))
                notes[i * stride] = sum, sum = 0;
        }
        const auto joined = join(Ends<F>{sum, starts ? last_note() : sum});
        if (starts)
            last_note() = joined.totals.last;
        sum = joined.totals.first;
        if (writes)
#pragma unroll
            for (int i = 0; i < Items; i++) {
                if (starts_at<2>(i))
                    sum = notes[i * stride];
                x[i * stride] = T(values[i] * (F(grad[i * stride]) - sum));
            }
        return joined;
    }

  private:
    __device__ F &last_note() const { return notes[(31 - __clz(starts)) * stride]; }

    // Each walk tests its own copy of the bits. Otherwise the compiler keeps every answer for the
    // next walk, which costs more than asking again.
    template <int Walk> __device__ bool starts_at(int i) const {
        return copy_for<Walk>(starts) & 1u << (i + Walk) % 32;
    }
    template <int Walk> static __device__ u32 copy_for(u32 bits) {
        return __funnelshift_l(bits, bits, Walk);
    }
};
