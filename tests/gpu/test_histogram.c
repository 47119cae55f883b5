/* The histogram calls on known answers, bad arguments and very large inputs. */
#include "base/types.h"
#include "tests/support/device.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* An array's device copy, its type and its length, as the calls take them. */
#define INPUT(type, c_type, ...)                                                                   \
    device_upload((c_type[]){__VA_ARGS__}, sizeof((c_type[]){__VA_ARGS__}), 0), type,              \
        (int64_t)COUNT_OF(((c_type[]){__VA_ARGS__}))
#define F32S(...) INPUT(SEGOPS_F32, float, __VA_ARGS__)
#define F64S(...) INPUT(SEGOPS_F64, double, __VA_ARGS__)
#define I32S(...) INPUT(SEGOPS_I32, int32_t, __VA_ARGS__)
#define I64S(...) INPUT(SEGOPS_I64, int64_t, __VA_ARGS__)

#define assert_counts(...)                                                                         \
    do {                                                                                           \
        int64_t expected[] = {__VA_ARGS__};                                                        \
        for (size_t bin = 0; bin < COUNT_OF(expected); bin++)                                      \
            assert_int_equal(count_at(out, (int64_t)bin), expected[bin]);                          \
    } while (0)

#define assert_refused(call, code, words)                                                          \
    do {                                                                                           \
        assert_int_equal(call, code);                                                              \
        assert_contains(segops_last_error(), words);                                               \
    } while (0)

enum { OUT_BINS = 65536 };

static int64_t *new_output(void) {
    require_device();
    return device_alloc(OUT_BINS * sizeof(int64_t), 0);
}

static int free_device(void **state) {
    (void)state;
    device_free_all();
    return 0;
}

static int64_t count_at(const int64_t *out, int64_t bin) {
    int64_t count;
    device_read(&count, out + bin, sizeof count);
    return count;
}

static void *filled(int byte, size_t bytes) {
    void *array = device_alloc(bytes, 0);
    device_fill(array, byte, bytes);
    return array;
}

static void test_each_value_once(void **state) {
    (void)state;
    int64_t *out = new_output(), bins;
    static int32_t values[OUT_BINS];
    static int64_t counts[OUT_BINS];
    for (int i = 0; i < OUT_BINS; i++)
        values[i] = i;
    void *x = device_upload(values, sizeof values, 0);
    assert_ok(segops_bincount_length(x, SEGOPS_I32, OUT_BINS, 0, &bins, NULL));
    assert_int_equal(bins, OUT_BINS);
    assert_ok(segops_bincount(x, SEGOPS_I32, OUT_BINS, NULL, 0, bins, out, NULL));
    device_read(counts, out, sizeof counts);
    for (int i = 0; i < OUT_BINS; i++)
        assert_int_equal(counts[i], 1);
}

static void test_bytes_reach_255(void **state) {
    (void)state;
    int64_t *out = new_output(), bins;
    assert_ok(segops_bincount_length(INPUT(SEGOPS_U8, uint8_t, 0, 255, 255), 0, &bins, NULL));
    assert_int_equal(bins, 256);
    assert_ok(segops_bincount(INPUT(SEGOPS_U8, uint8_t, 0, 255, 255), NULL, 0, bins, out, NULL));
    assert_counts(1, [255] = 2);
}

static void test_empty_input(void **state) {
    (void)state;
    int64_t *out = new_output(), bins;
    assert_ok(segops_bincount_length(NULL, SEGOPS_I32, 0, 0, &bins, NULL));
    assert_int_equal(bins, 0);
    assert_ok(segops_bincount(NULL, SEGOPS_I32, 0, NULL, 0, 0, NULL, NULL));
    assert_ok(segops_bincount_length(NULL, SEGOPS_I32, 0, 2, &bins, NULL));
    assert_int_equal(bins, 2);
    assert_ok(segops_bincount(NULL, SEGOPS_I32, 0, NULL, 0, bins, out, NULL));
    assert_counts(0, 0);
    out = new_output();
    assert_ok(segops_histc(NULL, SEGOPS_F32, 0, 3, 0, 0, out, NULL));
    assert_counts(0, 0, 0);
}

static void test_values_out_of_range(void **state) {
    (void)state;
    int64_t *out = new_output(), bins;
    int32_t flags;
    segops_call call = SEGOPS_INIT(segops_call);
    call.status = filled(0, sizeof flags);
    assert_ok(segops_bincount(I32S(-1, 0, 2, 3), NULL, 0, 3, out, &call));
    assert_counts(1, 0, 1);
    device_read(&flags, call.status, sizeof flags);
    assert_int_equal(flags, SEGOPS_FLAG_OUT_OF_RANGE);
    assert_refused(segops_bincount_length(I32S(-1, 0, 2, 3), 0, &bins, NULL), SEGOPS_ERR_DATA,
                   "negative");
    assert_refused(segops_bincount_length(I64S(INT64_MAX), 0, &bins, NULL), SEGOPS_ERR_DATA,
                   "9223372036854775807");
}

static void test_length_sees_every_element(void **state) {
    (void)state;
    require_device();
    enum { N = 100003 };
    const int64_t places[] = {0, 2, 3, 4099, N / 2, N - 2, N - 1};
    int32_t *x = (int32_t *)filled(0, (N + 1) * sizeof *x) + 1;
    for (int32_t i = 0; i < (int32_t)COUNT_OF(places); i++) {
        int64_t bins;
        device_write(x + places[i], &(int32_t){i + 1}, sizeof *x);
        assert_ok(segops_bincount_length(x, SEGOPS_I32, N, 4, &bins, NULL));
        assert_int_equal(bins, i < 2 ? 4 : i + 2);
    }
}

static void test_weights_that_are_not_finite(void **state) {
    (void)state;
    void *out = new_output();
    const float weights[] = {1,         INFINITY,  INFINITY, 1,        NAN,
                             -INFINITY, 0x1p-149F, FLT_MAX,  0x1p-149F};
    float sums[5];
    assert_ok(segops_bincount(I32S(0, 0, 1, 2, 2, 1, 3, 4, 3),
                              device_upload(weights, sizeof weights, 0), SEGOPS_F32, 5, out, NULL));
    device_read(sums, out, sizeof sums);
    assert_true(sums[0] == INFINITY && isnan(sums[1]) && isnan(sums[2]));
    assert_true(sums[3] == 0x1p-148F && sums[4] == FLT_MAX);
}

static void test_histc_multiplies_then_divides(void **state) {
    (void)state;
    int64_t *out = new_output();
    assert_ok(segops_histc(F32S(1, 2, 4), 41, 0, 41, out, NULL));
    assert_counts(0, 1, 1, 0, 1, [40] = 0);
}

static void test_histc_of_integers_is_exact(void **state) {
    (void)state;
    int64_t *out = new_output();
    assert_ok(segops_histc(I32S(0, 1, 2, 6, 7, 12, 13), 7, 0, 12, out, NULL));
    assert_counts(2, 1, 0, 1, 1, 0, 1);
    assert_ok(segops_histc(INPUT(SEGOPS_I8, int8_t, -50, -1, 0, 49), 4, -50, 50, out, NULL));
    assert_counts(1, 1, 1, 1);
    assert_ok(segops_histc_int(I64S(INT64_MIN, -1, 0, INT64_MAX), 2, 0, 0, out, NULL));
    assert_counts(2, 2);
}

static void test_histc_ignores_what_is_not_finite(void **state) {
    (void)state;
    int64_t *out = new_output();
    for (int hi = 0; hi <= 1; hi++) {
        assert_ok(segops_histc(F32S(NAN, -INFINITY, 0, 1, INFINITY), 2, 0, hi, out, NULL));
        assert_counts(1, 1);
    }
    assert_ok(segops_histc(F32S(NAN, INFINITY), 2, 0, 0, out, NULL));
    assert_counts(0, 0);
}

static void test_histc_finds_the_range(void **state) {
    (void)state;
    int64_t *out = new_output();
    assert_ok(segops_histc(F32S(1, 2, 3, 9), 4, 7, 7, out, NULL));
    assert_counts(2, 1, 0, 1);
    assert_ok(segops_histc(F32S(5, 5), 3, 0, 0, out, NULL));
    assert_counts(0, 2, 0);
    assert_ok(segops_histc(F32S(0x1p24F), 5, 0, 0, out, NULL));
    assert_counts(0, 0, 1, 0, 0);
    assert_ok(segops_histc(F64S(-DBL_MAX), 4, 0, 0, out, NULL));
    assert_counts(0, 0, 1, 0);
    assert_ok(segops_histc_int(I64S(INT64_MAX), 4, 0, 0, out, NULL));
    assert_counts(0, 0, 1, 0);
}

static void test_bad_arguments(void **state) {
    (void)state;
    int64_t *out = new_output(), bins;
    const int bad = SEGOPS_ERR_ARGUMENT;
    assert_refused(segops_bincount(F32S(1), NULL, 0, 2, out, NULL), bad, "not f32");
    assert_refused(segops_bincount(out, (segops_type)99, 1, NULL, 0, 2, out, NULL), bad, "unknown");
    assert_refused(segops_bincount(I32S(1), out + 9, SEGOPS_B128, 2, out, NULL), bad, "not b128");
    assert_refused(segops_bincount(I32S(1), NULL, 0, -1, out, NULL), bad, "bins");
    assert_refused(segops_bincount(out + 1, SEGOPS_I64, 4, NULL, 0, 2, out, NULL), bad, "overlap");
    assert_refused(segops_bincount_length(I32S(1), -1, &bins, NULL), bad, "minlength");
    assert_refused(segops_histc(F32S(1), 0, 0, 1, out, NULL), bad, "bins");
    assert_refused(segops_histc(F32S(1), 2, 1, 0, out, NULL), bad, "above the upper");
    assert_refused(segops_histc(F32S(1), 2, 0, NAN, out, NULL), bad, "not finite");
    assert_refused(segops_histc(F32S(1), 2, 0, 1e39, out, NULL), bad, "not finite in f32");
    assert_refused(segops_histc(F32S(1), 2, 1, 1 + 1e-9, out, NULL), bad, "round to one");
    assert_refused(segops_histc(I32S(1), 2, 0, 1.5, out, NULL), bad, "fractional");
    assert_refused(segops_histc(I64S(1), 2, 0, 0x1p63, out, NULL), bad, "does not fit");
    assert_refused(segops_histc_int(I64S(1), 2, 1, 0, out, NULL), bad, "above the upper");
    assert_refused(segops_histc_int(F32S(1), 2, 0, 1, out, NULL), bad, "not f32");
}

static void test_large_count_past_f32(void **state) {
    (void)state;
    require_real_gpu();
    int64_t *out = new_output(), n = (1 << 25) + 1;
    float *halves = malloc((size_t)n * sizeof *halves);
    assert_non_null(halves);
    for (int64_t i = 0; i < n; i++)
        halves[i] = 0.5F;
    void *x = device_upload(halves, (size_t)n * sizeof *halves, 0);
    free(halves);
    assert_ok(segops_histc(x, SEGOPS_F32, n, 2, 0, 1, out, NULL));
    assert_counts(0, 33554433);
}

static void test_large_count_past_u32(void **state) {
    (void)state;
    require_real_gpu();
    int64_t *out = new_output(), n = (INT64_C(1) << 32) + 5, bins;
    int16_t *x = filled(0, (size_t)n * sizeof *x);
    device_write(x + n - 1, &(int16_t){2}, sizeof *x);
    assert_ok(segops_bincount_length(x, SEGOPS_I16, n, 0, &bins, NULL));
    assert_int_equal(bins, 3);
    const int64_t lengths[] = {3, 1 << 18, 1 << 24};
    int64_t *many = device_alloc(sizeof *many << 24, 0);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        assert_ok(segops_bincount(x, SEGOPS_I16, n, NULL, 0, lengths[i], many, NULL));
        assert_int_equal(count_at(many, 0), n - 1);
        assert_int_equal(count_at(many, 2), 1);
    }
    assert_ok(segops_histc(x, SEGOPS_U8, 2 * n, 2, 0, 0, out, NULL));
    assert_counts(2 * n - 1, 1);
}

static void test_large_number_of_bins(void **state) {
    (void)state;
    require_real_gpu();
    int64_t bins = (INT64_C(1) << 31) + 3, last = bins - 1;
    int64_t *out = device_alloc((size_t)bins * sizeof *out, 0);
    assert_ok(segops_bincount(I64S(last, 1, -1, bins, last), NULL, 0, bins, out, NULL));
    assert_counts(0, 1, 0, 0);
    assert_int_equal(count_at(out, last), 2);
}

static void test_large_sum_in_one_bin(void **state) {
    (void)state;
    require_real_gpu();
    void *out = new_output();
    int64_t n = 1 << 26;
    void *x = filled(0, (size_t)n * 4), *weights = filled(0x3f, (size_t)n * 4);
    float weight, sum;
    device_read(&weight, weights, sizeof weight);
    assert_ok(segops_bincount(x, SEGOPS_I32, n, weights, SEGOPS_F32, 500, out, NULL));
    device_read(&sum, out, sizeof sum);
    assert_true(fabs(sum / ((double)n * weight) - 1) < 1e-6);
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
#define TEST(name) cmocka_unit_test_teardown(name, free_device)
    const struct CMUnitTest tests[] = {
        TEST(test_each_value_once),
        TEST(test_bytes_reach_255),
        TEST(test_empty_input),
        TEST(test_values_out_of_range),
        TEST(test_length_sees_every_element),
        TEST(test_weights_that_are_not_finite),
        TEST(test_histc_multiplies_then_divides),
        TEST(test_histc_of_integers_is_exact),
        TEST(test_histc_ignores_what_is_not_finite),
        TEST(test_histc_finds_the_range),
        TEST(test_bad_arguments),
        TEST(test_large_count_past_f32),
        TEST(test_large_count_past_u32),
        TEST(test_large_number_of_bins),
        TEST(test_large_sum_in_one_bin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
