// Top-k accuracy from scores [rows, classes]: counts the rows in which fewer than k classes are
// ahead of the label. See docs/accuracy.md.
//
// Knobs:
//   N       scores in a word, which is what one load brings
//   Unroll  words that a thread has in flight
//   Lanes   threads that share a row: a power of two, up to 32
//   parts   groups of lanes that share a row, where there are too few rows to fill the GPU
#include "common.cuh"

// A tally has the number of those who have added to it above this bit, and their sum below.
constexpr int TALLY_BITS = 40;
constexpr u64 ONE_MORE = 1ull << TALLY_BITS;

// Adds to a tally, and says whether all the others have. If so, `sum` becomes everyone's.
__device__ inline bool is_last_to_add(u64 *tally, u32 adders, u64 &sum) {
    const u64 now = atomicAdd(tally, ONE_MORE + sum) + ONE_MORE + sum;
    sum = now % ONE_MORE;
    return now / ONE_MORE == adders;
}

template <int Lanes> __device__ u32 sum_of_lanes(u32 value) {
#if __CUDA_ARCH__ >= 800
    if (Lanes == WARP)
        return __reduce_add_sync(ALL_LANES, value);
#endif
#pragma unroll
    for (int distance = 1; distance < Lanes; distance *= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// A score is ahead of the label's unless it is at most a bar. That takes one comparison, which
// a NaN fails. Lower classes win ties, so their bar is the next number down.
template <class F> struct Bars {
    F lower, higher;

    __device__ explicit Bars(F own) : higher(own) {
        using Bits = Select<sizeof(F) == 8, i64, i32>;
        // Adding 0 makes -0 positive. The step down from -inf gives a NaN, which all scores beat.
        const Bits bits = bit_cast<Bits>(own + F(0));
        lower = own != own  ? F(bit_cast<f32>(0x7f800000))
                : bits == 0 ? -bit_cast<F>(Bits(1))
                            : bit_cast<F>(bits > 0 ? bits - 1 : bits + 1);
    }
    // Counting in floats takes fewer instructions. No higher class is ahead of a NaN.
    template <class T, int N> __device__ f32 count_ahead(Vector<T, N> word, bool is_lower) const {
        const F bar = is_lower ? lower : higher;
        f32 count = F(word.at[0]) <= bar ? 0.f : 1.f;
#pragma unroll
        for (int i = 1; i < N; i++)
            count += F(word.at[i]) <= bar ? 0.f : 1.f;
        return is_lower || higher == higher ? count : 0.f;
    }
};

// The scores in `count` words that are ahead of `own`, or at least `enough` of them. The word
// `skipped` is left out, and those before it have lower classes. Called by a whole warp.
template <int Lanes, int Unroll, class T, int N>
__device__ u32 count_in_words(const Vector<T, N> *words, int count, int skipped, T own,
                              u32 enough) {
    const int lane = threadIdx.x % Lanes;
    words += lane, count -= lane, skipped -= lane;
    using Bytes = Word<sizeof(T) * N>;
    Bytes loaded[Unroll] = {};
    const auto load = [&] {
#pragma unroll
        for (int u = 0; u < Unroll; u++)
            if (u * Lanes < count)
                loaded[u] = load_readonly(reinterpret_cast<const Bytes *>(words) + u * Lanes);
    };
    // Loading at the loop's end keeps the compiler from putting off each load until its use.
    load();
    const Bars<Widened<T>> bars(own);
    u32 ahead = 0;
#pragma unroll 1
    for (;;) {
        f32 found = 0;
#pragma unroll
        for (int u = 0; u < Unroll; u++) {
            const f32 in_word =
                bars.count_ahead(bit_cast<Vector<T, N>>(loaded[u]), u * Lanes < skipped);
            found += u * Lanes < count && u * Lanes != skipped ? in_word : 0.f;
        }
        ahead += sum_of_lanes<Lanes>(u32(found));
        count = ahead < enough ? count - Lanes * Unroll : 0;
        if (!__any_sync(ALL_LANES, count > 0))
            return ahead;
        words += Lanes * Unroll, skipped -= Lanes * Unroll;
        load();
    }
}

// The classes in one part of a row that are ahead of its label, or at least `enough` of them.
// Called by a whole warp. Lanes that have no row pass an `enough` of 0, and read nothing.
//
// The row is read as aligned words. Part 0 also takes the loose scores one by one: those at both
// ends, and those in the label's word.
template <int N, int Lanes, int Unroll, class T, class Class>
__device__ u32 count_ahead(const T *row, Class classes, Class label, u32 part, int part_words,
                           u32 enough) {
    constexpr int SHIFT = N == 8 ? 3 : N / 2; // divides by N, rounding down
    const int head = min(Class(-(u64(row) / sizeof(T)) % N), classes);
    const Class words = (classes - head) >> SHIFT, label_word = (label - head) >> SHIFT;
    const Class first = Class(part) * part_words;
    const int count = enough ? max(min(words - first, Class(part_words)), Class(0)) : 0;
    const int skipped = max(min(label_word - first, Class(part_words)), Class(-1));
    const T own = enough ? load_readonly(row + label) : T();
    const u32 ahead = count_in_words<Lanes, Unroll>(
        reinterpret_cast<const Vector<T, N> *>(row + head) + first, count, skipped, own, enough);
    if (N == 1)
        return ahead;

    const int ends = classes - words * N, in_word = 0 <= label_word && label_word < words ? N : 0;
    const int loose = part == 0 && ahead < enough ? ends + in_word : 0;
    const Bars<Widened<T>> bars(own);
    f32 found = 0;
#pragma unroll 1
    for (int i = threadIdx.x % Lanes; i < loose; i += Lanes) {
        const Class c = i + (i < head ? 0 : i < ends ? words * N : head + label_word * N - ends);
        found += bars.count_ahead(Vector<T, 1>{load_readonly(row + c)}, c < label);
    }
    return ahead + sum_of_lanes<Lanes>(u32(found));
}

// While the blocks work, counts[0] is a tally of the correct rows and counts[1] sums the ignored.
extern "C" __global__ void clear_tallies(u64 *counts, u64 *row_tallies, i64 rows) {
    allow_next_kernel();
    const i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < 2)
        counts[i] = 0;
    if (i < rows)
        row_tallies[i] = 0;
}

// Called by a whole block. The last block to get here writes the outputs.
__device__ inline void report(u32 own_correct, u32 own_ignored, i64 rows, u64 *counts, f32 *ratio) {
    __shared__ u32 sums[2];
    if (threadIdx.x < 2)
        sums[threadIdx.x] = 0;
    __syncthreads();
    if (own_correct)
        atomicAdd(&sums[0], own_correct);
    if (own_ignored)
        atomicAdd(&sums[1], own_ignored);
    __syncthreads();
    if (threadIdx.x != 0)
        return;
    u64 correct = sums[0], ignored = sums[1];
    if (gridDim.x > 1) {
        wait_for_previous_kernel();
        if (ignored) {
            atomicAdd(&counts[1], ignored);
            __threadfence();
        }
        if (!is_last_to_add(&counts[0], gridDim.x, correct))
            return;
        __threadfence();
        ignored = *static_cast<volatile u64 *>(&counts[1]);
    }
    const u64 total = rows - ignored;
    counts[0] = correct;
    counts[1] = total;
    *ratio = total ? f32(f64(correct) / f64(total)) : 0;
}

// `row_tallies` is only for rows that are Split into parts, whose classes may also need 64 bits.
template <class T, class Label, int N, int Lanes, int Unroll, bool Split>
__global__ void __launch_bounds__(1024)
    rank_labels(const T *scores, const Label *labels, i64 rows, i64 classes, i64 k, i32 ignores,
                i64 ignore_index, u32 parts, int part_words, u64 *row_tallies, u64 *counts,
                f32 *ratio, int *status) {
    using Class = Select<Split, i64, int>;
    parts = Split ? parts : 1;
    const u32 group = (blockIdx.x * blockDim.x + threadIdx.x) / Lanes, part = group % parts;
    const u32 step = gridDim.x * blockDim.x / Lanes / parts;
    const u32 enough = max(min(k, i64(1) << 31), i64(0));
    const auto label_of = [&](i64 row) { return row < rows ? load_readonly(labels + row) : 0; };
    u32 correct = 0, ignored = 0;
    int flags = 0;
    i64 row = group / parts < step ? group / parts : rows;
    Label label = label_of(row);
#pragma unroll 1
    while (__any_sync(ALL_LANES, row < rows)) {
        const Label next_label = label_of(row + step);
        const bool is_ignored = row < rows && ignores && label == ignore_index;
        const bool counts_in = row < rows && !is_ignored, is_class = 0 <= label && label < classes;
        u64 ahead = count_ahead<N, Lanes, Unroll>(scores + row * classes, Class(classes),
                                                  Class(is_class ? label : 0), part, part_words,
                                                  counts_in && is_class ? enough : 0);
        flags |= counts_in && !is_class ? FLAG_OUT_OF_RANGE : 0;
        if (threadIdx.x % Lanes == 0) {
            bool decides = counts_in && is_class;
            if (Split && decides) {
                wait_for_previous_kernel();
                decides = is_last_to_add(row_tallies + row, parts, ahead);
            }
            correct += decides && i64(ahead) < k;
            ignored += is_ignored && part == 0;
        }
        row += step;
        label = next_label;
    }
    raise_flags(status, flags);
    report(correct, ignored, rows, counts, ratio);
}
