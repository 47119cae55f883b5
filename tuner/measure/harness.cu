// The kernels that make inputs, poison and check outputs, and mark the start of a timed launch.
// Every name starts with segtune_, which is how timing tells them from a candidate's.
#include "compare.cuh"
#include "elements.cuh"
#include "observe.cuh"

__device__ double draw_zipf(double values, double u) {
    Bits count = values < 1 ? 1 : (Bits)values;
    Bits rank = (Bits)(0.5 * exp(u * log(2.0 * count + 1)) - 0.5);
    return (double)((rank * 2654435761ULL + count / 3) % count);
}

__device__ double draw_ramp(const Generator &g, long long at, long long last, double u) {
    if (at == 0 || at == last)
        return at == 0 ? g.first : g.second;
    double t = (at + (g.jitter ? u - 0.5 : 0)) / last;
    return g.first + (g.second - g.first) * (g.power == 1 ? t : pow(t, g.power));
}

__device__ double draw(const Array &array, const Generator &g, long long at, Bits random) {
    // No more bits than a float holds, or rounding could reach the upper bound.
    double u = fraction(random, is_float(array) && array.bytes < 8 ? 24 : 53);
    switch (g.distribution) {
    case DRAW_NORMAL:
        return g.first + g.second * sqrt(-2 * log(1 - u)) *
                             cos(6.283185307179586 * fraction(mix(random), 53));
    case DRAW_ZIPF:
        return draw_zipf(g.first, u);
    case DRAW_RAMP:
        return draw_ramp(g, at, (array.count - 1) / g.run, u) +
               (is_float(array) ? 0 : 0.5 / g.scale);
    default:
        return g.first + (g.second - g.first) * u;
    }
}

__device__ double special_value(Bits random) {
    const Bits nan = 0x7ff8000000000000ULL, infinity = 0x7ff0000000000000ULL;
    Double value;
    value.bits = random & 1 ? nan : infinity | (random & 2) << 62;
    return value.real;
}

KERNEL segtune_generate(Array array, Generator g) {
    FOR_EACH(i, array.count) {
        long long at = g.run == 1 ? i : i / g.run;
        Bits random = mix(g.seed + at * 0x9e3779b97f4a7c15ULL);
        if (g.distribution == DRAW_BITS) {
            store(array, i, random);
            continue;
        }
        double value = draw(array, g, at, random) * g.scale;
        if (g.special > 0 && is_float(array) && fraction(mix(~random), 53) < g.special)
            value = special_value(random);
        store(array, i, number_from_real(value, array.bytes, array.kind));
    }
}

KERNEL segtune_set(Array array, Bits bits) {
    FOR_EACH(i, array.count) { store(array, i, bits); }
}

KERNEL segtune_copy(Array to, Bits from) {
    FOR_EACH(i, to.count) { store(to, i, load(to, from, i)); }
}

KERNEL segtune_poison(Array output, Bits expected) {
    FOR_EACH(i, output.count) {
        store(output, i, poison_for(load(output, expected, i), output.bytes, output.kind));
    }
}

KERNEL segtune_checksum(const ulonglong2 *words, long long count, Findings *findings) {
    Bits sum = 0;
#pragma unroll 4
    FOR_EACH(i, count) {
        ulonglong2 word = words[i];
        sum += (word.x ^ word.x >> 31) * (4 * i + 1) + (word.y ^ word.y >> 31) * (4 * i + 3);
    }
    for (int lanes = 16; lanes; lanes /= 2)
        sum += __shfl_xor_sync(~0U, sum, lanes);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&findings->checksum, sum);
}

// A block for each guard.
KERNEL segtune_set_guards(Guards guards) {
    for (int i = threadIdx.x; i < guards.bytes[blockIdx.x]; i += HARNESS_BLOCK)
        ((unsigned char *)guards.start[blockIdx.x])[i] = GUARD_BYTE;
}

KERNEL segtune_check_guards(Guards guards, Findings *findings) {
    for (int i = threadIdx.x; i < guards.bytes[blockIdx.x]; i += HARNESS_BLOCK)
        if (((const unsigned char *)guards.start[blockIdx.x])[i] != GUARD_BYTE)
            atomicMax(&findings->last_wrong, blockIdx.x + 1ULL);
}

// A block for each margin. `bits` has an element's value in each of its places.
KERNEL segtune_paint(const Margin *margins, int sides, Bits bits) {
    Margin margin = margins[blockIdx.x];
    Bits end = margin.start + margin.bytes;
    if (!(margin.side & sides))
        return;
    for (Bits word = margin.start / 8 * 8 + 8 * threadIdx.x; word < end; word += 8 * HARNESS_BLOCK)
        if (word >= margin.start && word + 8 <= end)
            *(Bits *)word = bits;
        else
            for (int i = 0; i < 8; i++)
                if (word + i >= margin.start && word + i < end)
                    ((unsigned char *)word)[i] = (unsigned char)(bits >> 8 * i);
}

// Keeps the GPU busy while the host queues a candidate's steps.
KERNEL segtune_wait(unsigned nanoseconds) { __nanosleep(nanoseconds); }

// Evicts L2 by reading: writing would leave dirty lines for the timed kernel to pay for.
KERNEL segtune_start(const ulonglong2 *words, long long count, Bits *never_written) {
    Bits seen = 0;
#pragma unroll 4
    FOR_EACH(i, count) {
        ulonglong2 word = words[i];
        seen |= word.x | word.y;
    }
    if (seen)
        *never_written = seen;
}

KERNEL segtune_nothing(int) {}
KERNEL segtune_nothing_large(LargeParameter) {}
