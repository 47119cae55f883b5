/* Segment reduce: known answers, errors, and what only a GPU has room for. */
#include "tests/support/segment_case.h"

#include <math.h>
#include <string.h>

#define NUMBERS(...) ((const Number[]){__VA_ARGS__})
#define INDICES(...) ((const int64_t[]){__VA_ARGS__})

static SegmentCase by_offsets(segops_reduction how, int64_t rows, const Number *x, int64_t segments,
                              const int64_t *offsets) {
    require_device();
    return (SegmentCase){SEGOPS_F32, SEGOPS_I64, how,    .rows = rows,
                         .width = 1, segments,   .x = x, .indices = offsets};
}

static SegmentCase by_ids(segops_reduction how, int64_t rows, const Number *x, int64_t segments,
                          const int64_t *ids) {
    SegmentCase c = by_offsets(how, rows, x, segments, ids);
    c.by_ids = true;
    return c;
}

static void expect(SegmentCase c, const Number *expected, int expected_flags) {
    int flags;
    segment_assert_equal(&c, segment_forward(&c, &flags), expected, c.segments);
    assert_int_equal(flags, expected_flags);
}

static void expect_gradient(SegmentCase c, const Number *grad, const Number *expected) {
    int flags;
    c.grad = grad;
    const Number *out = segment_forward(&c, &flags);
    segment_assert_equal(&c, segment_backward(&c, out, &flags), expected, c.rows);
    assert_int_equal(flags, 0);
}

static Number *copies(Number value, int64_t count) {
    Number *values = segment_host_array(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = value;
    return values;
}

static void fill_goes_to_empty_segments_only(void **state) {
    (void)state;
    SegmentCase c = by_ids(SEGOPS_MAX, 3, NUMBERS(-3, -1, -2), 5, INDICES(1, 1, 3));
    expect(c, NUMBERS(0, -1, 0, -2, 0), 0);
    c.fill = 9;
    expect(c, NUMBERS(9, -1, 9, -2, 9), 0);
    expect(by_offsets(SEGOPS_MEAN, 0, NULL, 2, INDICES(0, 0, 0)), NUMBERS(0, 0), 0);
    expect(by_ids(SEGOPS_MEAN, 0, NULL, 2, NULL), NUMBERS(0, 0), 0);
}

static void fill_is_rounded_once(void **state) {
    (void)state;
    SegmentCase c = by_offsets(SEGOPS_SUM, 0, NULL, 1, INDICES(0, 0));
    c.type = SEGOPS_BF16;
    c.fill = 1 + 0x1p-8 + 0x1p-40;
    expect(c, NUMBERS(1 + 0x1p-7), 0);
}

static void nan_spreads_and_infinity_is_a_value(void **state) {
    (void)state;
    const Number orders[][3] = {{NAN, 1, 3}, {1, NAN, 3}, {3, 1, NAN}};
    for (int i = 0; i < 3; i++)
        expect(by_offsets(SEGOPS_MIN, 3, orders[i], 1, INDICES(0, 3)), NUMBERS(NAN), 0);
    const Number *low = NUMBERS(-INFINITY, -INFINITY);
    expect(by_offsets(SEGOPS_MAX, 2, low, 1, INDICES(0, 2)), low, 0);
    expect(by_offsets(SEGOPS_MEAN, 2, low, 1, INDICES(0, 2)), low, 0);
}

static void halves_accumulate_in_f32(void **state) {
    (void)state;
    SegmentCase c = by_offsets(SEGOPS_SUM, 1000, copies(1, 1000), 1, INDICES(0, 1000));
    c.type = SEGOPS_BF16;
    expect(c, NUMBERS(1000), 0);
    c = by_offsets(SEGOPS_MEAN, 70000, copies(1, 70000), 1, INDICES(0, 70000));
    c.type = SEGOPS_F16;
    expect(c, NUMBERS(1), 0);
}

static void bad_indices_are_flagged(void **state) {
    (void)state;
    const Number *x = NUMBERS(1, 2, 4, 8);
    const int flag = SEGOPS_FLAG_OUT_OF_RANGE;
    expect(by_ids(SEGOPS_SUM, 4, x, 2, INDICES(-9, 0, 1, 2)), NUMBERS(2, 4), flag);
    expect(by_offsets(SEGOPS_SUM, 4, x, 2, INDICES(0, 2, 9)), NUMBERS(3, 12), flag);
    expect(by_ids(SEGOPS_SUM, 4, x, 2, INDICES(INT64_MIN, 1, INT64_C(1) << 32, INT64_MAX)),
           NUMBERS(0, 2), flag);
    expect(by_offsets(SEGOPS_SUM, 4, x, 2, INDICES(INT64_MIN, 1, INT64_MAX)), NUMBERS(1, 14), flag);
    expect(by_ids(SEGOPS_SUM, 2, x, 0, INDICES(0, 0)), NULL, flag);
    expect(by_offsets(SEGOPS_SUM, 4, x, 1, INDICES(1, 3)), NUMBERS(6), 0);
    expect(by_offsets(SEGOPS_SUM, 4, x, 3, INDICES(0, 3, 1, 4)), NUMBERS(NAN, NAN, NAN),
           SEGOPS_FLAG_UNSORTED);
}

static void gradients_are_shared_equally(void **state) {
    (void)state;
    expect_gradient(by_offsets(SEGOPS_MAX, 3, NUMBERS(5, 5, 1), 1, INDICES(0, 3)), NUMBERS(-6),
                    NUMBERS(-3, -3, 0));
    expect_gradient(by_offsets(SEGOPS_MEAN, 3, NUMBERS(1, 2, 3), 3, INDICES(0, 2, 2, 3)),
                    NUMBERS(4, 9, 5), NUMBERS(2, 2, 5));
    expect_gradient(by_offsets(SEGOPS_MIN, 4, NUMBERS(NAN, 0, NAN, 7), 1, INDICES(0, 3)),
                    NUMBERS(INFINITY), NUMBERS(INFINITY, 0, INFINITY, 0));
}

static void error_does_not_grow_with_length(void **state) {
    (void)state;
    for (int64_t width = 1; width <= 16; width *= 16) {
        require_device();
        int64_t rows = (device_is_emulated() ? 1 << 19 : 1 << 22) / width;
        SegmentCase c =
            by_offsets(SEGOPS_SUM, rows, copies(0.1F, rows * width), 1, INDICES(0, rows));
        c.width = width;
        int flags;
        Number exact = (Number)0.1F * (Number)rows;
        assert_true(fabsl(segment_forward(&c, &flags)[0] - exact) < 5e-6 * exact);
    }
}

static void count_is_the_largest_id_plus_one(void **state) {
    (void)state;
    require_device();
    int64_t count;
    const void *narrow = device_upload((int32_t[]){-4, 6, 0}, 12, 4);
    const void *wide = device_upload(INDICES(INT64_C(1) << 40, INT64_MAX), 16, 0);
    assert_ok(segops_segment_count(narrow, SEGOPS_I32, 3, &count, NULL));
    assert_int_equal(count, 7);
    assert_ok(segops_segment_count(wide, SEGOPS_I64, 1, &count, NULL));
    assert_int_equal(count, (INT64_C(1) << 40) + 1);
    int64_t rows = 30001, *many = segment_host_array(rows, sizeof *many);
    for (int64_t at = 0; at < rows; at += 3750) {
        many[at] = at + 5;
        many[rows - 2] = -1;
        const void *ids = device_upload(many, (size_t)rows * sizeof *many, 8);
        assert_ok(segops_segment_count(ids, SEGOPS_I64, rows, &count, NULL));
        assert_int_equal(count, at + 6);
    }
    assert_ok(segops_segment_count(NULL, SEGOPS_I64, 0, &count, NULL));
    assert_int_equal(count, 0);
    assert_int_equal(segops_segment_count(narrow, SEGOPS_I32, 1, &count, NULL), SEGOPS_ERR_DATA);
    assert_int_equal(segops_segment_count(wide, SEGOPS_I64, 2, &count, NULL), SEGOPS_ERR_DATA);
    assert_int_equal(segops_segment_count(wide, SEGOPS_F64, 2, &count, NULL), SEGOPS_ERR_ARGUMENT);
}

static void assert_refused(int error, const char *cause) {
    assert_int_equal(error, SEGOPS_ERR_ARGUMENT);
    assert_contains(segops_last_error(), cause);
}

static void bad_calls_name_their_fault(void **state) {
    (void)state;
    require_device();
    char *x = device_alloc(64, 0), *out = device_alloc(64, 0);
    segops_segments good = SEGOPS_INIT(segops_segments);
    good.count = 2;
    good.index_type = SEGOPS_I32;
    segops_segments neither = good;
    good.offsets = device_upload((int32_t[]){0, 1, 4}, 12, 0);
    segops_segments both = good, unsized = good, bytes = good, negative = good;
    both.ids = both.offsets;
    unsized.size = 0;
    bytes.index_type = SEGOPS_U8;
    negative.count = -1;
    const int64_t big = INT64_C(1) << 31;
    const struct {
        const void *x;
        segops_type type;
        int64_t rows;
        const segops_segments *segments;
        segops_reduction how;
        const void *fill;
        const char *cause;
    } calls[] = {
        {x, SEGOPS_F32, 4, NULL, SEGOPS_SUM, NULL, "SEGOPS_INIT"},
        {x, SEGOPS_F32, 4, &unsized, SEGOPS_SUM, NULL, "SEGOPS_INIT"},
        {x, SEGOPS_F32, 4, &neither, SEGOPS_SUM, NULL, "either offsets or ids"},
        {x, SEGOPS_F32, 4, &both, SEGOPS_SUM, NULL, "either offsets or ids"},
        {x, SEGOPS_F32, 4, &bytes, SEGOPS_SUM, NULL, "i32 or i64"},
        {x, SEGOPS_F32, 4, &negative, SEGOPS_SUM, NULL, "segments"},
        {x, SEGOPS_F32, -4, &good, SEGOPS_SUM, NULL, "rows"},
        {x, SEGOPS_F32, 4, &good, (segops_reduction)4, NULL, "segops_reduction"},
        {x, SEGOPS_U8, 4, &good, SEGOPS_SUM, NULL, "dtype"},
        {x, SEGOPS_I32, 4, &good, SEGOPS_MEAN, NULL, "mean"},
        {x, SEGOPS_I32, 4, &good, SEGOPS_SUM, &big, "does not fit"},
        {NULL, SEGOPS_F32, 4, &good, SEGOPS_SUM, NULL, "null"},
        {x + 2, SEGOPS_F32, 4, &good, SEGOPS_SUM, NULL, "aligned"},
        {out + 4, SEGOPS_F32, 4, &good, SEGOPS_SUM, NULL, "overlaps"},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_refused(segops_segment_reduce(calls[i].x, calls[i].type, calls[i].rows, 1,
                                             calls[i].segments, calls[i].how, calls[i].fill, out,
                                             NULL),
                       calls[i].cause);
    assert_refused(segops_segment_reduce_backward(x, NULL, NULL, SEGOPS_F32, 4, 1, &good,
                                                  SEGOPS_MAX, out, NULL),
                   "null");
    assert_refused(segops_segment_reduce_backward(x, NULL, NULL, SEGOPS_I32, 4, 1, &good,
                                                  SEGOPS_SUM, out, NULL),
                   "dtype");
}

static uint16_t half_at(const uint16_t *device, int64_t i) {
    uint16_t bits;
    device_read(&bits, device + i, sizeof bits);
    return bits;
}

/* Zeros, but for a 1 in the last element, which is alone in the second of two segments. */
static void check_past_2_31(int64_t width, bool ids) {
    enum { ONE = 0x3c00, TWO = 0x4000 };
    const int64_t rows = (INT64_C(1) << 31) / width + 9, last = rows * width - 1;
    uint16_t *x = device_alloc(2 * (size_t)(last + 1), 0),
             *out = device_alloc(4 * (size_t)width, 0);
    uint16_t *grad_x = device_alloc(2 * (size_t)(last + 1), 0);
    device_fill(x, 0, 2 * (size_t)last);
    device_write(x + last, &(uint16_t){ONE}, 2);
    device_write(x + last - width, &(uint16_t){TWO}, 2);
    segops_segments segments = SEGOPS_INIT(segops_segments);
    segments.count = 2;
    segments.index_type = ids ? SEGOPS_I32 : SEGOPS_I64;
    if (ids) {
        int32_t *array = device_alloc(4 * (size_t)rows, 0);
        device_fill(array, 0, 4 * (size_t)rows);
        device_write(array + rows - 1, &(int32_t){1}, 4);
        segments.ids = array;
    } else
        segments.offsets = device_upload(INDICES(0, rows - 1, rows), 24, 0);

    for (segops_reduction how = SEGOPS_SUM; how <= SEGOPS_MAX; how += SEGOPS_MAX) {
        assert_ok(
            segops_segment_reduce(x, SEGOPS_F16, rows, width, &segments, how, NULL, out, NULL));
        assert_int_equal(half_at(out, width - 1), TWO);
        assert_int_equal(half_at(out, 2 * width - 1), ONE);
        assert_ok(segops_segment_reduce_backward(out, x, out, SEGOPS_F16, rows, width, &segments,
                                                 how, grad_x, NULL));
        assert_int_equal(half_at(grad_x, last), ONE);
        assert_int_equal(half_at(grad_x, last - width), TWO);
        assert_int_equal(half_at(grad_x, last - 2 * width), how == SEGOPS_SUM ? TWO : 0);
    }
    segment_free_all();
}

static void inputs_past_2_31_elements(void **state) {
    (void)state;
    require_real_gpu();
    check_past_2_31(1, false);
    check_past_2_31(1, true);
    check_past_2_31(520, false);
}

#define TEST(name) cmocka_unit_test_teardown(name, segment_teardown)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(fill_goes_to_empty_segments_only),
        TEST(fill_is_rounded_once),
        TEST(nan_spreads_and_infinity_is_a_value),
        TEST(halves_accumulate_in_f32),
        TEST(bad_indices_are_flagged),
        TEST(gradients_are_shared_equally),
        TEST(error_does_not_grow_with_length),
        TEST(count_is_the_largest_id_plus_one),
        TEST(bad_calls_name_their_fault),
        TEST(inputs_past_2_31_elements),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
