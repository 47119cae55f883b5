// Changes inputs, and learns the traits of each output element from the results. See calibrate.c.
#include "compare.cuh"

__device__ double nudge_factor(const Nudge &nudge, long long i, long long count, double value) {
    if (nudge.kind == NUDGE_NONE)
        return 1;
    if (nudge.kind == NUDGE_FEW) {
        long long stride = (count + FEW_ELEMENTS - 1) / FEW_ELEMENTS;
        return i % stride == (long long)(mix(nudge.seed + i / stride) % stride) ? nudge.amount : 1;
    }
    if (nudge.kind != NUDGE_JITTER)
        return nudge.amount;
    // A whole number may be an index or a count.
    if (nudge.spares_integers && value == floor(value) && fabs(value) < 16777216)
        return 1;
    double uniform = fraction(mix(nudge.seed + i * 0x9e3779b97f4a7c15ULL), 24) - 0.5;
    return 1 + nudge.amount * 3.4641 * uniform; // the square root of 12
}

__device__ Bits nudged(const Array &array, Bits from, long long i, const Nudge &nudge) {
    double value = load_real(array, from, i);
    double wanted = value * nudge_factor(nudge, i, array.count, value);
    Bits bits = number_from_real(wanted, array.bytes, array.kind);
    if (array.bytes <= 2 && fabs(number_to_real(bits + 1, array.bytes, array.kind) - wanted) <
                                fabs(number_to_real(bits, array.bytes, array.kind) - wanted))
        bits++;
    return is_finite(number_to_real(bits, array.bytes, array.kind)) ? bits : load(array, from, i);
}

KERNEL segtune_nudge(Array input, Bits from, Nudge nudge) {
    FOR_EACH(i, input.count) { store(input, i, nudged(input, from, i, nudge)); }
}

__device__ void raise_trait(unsigned short &trait, double real) {
    if (narrow(real) > trait)
        trait = narrow(real);
}

__device__ double power(double base, int exponent) {
    double result = 1;
#pragma unroll 1
    for (int i = 0; i < exponent || i < -exponent; i++)
        result *= base;
    return exponent < 0 ? 1 / result : result;
}

// Halving is exact, so an output that scales with its inputs keeps every digit.
__device__ short find_degree(double was, double halved, double noise) {
#pragma unroll 1
    for (int k = -4; k <= 6 && was != 0; k++)
        if (fabs(halved * power(2, k) - was) <= 8 * noise)
            return k + DEGREE_BIAS;
    return 0;
}

// `base` has the output on unchanged inputs. Counts the elements that differ from it as wrong.
KERNEL segtune_observe(Array output, Tolerance t, Bits base, Nudge nudge, Findings *findings) {
    Bits changed = 0;
    FOR_EACH(i, output.count) {
        Trait &trait = ((Trait *)t.traits)[i];
        double was = load_real(output, base, i), got = load_real(output, output.data, i);
        double moved = got - was, rounding = t.step * fabs(was) + t.absolute;
        changed += differs(got, was);
        if (!is_finite(moved))
            continue;
        if (nudge.kind == NUDGE_JITTER) {
            if (changes_slightly(output, t, i, load_real(output, t.expected, i)))
                moved -=
                    number_to_real(nudged(output, t.initial, i, nudge), output.bytes, output.kind) -
                    load_real(output, t.initial, i);
            raise_trait(trait.swing, (fabs(moved) - rounding) / nudge.amount);
        } else if (nudge.kind == NUDGE_NONE) {
            // Any more is a race rather than rounding.
            if (fabs(moved) <= 16 * t.relative * fmax(fabs(was), widen(trait.swing)))
                raise_trait(trait.noise, fabs(moved));
        } else if (nudge.kind == NUDGE_HALVE)
            trait.degree = find_degree(was, got, widen(trait.noise));
        else if (nudge.kind == NUDGE_SCALE && trait.degree) {
            int degree = trait.degree - DEGREE_BIAS;
            double explained = rounding +
                               nudge.rounding * pool_traits(output, t, i, fabs(was)).swing +
                               nudge.common_rounding * fabs(degree * was);
            raise_trait(trait.noise, fabs(got / power(nudge.amount, degree) - was) - explained);
        }
    }
    if (changed)
        atomicAdd(&findings->wrong, changed);
}
