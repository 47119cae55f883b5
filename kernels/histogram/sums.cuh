// strategies: smem and cached, for weights.
//
// Shared memory has no atomic add for floats, and a loop of compare-and-swap collapses on a hot
// bin. So weights are added as integers, exactly. Their exponents fall into bands of 16, and each
// band of a bin is a key of its own, whose slot is a fixed-point number of two or three words.
// That leaves 23 bits spare; the space gives no block 2^23 elements.
#pragma once

#include "binning.cuh"
#include "cache.cuh"

// An F as a whole number of its band's units.
template <class F> struct FixedPoint {
    static constexpr bool IS_F32 = sizeof(F) == 4;
    static constexpr int WORDS = IS_F32 ? 2 : 3;
    static constexpr int BIAS = IS_F32 ? 127 : 1023, MANTISSA = IS_F32 ? 23 : 52;
    // Bands are the exponent's upper bits, left in place in the number's top word.
    static constexpr int EXPONENT_AT = MANTISSA % 32;
    static constexpr u32 TOP_BAND = (2 * BIAS + 1 - 15) << EXPONENT_AT; // with infinity and NaN
    // Makes [2^-11, 2^5) one band, as most weights lie there.
    static constexpr int SHIFT = 12;

    __device__ static u32 band_of(F x) {
        return u32(bit_cast<Select<IS_F32, u32, u64>>(x * (1 << SHIFT)) >> (IS_F32 ? 0 : 32)) &
               TOP_BAND;
    }

    // The words of a sum lie `stride` apart. Whoever makes one wrap carries into the next.
    template <int N> __device__ static void add(Batch<u32 *, N> sums, u32 stride, Batch<F, N> xs) {
        Select<IS_F32, u32, i64> upper[N];
        for_each<N>([&](int i) {
            u32 inverse_band = (2 * BIAS << EXPONENT_AT) - band_of(xs.at[i]);
            F shifted = xs.at[i] * (1 << SHIFT);
            if constexpr (IS_F32) {
                i64 units = i64(shifted * bit_cast<f32>(inverse_band) * 0x1p23f);
                upper[i] = u32(units >> 32) + add_word(sums.at[i], u32(units));
            } else {
                f64 scaled = shifted * bit_cast<f64>(u64(inverse_band) << 32) * 0x1p20;
                f64 whole = floor(scaled);
                upper[i] = i64(whole) + add_word(sums.at[i], u32((scaled - whole) * 0x1p32));
            }
        });
        if constexpr (!IS_F32)
            for_each<N>([&](int i) {
                upper[i] = (upper[i] >> 32) + add_word(sums.at[i] + stride, u32(upper[i]));
            });
        for_each<N>([&](int i) { atomicAdd(sums.at[i] + (WORDS - 1) * stride, u32(upper[i])); });
    }

    // Returns the carry.
    __device__ static u32 add_word(u32 *word, u32 value) { return atomicAdd(word, value) > ~value; }

    // Reads and clears a sum, in units.
    __device__ static f64 take(u32 *sum, u32 stride) {
        u32 *top = sum + (WORDS - 2) * stride;
        f64 units = f64(i64(u64(top[stride]) << 32 | top[0]));
        if constexpr (WORDS == 3)
            units = units * 0x1p32 + sum[0];
        sum[0] = top[0] = top[stride] = 0;
        return units;
    }

    __device__ static f64 value_of(f64 units, u32 band) {
        return ldexp(units, int(band >> EXPONENT_AT) - BIAS - MANTISSA - SHIFT);
    }
};

// Bin is u32 for up to 2^24 bins: the bits above hold the band.
template <class W, class Bin> class CachedSums {
    using F = Select<is_same<W, f32>, f32, f64>;
    using Fixed = FixedPoint<F>;
    static constexpr int BAND_AT = 8 * sizeof(Bin) - 32;

    f64 *out;
    Bin bins;
    Directory<Bin> directory;
    u32 copies, stride;
    u32 *own_sums = pinned(directory.end() + own_copy(copies));
    u32 *spare = pinned(directory.end() + directory.slots * copies + threadIdx.x % WARP);
    int missed = 0;

    __device__ static Bin key_of(Bin bin, F x) { return bin | Bin(Fixed::band_of(x)) << BAND_AT; }
    __device__ static u32 band_of(Bin key) { return u32(key >> BAND_AT) & Fixed::TOP_BAND; }
    __device__ static Bin bin_of(Bin key) { return key & ~(Bin(Fixed::TOP_BAND) << BAND_AT); }

    // For a key that is not at home. Returns false if it got no slot, and went to the output.
    __device__ __noinline__ static bool add_elsewhere(Layout layout, f64 *out, Bin bin, F x) {
        Directory<Bin> directory(shared_words(), layout.slots);
        u32 copies = layout.copies;
        u32 slot = Fixed::band_of(x) == Fixed::TOP_BAND ? NO_SLOT : directory.find(key_of(bin, x));
        if (slot == NO_SLOT)
            atomicAdd(out + bin, f64(x));
        else
            Fixed::template add<1>({directory.end() + slot * copies + own_copy(copies)},
                                   stride_of(directory.slots, copies), {x});
        return slot != NO_SLOT;
    }

    // Each row of words ends with a spare one for each lane, for what is not at home.
    __device__ static u32 stride_of(u32 slots, u32 copies) { return slots * copies + WARP; }

    // Lanes that add to one word take turns, so each run of equal bins is summed into its last.
    // Zeros are left out.
    template <int N>
    __device__ Batch<F, N> sum_runs(Batch<Bin, N> &batch, Batch<W, N> weights) const {
        Batch<F, N> xs;
        for_each<N>([&](int i) {
            xs.at[i] = F(Widened<W>(weights.at[i]));
            if (i > 0 && batch.at[i - 1] == batch.at[i]) {
                xs.at[i] += xs.at[i - 1];
                batch.at[i - 1] = NO_BIN<Bin>;
            }
        });
        for_each<N>([&](int i) { batch.at[i] = xs.at[i] == 0 ? NO_BIN<Bin> : batch.at[i]; });
        return xs;
    }

    __device__ auto evictor() const {
        return [this](u32 slot, Bin key) {
            u32 *sums = directory.end() + slot * copies;
            f64 units = 0;
#pragma unroll 1
            for (u32 i = 0; i < copies; i++)
                units += Fixed::take(sums + ((slot + i) & (copies - 1)), stride);
            atomicAdd(out + bin_of(key), Fixed::value_of(units, band_of(key)));
        };
    }

  public:
    __device__ CachedSums(f64 *out, Bin bins, Layout layout)
        : out(out), bins(bins), directory(shared_words(), layout.slots), copies(layout.copies),
          stride(stride_of(layout.slots, copies)) {}

    __device__ void clear() {
        directory.clear();
        fill_words(directory.end(), Fixed::WORDS * stride, 0);
    }

    template <int N> __device__ void add(Batch<Bin, N> batch, Batch<W, N> weights) {
        Batch<F, N> xs = sum_runs(batch, weights);
        Batch<u32 *, N> sums;
        Bin least = NO_BIN<Bin>;
        for_each<N>([&](int i) {
            Bin key = key_of(batch.at[i], xs.at[i]);
            u32 slot = directory.home(key);
            bool hit = (directory.held_by(slot) == key) & (batch.at[i] < bins);
            sums.at[i] = hit ? word_at(own_sums, slot, copies) : spare;
            batch.at[i] = hit ? NO_BIN<Bin> : batch.at[i];
            least = min(least, batch.at[i]);
        });
        Fixed::add(sums, stride, xs);
        if (least < bins)
            for_each<N>([&](int i) {
                if (batch.at[i] < bins)
                    missed |= !add_elsewhere({copies, directory.slots}, out, batch.at[i], xs.at[i]);
            });
        rejoin_warp<N>();
    }

    __device__ void end_tile() {
        directory.renew(missed, evictor());
        missed = 0;
    }

    __device__ void flush() {
        __syncthreads();
        directory.empty(evictor());
    }
};
