// The kernels that make inputs, poison and check outputs, and mark the start of a timed launch.
// Every name starts with segtune_, which is how timing tells them from a candidate's.
#include "harness.cuh"

typedef unsigned long long Bits;

#define KERNEL extern "C" __global__ void __launch_bounds__(HARNESS_BLOCK)
#define FOR_EACH(i, count)                                                                         \
    for (long long i = blockIdx.x * (long long)HARNESS_BLOCK + threadIdx.x; i < (count);           \
         i += gridDim.x * (long long)HARNESS_BLOCK)

__device__ Bits load(const Array &array, Bits data, long long i) {
    switch (array.bytes) {
    case 1:
        return ((const unsigned char *)data)[i];
    case 2:
        return ((const unsigned short *)data)[i];
    case 4:
        return ((const unsigned *)data)[i];
    default:
        return ((const Bits *)data)[i];
    }
}

__device__ void store(const Array &array, long long i, Bits bits) {
    if (array.bytes == 1)
        ((unsigned char *)array.data)[i] = (unsigned char)bits;
    else if (array.bytes == 2)
        ((unsigned short *)array.data)[i] = (unsigned short)bits;
    else if (array.bytes == 4)
        ((unsigned *)array.data)[i] = (unsigned)bits;
    else
        ((Bits *)array.data)[i] = bits;
}

__device__ bool is_float(const Array &array) { return array.kind >= NUMBER_FLOAT; }

__device__ Bits mix(Bits x) {
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93ULL;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93ULL;
    return x ^ x >> 32;
}

__device__ double fraction(Bits random, int bits) {
    return (double)(random >> (64 - bits)) / (double)(1ULL << bits);
}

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

__device__ bool agrees(double got, double expected, double relative, double absolute) {
    if (expected != expected)
        return got != got;
    if (expected - expected != 0) // infinite
        return got == expected;
    return fabs(got - expected) <= absolute + relative * fabs(expected);
}

KERNEL segtune_compare(Array output, Bits expected, double relative, double absolute,
                       Findings *findings) {
    Bits wrong = 0, nans = 0, last_wrong = 0;
    FOR_EACH(i, output.count) {
        Bits got = load(output, output.data, i), want = load(output, expected, i);
        bool right = got == want;
        if (is_float(output)) {
            double real = number_to_real(want, output.bytes, output.kind);
            nans += real != real;
            right = right || agrees(number_to_real(got, output.bytes, output.kind), real, relative,
                                    absolute);
        }
        if (!right && wrong++ == 0)
            last_wrong = output.count - i;
    }
    if (nans)
        atomicAdd(&findings->nans, nans);
    if (wrong) {
        atomicAdd(&findings->wrong, wrong);
        atomicMax(&findings->last_wrong, last_wrong);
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
