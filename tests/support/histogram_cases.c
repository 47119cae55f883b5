#include "tests/support/histogram_cases.h"

#include "base/hash.h"
#include "base/types.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef __int128 Wide;

uint64_t next_bits(uint64_t *state) { return *state = hash_word(*state, 1); }

static size_t size_of(segops_type type) { return (size_t)type_info[type].bytes; }

static void *zeroed(int64_t count, size_t bytes) {
    void *array = calloc((size_t)count + 1, bytes);
    assert_non_null(array);
    return array;
}

/* ---- Elements, on a little-endian host ---- */

static void put_bits(void *array, segops_type type, int64_t i, uint64_t bits) {
    memcpy((char *)array + i * size_of(type), &bits, size_of(type));
}

static int64_t integer_at(const void *array, segops_type type, int64_t i) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)array + i * size_of(type), size_of(type));
    int unused = 64 - 8 * type_info[type].bytes;
    return type_info[type].is_signed ? (int64_t)(bits << unused) >> unused : (int64_t)bits;
}

static double decode_half(uint16_t bits, int mantissa_bits) {
    int top = 0x7fff >> mantissa_bits, exponent = (bits & 0x7fff) >> mantissa_bits;
    int one = 1 << mantissa_bits, mantissa = bits % one, unit = -top / 2 - mantissa_bits;
    double magnitude = exponent == top ? (mantissa ? NAN : INFINITY)
                       : exponent      ? ldexp(one + mantissa, exponent + unit)
                                       : ldexp(mantissa, 1 + unit);
    return bits >> 15 ? -magnitude : magnitude;
}

static double number_at(const void *array, segops_type type, int64_t i) {
    switch (type) {
    case SEGOPS_F16:
        return decode_half(((const uint16_t *)array)[i], 10);
    case SEGOPS_BF16:
        return decode_half(((const uint16_t *)array)[i], 7);
    case SEGOPS_F32:
        return ((const float *)array)[i];
    case SEGOPS_F64:
        return ((const double *)array)[i];
    default:
        return (double)integer_at(array, type, i);
    }
}

/* ---- Inputs ---- */

static int64_t draw_bin(const HistogramCase *test, int64_t i, uint64_t bits) {
    uint64_t bins = test->bins ? (uint64_t)test->bins : 1;
    switch (test->spread) {
    case SPREAD_CONSTANT:
        return (int64_t)(test->seed % bins);
    case SPREAD_FEW:
        return (int64_t)((test->seed + bits % 5) % bins);
    case SPREAD_SORTED:
        return i * test->bins / test->n;
    case SPREAD_RUNS:
        return (int64_t)(hash_word(test->seed, (uint64_t)i / 333) % bins);
    case SPREAD_SKEWED:
        return (int64_t)((bits % bins >> (bits >> 60)) * 7919 % bins);
    case SPREAD_PADDED:
        return (int64_t)(i < test->n / 2 ? bits % bins : bins - 1);
    default:
        return (int64_t)(bits % bins);
    }
}

/* Puts a value within one step of the lower or upper edge of `bin`. */
static void put_near_edge(const HistogramCase *test, void *x, int64_t i, int64_t bin,
                          uint64_t bits) {
    int64_t edge = bin + (int64_t)(bits & 1), step = (int64_t)(bits >> 1 & 0xff) % 3 - 1;
    double along = (double)edge / (double)test->bins;
    if (test->type == SEGOPS_F32)
        ((float *)x)[i] = (float)(test->lo * (1 - along) + test->hi * along);
    else if (test->type == SEGOPS_F64)
        ((double *)x)[i] = test->lo * (1 - along) + test->hi * along;
    else
        put_bits(
            x, test->type, i,
            (uint64_t)(test->int_lo + ((Wide)test->int_hi - test->int_lo) * edge / test->bins));
    put_bits(x, test->type, i, (uint64_t)integer_at(x, test->type, i) + (uint64_t)step);
}

static void *make_values(const HistogramCase *test) {
    void *x = zeroed(test->n, size_of(test->type));
    bool is_half = test->type == SEGOPS_F16 || test->type == SEGOPS_BF16;
    uint64_t state = test->seed;
    for (int64_t i = 0; i < test->n; i++) {
        int64_t bin = draw_bin(test, i, next_bits(&state));
        uint64_t bits = next_bits(&state);
        if (is_half || (test->spread == SPREAD_STRAY && bits >> 61 == 0))
            put_bits(x, test->type, i, next_bits(&state) & (bits & 1 ? ~0ULL : ~0ULL << 32));
        else if (test->call == CALL_HISTC)
            put_near_edge(test, x, i, bin, bits);
        else
            put_bits(x, test->type, i, (uint64_t)bin);
    }
    return x;
}

/* Finite, of both signs, and for odd seeds of nearly every magnitude. */
static void *make_weights(const HistogramCase *test) {
    segops_type type = test->weight_type;
    void *weights = zeroed(test->n, size_of(type));
    uint64_t state = ~test->seed;
    double limit = type == SEGOPS_F32 ? 1e30 : 1e300;
    for (int64_t i = 0; i < test->n; i++) {
        do
            put_bits(weights, type, i, next_bits(&state));
        while (!(fabs(number_at(weights, type, i)) < limit));
        double plain = (double)(int32_t)(state >> 32) * 1e-9;
        if (test->seed % 2 == 0 && type == SEGOPS_F32)
            ((float *)weights)[i] = (float)plain;
        if (test->seed % 2 == 0 && type == SEGOPS_F64)
            ((double *)weights)[i] = plain;
    }
    return weights;
}

/* ---- Expected results ---- */

/* A double holds enough bits that rounding its result again gives that of the f32 operation. */
static double rounded(double x, segops_type type) { return type == SEGOPS_F64 ? x : (float)x; }

static int64_t float_bin(double x, double lo, double hi, int64_t bins, segops_type type) {
    if (!(x >= lo && x <= hi))
        return -1;
    if (lo == hi) {
        lo = rounded(lo - 1, type), hi = rounded(hi + 1, type);
        if (lo == x || hi == x)
            return bins / 2;
    }
    double count = rounded((double)bins, type);
    while (isinf(rounded(rounded(hi - lo, type) * count, type)))
        x = rounded(x / 4, type), lo = rounded(lo / 4, type), hi = rounded(hi / 4, type);
    double product = rounded(rounded(x - lo, type) * count, type);
    return (int64_t)fmin(rounded(product / rounded(hi - lo, type), type), (double)bins - 1);
}

static int64_t integer_bin(Wide x, Wide lo, Wide hi, int64_t bins) {
    if (x < lo || x > hi)
        return -1;
    if (lo == hi)
        lo--, hi++;
    return x == hi ? bins - 1 : (int64_t)((x - lo) * bins / (hi - lo));
}

/* The case with the range that histc must use. */
static HistogramCase with_range(HistogramCase test, const void *x) {
    test.lo = test.find_range ? INFINITY : rounded(test.lo, test.type);
    test.hi = test.find_range ? -INFINITY : rounded(test.hi, test.type);
    for (int64_t i = 0; test.find_range && i < test.n; i++) {
        double number = number_at(x, test.type, i);
        int64_t integer = integer_at(x, test.type, i);
        if (isfinite(number))
            test.lo = fmin(test.lo, number), test.hi = fmax(test.hi, number);
        test.int_lo = i && test.int_lo < integer ? test.int_lo : integer;
        test.int_hi = i && test.int_hi > integer ? test.int_hi : integer;
    }
    return test;
}

/* Or -1. */
static int64_t bin_of(const HistogramCase *test, const void *x, int64_t i) {
    int64_t integer = integer_at(x, test->type, i);
    if (test->call != CALL_HISTC)
        return integer >= 0 && integer < test->bins ? integer : -1;
    if (!type_info[test->type].is_float)
        return integer_bin(integer, test->int_lo, test->int_hi, test->bins);
    return float_bin(number_at(x, test->type, i), test->lo, test->hi, test->bins, test->type);
}

typedef struct {
    long double sum, magnitude;
} Expected;

/* Returns the flags. */
static int32_t work_out(const HistogramCase *test, const void *x, const void *weights,
                        Expected *bins) {
    HistogramCase ranged = with_range(*test, x);
    int32_t flags = 0;
    for (int64_t i = 0; i < test->n; i++) {
        int64_t bin = bin_of(&ranged, x, i);
        double weight = weights ? number_at(weights, test->weight_type, i) : 1;
        if (bin >= 0)
            bins[bin].sum += weight, bins[bin].magnitude += fabs(weight);
        else if (test->call != CALL_HISTC)
            flags = SEGOPS_FLAG_OUT_OF_RANGE;
    }
    return flags;
}

/* ---- Running ---- */

static const char *describe(const HistogramCase *test) {
    static const char *const calls[] = {"bincount", "weighted bincount", "histc"};
    return format_text("%s of %" PRId64 " %s in %" PRId64 " bins, spread %d, seed %" PRIu64,
                       calls[test->call], test->n, type_info[test->type].name, test->bins,
                       test->spread, test->seed);
}

static int call_op(const HistogramCase *test, const void *x, const void *weights, void *out,
                   const segops_call *call) {
    bool given = !test->find_range;
    if (test->call != CALL_HISTC)
        return segops_bincount(x, test->type, test->n, weights, test->weight_type, test->bins, out,
                               call);
    if (type_info[test->type].is_float)
        return segops_histc(x, test->type, test->n, test->bins, given ? test->lo : 0,
                            given ? test->hi : 0, out, call);
    return segops_histc_int(x, test->type, test->n, test->bins, given ? test->int_lo : 0,
                            given ? test->int_hi : 0, out, call);
}

static void *upload(const void *host, segops_type type, int64_t count, size_t skip) {
    return host ? device_upload(host, (size_t)count * size_of(type), skip * size_of(type)) : NULL;
}

/* Returns the flags. */
static int32_t run(const HistogramCase *test, const void *x, const void *weights, void *out,
                   segops_type out_type) {
    int32_t flags = 0;
    size_t out_bytes = (size_t)test->bins * size_of(out_type);
    void *device_x = upload(x, test->type, test->n, test->skip);
    void *device_weights = upload(weights, test->weight_type, test->n, test->weight_skip);
    void *device_out = device_alloc(out_bytes, test->skip % 2 * size_of(out_type));
    segops_call call = SEGOPS_INIT(segops_call);
    call.handle = test->handle;
    segops_scratch scratch = {sizeof scratch, .bytes = test->scratch_bytes};
    if (scratch.bytes)
        scratch.data = device_alloc(scratch.bytes, 0);
    call.scratch = &scratch;
    call.status = device_upload(&flags, sizeof flags, 0);
    assert_ok(call_op(test, device_x, device_weights, device_out, &call));
    device_read(out, device_out, out_bytes);
    device_read(&flags, call.status, sizeof flags);
    if (test->handle) {
        char *explanation;
        call.explain = &explanation;
        assert_ok(call_op(test, device_x, device_weights, device_out, &call));
        if (!was_served(explanation))
            fail_msg("%s: the settings were passed over", describe(test));
    }
    device_free_all();
    return flags;
}

void check_histogram(const HistogramCase *test) {
    bool weighted = test->call == CALL_WEIGHTED;
    segops_type out_type = !weighted                         ? SEGOPS_I64
                           : test->weight_type == SEGOPS_F32 ? SEGOPS_F32
                                                             : SEGOPS_F64;
    double slack = out_type == SEGOPS_I64 ? 0 : out_type == SEGOPS_F32 ? 2e-6 : 1e-12;
    void *x = make_values(test), *weights = weighted ? make_weights(test) : NULL;
    void *out = zeroed(test->bins, size_of(out_type));
    Expected *expected = zeroed(test->bins, sizeof *expected);

    if (run(test, x, weights, out, out_type) != work_out(test, x, weights, expected))
        fail_msg("%s: wrong flags", describe(test));
    for (int64_t bin = 0; bin < test->bins; bin++) {
        double got = number_at(out, out_type, bin);
        if (!(fabsl(got - expected[bin].sum) <= slack * expected[bin].magnitude))
            fail_msg("%s: bin %" PRId64 " is %.17g, not %.17Lg", describe(test), bin, got,
                     expected[bin].sum);
    }
    free(x), free(weights), free(out), free(expected);
}
