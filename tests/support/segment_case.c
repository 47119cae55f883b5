#include "tests/support/segment_case.h"

#include "base/arena.h"
#include "base/hash.h"
#include "base/types.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static Arena arrays;

void *segment_host_array(int64_t count, size_t element_bytes) {
    void *array = arena_alloc(&arrays, (size_t)count + 1, element_bytes);
    assert_non_null(array);
    return array;
}

void segment_free_all(void) {
    device_free_all();
    arena_free(&arrays);
}

int segment_teardown(void **state) {
    (void)state;
    segment_free_all();
    return 0;
}

static int64_t index_count(const SegmentCase *c) { return c->by_ids ? c->rows : c->segments + 1; }

/* ---- Elements ---- */

static uint16_t to_half(double value, int fraction_bits) {
    int bias = (1 << (14 - fraction_bits)) - 1, infinity = (2 * bias + 1) << fraction_bits;
    int sign = signbit(value) ? 0x8000 : 0;
    if (!isfinite(value))
        return (uint16_t)(sign | infinity | (isnan(value) ? 1 << (fraction_bits - 1) : 0));
    int exponent = value != 0 && ilogb(value) > 1 - bias ? ilogb(value) : 1 - bias;
    int bits = ((exponent + bias - 1) << fraction_bits) +
               (int)nearbyint(ldexp(fabs(value), fraction_bits - exponent));
    return (uint16_t)(sign | (bits < infinity ? bits : infinity));
}

static double from_half(uint16_t bits, int fraction_bits) {
    int bias = (1 << (14 - fraction_bits)) - 1, one = 1 << fraction_bits;
    int exponent = (bits & 0x7fff) >> fraction_bits, fraction = bits & (one - 1);
    double size = exponent == 0          ? ldexp(fraction, 1 - bias - fraction_bits)
                  : exponent <= 2 * bias ? ldexp(one + fraction, exponent - bias - fraction_bits)
                  : fraction             ? NAN
                                         : INFINITY;
    return bits & 0x8000 ? -size : size;
}

static void put(void *array, segops_type type, int64_t i, Number value) {
    if (type == SEGOPS_I32)
        ((int32_t *)array)[i] = (int32_t)(int64_t)value;
    else if (type == SEGOPS_I64)
        ((int64_t *)array)[i] = (int64_t)value;
    else if (type == SEGOPS_F32)
        ((float *)array)[i] = (float)value;
    else if (type == SEGOPS_F64)
        ((double *)array)[i] = (double)value;
    else
        ((uint16_t *)array)[i] = to_half((float)value, type == SEGOPS_F16 ? 10 : 7);
}

static Number get(const void *array, segops_type type, int64_t i) {
    if (type == SEGOPS_I32)
        return ((const int32_t *)array)[i];
    if (type == SEGOPS_I64)
        return (Number)((const int64_t *)array)[i];
    if (type == SEGOPS_F32)
        return ((const float *)array)[i];
    if (type == SEGOPS_F64)
        return ((const double *)array)[i];
    return from_half(((const uint16_t *)array)[i], type == SEGOPS_F16 ? 10 : 7);
}

static Number rounded(segops_type type, Number value) {
    union {
        uint16_t half;
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
    } element;
    put(&element, type, 0, value);
    return get(&element, type, 0);
}

static bool same(Number a, Number b) { return a == b || (isnan(a) && isnan(b)); }

/* ---- Drawing ---- */

static uint64_t draw(uint64_t *state, uint64_t bound) {
    *state = hash_word(*state, 1);
    return *state % bound;
}

static int compare_indices(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static int64_t draw_index(const SegmentCase *c, Layout layout, int64_t i, uint64_t *state) {
    int64_t top = c->by_ids ? c->segments - 1 : c->rows;
    double place = (double)draw(state, 1 << 30) / (1 << 30), span = (double)top + 1;
    switch (layout) {
    case LAYOUT_SKEWED:
        return (int64_t)((0.5 + 0.5 * pow(2 * place - 1, 9)) * span);
    case LAYOUT_GIANT:
        return c->by_ids ? top / 2 : i <= c->segments / 2 ? 0 : top;
    case LAYOUT_SINGLES:
        return i < top ? i : top;
    case LAYOUT_LOOSE:
        return (int64_t)((0.3 + 0.4 * place) * span);
    case LAYOUT_STRAY:
        return (int64_t)((2 * place - 0.5) * (span + 2));
    default:
        return (int64_t)(place * span);
    }
}

static Number draw_value(const SegmentCase *c, uint64_t *state) {
    if (type_info[c->type].is_float)
        return ((Number)draw(state, 65) - 32) / 4;
    int64_t bits = (int64_t)(draw(state, UINT64_MAX));
    return c->type == SEGOPS_I32 ? (Number)(int32_t)bits : (Number)bits;
}

static Number *draw_values(const SegmentCase *c, int64_t count, uint64_t *state) {
    Number *values = segment_host_array(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = draw_value(c, state);
    return values;
}

void segment_draw(SegmentCase *c, Layout layout, uint64_t seed) {
    int64_t *indices = segment_host_array(index_count(c), sizeof *indices);
    for (int64_t i = 0; i < index_count(c); i++)
        indices[i] = draw_index(c, layout, i, &seed);
    qsort(indices, (size_t)index_count(c), sizeof *indices, compare_indices);
    c->indices = indices;
    c->grad = draw_values(c, c->segments * c->width, &seed);

    Number *x = draw_values(c, c->rows * c->width, &seed);
    const Number special[] = {NAN, NAN, INFINITY, -INFINITY};
    for (int n = (int)draw(&seed, 8); n > 0 && type_info[c->type].is_float; n--)
        x[draw(&seed, (uint64_t)(c->rows * c->width) + 1)] = special[draw(&seed, 4)];
    c->x = x;
}

static void swap(int64_t *a, int64_t *b) {
    int64_t kept = *a;
    *a = *b;
    *b = kept;
}

void segment_disorder(SegmentCase *c, Disorder way, uint64_t seed) {
    int64_t *indices = (int64_t *)c->indices, count = index_count(c);
    int64_t top = c->by_ids ? c->segments : c->rows, tail = count / 4;
    if (count < 2)
        return;
    for (int64_t i = 0; i < count; i++) {
        int64_t noise = (int64_t)draw(&seed, UINT64_MAX);
        if (way == DISORDER_APPENDED && i >= count - tail)
            indices[i] = (i - (count - tail)) * top / tail;
        else if (way == DISORDER_REVERSED && i < count / 2)
            swap(&indices[i], &indices[count - 1 - i]);
        else if (way == DISORDER_SHUFFLED)
            swap(&indices[i], &indices[draw(&seed, (uint64_t)i + 1)]);
        else if (way == DISORDER_NOISE && !draw(&seed, 3))
            indices[i] = c->index_type == SEGOPS_I32 ? (int32_t)noise : noise;
    }
    int64_t at = way == DISORDER_LAST ? count - 1 : 1 + (int64_t)draw(&seed, (uint64_t)count - 1);
    indices[at] = indices[at - 1] - 1;
}

/* ---- On the CPU ---- */

bool segment_offsets_decrease(const SegmentCase *c) {
    for (int64_t i = 0; !c->by_ids && i < c->segments; i++)
        if (c->indices[i + 1] < c->indices[i])
            return true;
    return false;
}

int64_t *segment_of_rows(const SegmentCase *c) {
    int64_t *of_row = segment_host_array(c->rows, sizeof *of_row), passed = 0;
    for (int64_t row = 0; row < c->rows; row++) {
        while (!c->by_ids && passed <= c->segments && c->indices[passed] <= row)
            passed++;
        int64_t segment = c->by_ids ? c->indices[row] : passed - 1;
        of_row[row] = segment >= 0 && segment < c->segments ? segment : -1;
    }
    return of_row;
}

void segment_assert_flags(const SegmentCase *c, int flags) {
    int expected = 0;
    for (int64_t i = 0; i < index_count(c); i++)
        if (c->indices[i] < 0 || c->indices[i] > (c->by_ids ? c->segments - 1 : c->rows))
            expected = SEGOPS_FLAG_OUT_OF_RANGE;
    if (segment_offsets_decrease(c)) /* which need not be flagged for their range too */
        assert_int_equal(flags & ~expected, SEGOPS_FLAG_UNSORTED);
    else
        assert_int_equal(flags, expected);
}

static Number *no_result(const SegmentCase *c, int64_t count) {
    Number *values = segment_host_array(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = type_info[c->type].is_float ? NAN : 0;
    return values;
}

static Number combine(const SegmentCase *c, Number a, Number b) {
    if (c->how == SEGOPS_MIN || c->how == SEGOPS_MAX)
        return isnan(a) || isnan(b) ? NAN : c->how == SEGOPS_MIN ? fminl(a, b) : fmaxl(a, b);
    if (type_info[c->type].is_float)
        return a + b;
    return (Number)(int64_t)((uint64_t)(int64_t)a + (uint64_t)(int64_t)b);
}

static Number quotient(Number value, int64_t count) { return (double)value / (double)count; }

static Number *expected_forward(const SegmentCase *c) {
    if (segment_offsets_decrease(c))
        return no_result(c, c->segments * c->width);
    const int64_t *of_row = segment_of_rows(c);
    Number *out = segment_host_array(c->segments * c->width, sizeof *out);
    int64_t *counts = segment_host_array(c->segments * c->width, sizeof *counts);
    for (int64_t i = 0; i < c->rows * c->width; i++) {
        int64_t at = of_row[i / c->width] * c->width + i % c->width;
        if (at >= 0)
            out[at] = counts[at]++ ? combine(c, out[at], c->x[i]) : c->x[i];
    }
    for (int64_t i = 0; i < c->segments * c->width; i++)
        out[i] = rounded(c->type, !counts[i]              ? c->fill
                                  : c->how == SEGOPS_MEAN ? quotient(out[i], counts[i])
                                                          : out[i]);
    return out;
}

static Number *expected_backward(const SegmentCase *c, const Number *out) {
    if (segment_offsets_decrease(c))
        return no_result(c, c->rows * c->width);
    const int64_t *of_row = segment_of_rows(c);
    bool to_all = c->how == SEGOPS_SUM || c->how == SEGOPS_MEAN;
    Number *grad_x = segment_host_array(c->rows * c->width, sizeof *grad_x);
    int64_t *takers = segment_host_array(c->segments * c->width, sizeof *takers);
    for (int counted = 0; counted < 2; counted++)
        for (int64_t i = 0; i < c->rows * c->width; i++) {
            int64_t at = of_row[i / c->width] * c->width + i % c->width;
            if (at < 0 || !(to_all || same(c->x[i], out[at])))
                continue;
            if (counted)
                grad_x[i] =
                    rounded(c->type, quotient(c->grad[at], c->how == SEGOPS_SUM ? 1 : takers[at]));
            else
                takers[at]++;
        }
    return grad_x;
}

/* ---- On the device ---- */

static size_t bytes_of(segops_type type, int64_t count) {
    return (size_t)count * (size_t)type_info[type].bytes;
}

void *segment_upload(const SegmentCase *c, const Number *values, int64_t count) {
    void *packed = segment_host_array(count, sizeof(int64_t));
    for (int64_t i = 0; i < count; i++)
        put(packed, c->type, i, values[i]);
    return device_upload(packed, bytes_of(c->type, count), bytes_of(c->type, c->shift));
}

Number *segment_download(const SegmentCase *c, const void *device, int64_t count) {
    void *packed = segment_host_array(count, sizeof(int64_t));
    device_read(packed, device, bytes_of(c->type, count));
    Number *values = segment_host_array(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = get(packed, c->type, i);
    return values;
}

segops_segments segment_upload_indices(const SegmentCase *c) {
    void *packed = segment_host_array(index_count(c), sizeof(int64_t));
    for (int64_t i = 0; i < index_count(c); i++)
        put(packed, c->index_type, i, (Number)c->indices[i]);
    segops_segments segments = SEGOPS_INIT(segops_segments);
    segments.count = c->segments;
    segments.index_type = c->index_type;
    segments.deterministic = c->deterministic;
    *(c->by_ids ? &segments.ids : &segments.offsets) = device_upload(
        packed, bytes_of(c->index_type, index_count(c)), bytes_of(c->index_type, c->shift));
    return segments;
}

typedef struct {
    const void *x, *grad, *out;
    void *result;
    segops_segments segments;
} Uploaded;

static void launch(const SegmentCase *c, const Uploaded *on, const segops_call *call) {
    double real = (double)c->fill;
    int64_t whole = type_info[c->type].is_float ? 0 : (int64_t)c->fill;
    const void *fill = type_info[c->type].is_float ? (const void *)&real : &whole;
    if (on->grad)
        assert_ok(segops_segment_reduce_backward(on->grad, on->x, on->out, c->type, c->rows,
                                                 c->width, &on->segments, c->how, on->result,
                                                 call));
    else
        assert_ok(segops_segment_reduce(on->x, c->type, c->rows, c->width, &on->segments, c->how,
                                        c->fill != 0 ? fill : NULL, on->result, call));
}

static Number *run(const SegmentCase *c, Uploaded on, int64_t count, int *flags) {
    on.segments = segment_upload_indices(c);
    on.result = device_alloc(bytes_of(c->type, count), bytes_of(c->type, c->shift));
    segops_call call = SEGOPS_INIT(segops_call);
    call.handle = c->handle;
    call.status = device_upload(&(int32_t){0}, sizeof(int32_t), 0);
    launch(c, &on, &call);
    device_read(flags, call.status, sizeof *flags);
    if (c->handle) {
        char *explanation;
        call.explain = &explanation;
        launch(c, &on, &call);
        assert_true(was_served(explanation));
    }
    return segment_download(c, on.result, count);
}

Number *segment_forward(const SegmentCase *c, int *flags) {
    Uploaded on = {.x = segment_upload(c, c->x, c->rows * c->width)};
    return run(c, on, c->segments * c->width, flags);
}

Number *segment_backward(const SegmentCase *c, const Number *out, int *flags) {
    Uploaded on = {.grad = segment_upload(c, c->grad, c->segments * c->width)};
    if (c->how == SEGOPS_MIN || c->how == SEGOPS_MAX) {
        on.x = segment_upload(c, c->x, c->rows * c->width);
        on.out = segment_upload(c, out, c->segments * c->width);
    }
    return run(c, on, c->rows * c->width, flags);
}

/* ---- Checks ---- */

void segment_assert_equal(const SegmentCase *c, const Number *got, const Number *expected,
                          int64_t count) {
    static const char *const names[] = {"sum", "mean", "min", "max"};
    for (int64_t i = 0; i < count; i++)
        if (!same(got[i], expected[i]))
            fail_msg("%s of %s [%" PRId64 ", %" PRId64 "] shifted by %d, in %" PRId64
                     " segments by %s %s: element %" PRId64 " of %" PRId64 " is %.20Lg, not %.20Lg",
                     names[c->how], type_info[c->type].name, c->rows, c->width, c->shift,
                     c->segments, type_info[c->index_type].name, c->by_ids ? "ids" : "offsets", i,
                     count, got[i], expected[i]);
}

void segment_check_forward(const SegmentCase *c) {
    int flags;
    const Number *got = segment_forward(c, &flags);
    segment_assert_equal(c, got, expected_forward(c), c->segments * c->width);
    segment_assert_flags(c, flags);
}

void segment_check_backward(const SegmentCase *c) {
    int flags;
    const Number *out = expected_forward(c), *got = segment_backward(c, out, &flags);
    segment_assert_equal(c, got, expected_backward(c, out), c->rows * c->width);
    segment_assert_flags(c, flags);
}
