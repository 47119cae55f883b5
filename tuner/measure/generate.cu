// Makes inputs. See generate.c.
#include "elements.cuh"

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
            store(array, i, array.kind == NUMBER_BOOL ? random & 1 : random);
            continue;
        }
        double value = draw(array, g, at, random) * g.scale;
        if (g.special > 0 && is_float(array) && fraction(mix(~random), 53) < g.special)
            value = special_value(random);
        store(array, i, number_from_real(value, array.bytes, array.kind));
    }
}
