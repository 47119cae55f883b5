// strategies: smem and cached, for weights.
//
// Shared memory has no atomic add for floats, and a loop of compare-and-swap collapses on a hot
// bin. So weights are added as integers, exactly. Their exponents fall into bands of 16, and each
// band of a bin is a key of its own, whose slot is a fixed-point number of two or three words.
// That leaves 23 bits spare; the space gives no block 2^23 elements.
#pragma once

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

    F shifted;
    u32 band;

    __device__ explicit FixedPoint(F x) : shifted(x * (1 << SHIFT)) {
        band = u32(bit_cast<Select<IS_F32, u32, u64>>(shifted) >> (IS_F32 ? 0 : 32)) & TOP_BAND;
    }

    // The words of a sum lie `stride` apart. Whoever makes one wrap carries into the next.
    __device__ void add_to(u32 *sum, u32 stride) const {
        u32 inverse_band = (2 * BIAS << EXPONENT_AT) - band;
        if constexpr (IS_F32) {
            i64 units = i64(shifted * bit_cast<f32>(inverse_band) * 0x1p23f);
            atomicAdd(sum + stride, u32(units >> 32) + add_word(sum, u32(units)));
        } else {
            f64 scaled = shifted * bit_cast<f64>(u64(inverse_band) << 32) * 0x1p20;
            i64 upper = i64(floor(scaled)) + add_word(sum, u32((scaled - floor(scaled)) * 0x1p32));
            atomicAdd(sum + 2 * stride, u32(upper >> 32) + add_word(sum + stride, u32(upper)));
        }
    }

    __device__ static bool add_word(u32 *word, u32 value) {
        return atomicAdd(word, value) > ~value;
    }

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
    int missed = 0;

    // Lanes that add to one word take turns, so a thread first sums its run of equal bins.
    Bin run_bin = ~Bin(0);
    F run = 0;

    __device__ static u32 band_of(Bin key) { return u32(key >> BAND_AT) & Fixed::TOP_BAND; }
    __device__ static Bin bin_of(Bin key) { return key & ~(Bin(Fixed::TOP_BAND) << BAND_AT); }

    // For a key that is not at home. Where it gets no slot, its value goes to the output.
    __device__ __noinline__ static u32 admit(Directory<Bin> directory, Bin key, F value, f64 *out) {
        u32 slot = band_of(key) == Fixed::TOP_BAND ? NO_SLOT : directory.find(key);
        if (slot == NO_SLOT)
            atomicAdd(out + bin_of(key), f64(value));
        return slot;
    }

    __device__ void end_run() {
        if (run == 0 || run_bin >= bins)
            return;
        Fixed fixed(run);
        Bin key = run_bin | Bin(fixed.band) << BAND_AT;
        u32 slot = directory.home(key);
        if (directory.held_by(slot) != key && (slot = admit(directory, key, run, out)) == NO_SLOT)
            missed = 1;
        else
            fixed.add_to(word_at(directory.end() + own_copy(copies), slot, copies), stride);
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
          stride(layout.slots * copies) {}

    __device__ void clear() {
        directory.clear();
        fill_words(directory.end(), Fixed::WORDS * stride, 0);
    }

    __device__ void add(Bin bin, W weight) {
        if (bin != run_bin)
            end_run();
        run = (bin == run_bin ? run : 0) + F(Widened<W>(weight));
        run_bin = bin;
    }

    // Runs end with the tile, which bounds their rounding error.
    __device__ void end_tile() {
        end_run();
        run = 0;
        directory.renew(missed, evictor());
        missed = 0;
    }

    __device__ void flush() {
        end_run();
        __syncthreads();
        directory.empty(evictor());
    }
};
