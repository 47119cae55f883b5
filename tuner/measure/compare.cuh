// Decides whether an element of an output is right. tolerance.c sets the numbers.
#pragma once

#include "elements.cuh"

// An element's traits come from few runs, so its neighbours' may raise them a few times over.
enum { POOLED_NEIGHBOURS = 8, MOST_RAISE = 4, WINDOW = 32 };
// The reference's rounding error may be this many times what it varies by, and a drift, most of
// which is the same in every run, many more.
enum { NOISE_FACTOR = 3, DRIFT_FACTOR = 32 };

__device__ double widen(unsigned short top_bits) {
    Double value;
    value.bits = (Bits)top_bits << 47;
    return value.real;
}

__device__ unsigned short narrow(double real) {
    Double value;
    value.real = real;
    return real > 0 && is_finite(real) ? value.bits >> 47 : 0;
}

struct Scales {
    double swing, noise;
};

__device__ Scales pool_traits(const Array &output, const Tolerance &t, long long i, double size) {
    const Trait *traits = (const Trait *)t.traits;
    Scales own = {widen(traits[i].swing), widen(traits[i].noise)}, most = own;
#pragma unroll 1
    for (long long j = i - POOLED_NEIGHBOURS; j <= i + POOLED_NEIGHBOURS; j++)
        if (j >= 0 && j < output.count)
            most = {fmax(most.swing, widen(traits[j].swing)),
                    fmax(most.noise, widen(traits[j].noise))};
    size = fmax(own.swing, size);
    return {fmin(most.swing, MOST_RAISE * size),
            fmin(most.noise, MOST_RAISE * fmax(own.noise, t.step * size))};
}

// Such an element is judged by its change rather than by its value.
__device__ bool changes_slightly(const Array &output, const Tolerance &t, long long i,
                                 double want) {
    return t.initial && fabs(want - load_real(output, t.initial, i)) < fabs(want) / 2;
}

// Whether a quarter of the elements round `i` pass the test.
template <typename Test> __device__ bool is_common(const Array &output, long long i, Test test) {
    int all = 0, passed = 0;
#pragma unroll 1
    for (long long j = i - WINDOW; j <= i + WINDOW; j++)
        if (j >= 0 && j < output.count && j != i) {
            all++;
            passed += test(j);
        }
    return passed && 4 * passed >= all;
}

// Then it is only by chance that this element changes little, as in an activation done in place.
__device__ bool has_changing_neighbours(const Array &output, const Tolerance &t, long long i) {
    double share = sqrt(t.relative);
    return is_common(output, i, [&](long long j) {
        double want = load_real(output, t.expected, j);
        return fabs(want - load_real(output, t.initial, j)) > share * fabs(want);
    });
}

// A sum that is clipped at zero, as by a ReLU, may show no swing of its own.
__device__ bool is_clipped(const Array &output, const Tolerance &t, long long i, double error) {
    const Trait *traits = (const Trait *)t.traits;
    return is_common(output, i,
                     [&](long long j) { return error <= t.of_swing * widen(traits[j].swing); });
}

// Whether an element round `i` is right, yet off by nearly as much.
__device__ bool is_usual_error(const Array &output, const Tolerance &t, long long i, double error) {
#pragma unroll 1
    for (long long j = i - WINDOW; j <= i + WINDOW; j++) {
        if (j < 0 || j >= output.count)
            continue;
        double want = load_real(output, t.expected, j);
        double other = fabs(load_real(output, output.data, j) - want);
        if (32 * other >= error && other <= t.relative * fabs(want) && is_finite(other))
            return true;
    }
    return false;
}

// Nor does the swing show a constant that cancels, as in 1 + tanh(x), which leaves the rounding
// error of the larger elements nearby. What scales with its inputs has no such constant.
__device__ bool has_cancelled(const Array &output, const Tolerance &t, long long i, double error) {
    const Trait *traits = (const Trait *)t.traits;
    auto is_large = [&](long long j) {
        double size = fabs(load_real(output, t.expected, j));
        bool is_sentinel = !(size < 1e20);
        return !traits[j].degree && !is_sentinel && error <= t.of_neighbours * size;
    };
    return error <= t.of_neighbours * t.neighbours_ceiling && is_common(output, i, is_large) &&
           is_usual_error(output, t, i, error);
}

// For a finite error. Raises `scale` to what the error is best compared with.
__device__ bool is_allowed(const Array &output, const Tolerance &t, long long i, double want,
                           double error, double &scale) {
    double size = fabs(want);
    if (t.absolute > 0)
        scale = fmax(scale, fmin(t.peak, t.absolute / t.relative));
    if (t.is_explicit)
        return error <= t.absolute + t.relative * size;
    double basis = size, least = t.absolute;
    bool is_slight = changes_slightly(output, t, i, want);
    if (is_slight) {
        basis = fabs(want - load_real(output, t.initial, i));
        least += t.of_in_place * size;
    }
    if (error <= fmin(least + t.relative * basis, t.peak / 4))
        return true;
    if (is_slight && has_changing_neighbours(output, t, i)) {
        is_slight = false;
        basis = size;
        least = t.absolute;
    }
    if (!t.traits)
        return error <= fmin(least + t.relative * basis, t.peak / 4);
    Scales pooled = pool_traits(output, t, i, basis);
    scale = fmax(scale, pooled.swing);
    double drift = t.drift * basis;
    if (t.drift_shows && ((const Trait *)t.traits)[i].degree)
        drift = fmin(drift, DRIFT_FACTOR * pooled.noise);
    double noise = fmax(drift, fmin(NOISE_FACTOR * pooled.noise, scale / 8));
    bool is_all_noise = t.peak / 4 <= noise + 4 * t.inner_step * pooled.swing;
    if (error > t.peak / 4 && !is_all_noise)
        return false;
    if (error <= least + fmax(t.relative * basis, t.of_swing * pooled.swing) + noise)
        return true;
    scale = fmax(scale, fmin(t.peak, t.neighbours_ceiling));
    return !is_slight &&
           ((want == 0 && is_clipped(output, t, i, error)) || has_cancelled(output, t, i, error));
}

// Unlike bits that differ, these are different numbers.
__device__ bool differs(double got, double want) {
    return got != want && (got == got || want == want);
}

__device__ bool is_near_miss(const Array &output, const Tolerance &t, long long i, double error) {
    auto size_at = [&](long long j) {
        double want = load_real(output, t.expected, j);
        return fabs(changes_slightly(output, t, j, want) ? want - load_real(output, t.initial, j)
                                                         : want);
    };
    return 20 * error <= size_at(i) ||
           is_common(output, i, [&](long long j) { return 100 * error <= size_at(j); });
}

// Adds one element to a thread's findings.
__device__ bool judge(const Array &output, const Tolerance &t, long long i, Bits got_bits,
                      Findings &found) {
    Bits want_bits = load(output, t.expected, i);
    if (got_bits == want_bits)
        return true;
    if (!is_float(output)) {
        found.hopeless = 1;
        return false;
    }
    double got = number_to_real(got_bits, output.bytes, output.kind);
    double want = number_to_real(want_bits, output.bytes, output.kind);
    double error = fabs(got - want), scale = fabs(want);
    if (!differs(got, want))
        return true;
    if (!is_finite(error)) {
        found.hopeless = 1;
        return false;
    }
    bool right = is_allowed(output, t, i, want, error, scale);
    found.error.real = fmax(found.error.real, scale > 0 ? error / scale : error);
    found.most_absolute.real = fmax(found.most_absolute.real, error);
    found.most_relative.real = fmax(found.most_relative.real, error / fabs(want));
    found.far = found.far || (!right && !is_near_miss(output, t, i, error));
    return right;
}
