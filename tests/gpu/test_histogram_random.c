/* The histogram calls against the CPU, on seeded inputs and with every strategy. */
#include "base/types.h"
#include "tests/support/histogram_cases.h"

#include <float.h>
#include <jansson.h>

static const segops_type INTEGERS[] = {SEGOPS_U8, SEGOPS_I8, SEGOPS_I16, SEGOPS_I32, SEGOPS_I64};
static const segops_type FLOATS[] = {SEGOPS_F16, SEGOPS_BF16, SEGOPS_F32, SEGOPS_F64};

/* Evenly spread over the powers of two. */
static int64_t draw_size(uint64_t *state, int bits) {
    uint64_t limit = UINT64_C(2) << next_bits(state) % (uint64_t)bits;
    return (int64_t)(next_bits(state) % limit);
}

static HistogramCase draw_case(HistogramCall call, segops_type type, uint64_t *state) {
    HistogramCase test = {.call = call, .type = type, .seed = next_bits(state)};
    test.n = draw_size(state, device_is_emulated() ? 16 : 20);
    test.bins = draw_size(state, device_is_emulated() ? 17 : 21) + (call == CALL_HISTC);
    test.spread = next_bits(state) % SPREAD_COUNT;
    test.skip = next_bits(state) % 16;
    test.weight_skip = next_bits(state) % 2 ? test.skip : next_bits(state) % 16;
    test.find_range = next_bits(state) % 3 == 0;
    return test;
}

static void test_random_bincount(void **unused) {
    (void)unused;
    require_device();
    uint64_t state = 1;
    for (size_t i = 0; i < 16 * COUNT_OF(INTEGERS); i++) {
        HistogramCase test = draw_case(CALL_BINCOUNT, INTEGERS[i % COUNT_OF(INTEGERS)], &state);
        check_histogram(&test);
    }
}

static void test_random_weighted(void **unused) {
    (void)unused;
    require_device();
    static const segops_type pairs[][2] = {
        {SEGOPS_I64, SEGOPS_F32}, {SEGOPS_U8, SEGOPS_F32},   {SEGOPS_I32, SEGOPS_F64},
        {SEGOPS_I8, SEGOPS_F16},  {SEGOPS_I16, SEGOPS_BF16}, {SEGOPS_I32, SEGOPS_I64},
        {SEGOPS_I64, SEGOPS_U8},
    };
    uint64_t state = 2;
    for (size_t i = 0; i < 10 * COUNT_OF(pairs); i++) {
        HistogramCase test = draw_case(CALL_WEIGHTED, pairs[i % COUNT_OF(pairs)][0], &state);
        test.weight_type = pairs[i % COUNT_OF(pairs)][1];
        check_histogram(&test);
    }
}

static void test_random_histc_floats(void **unused) {
    (void)unused;
    require_device();
    static const double ranges[][2] = {
        {0, 1},        {-3.7, 41},       {1000, 1000.01},     {-1e-3, 65504},
        {0, 1e-42},    {1e-38, 3e-38},   {-FLT_MAX, FLT_MAX}, {1e-40, 3e38},
        {-1e25, 7e19}, {1e-25, 1.1e-25}, /* the rest are for f64 alone */
        {0, 1e-320},   {-1e-300, 0},     {-DBL_MAX, DBL_MAX}, {1, 1 + 1e-14},
    };
    uint64_t state = 3;
    for (size_t type = 0; type < COUNT_OF(FLOATS); type++)
        for (size_t i = 0; i < 2 * (FLOATS[type] == SEGOPS_F64 ? COUNT_OF(ranges) : 10); i++) {
            HistogramCase test = draw_case(CALL_HISTC, FLOATS[type], &state);
            test.lo = ranges[i / 2][0];
            test.hi = ranges[i / 2][1];
            check_histogram(&test);
        }
}

static void test_random_histc_integers(void **unused) {
    (void)unused;
    require_device();
    static const int64_t ranges[][2] = {
        {0, 1},
        {-100, 121},
        {3, 30000},
        {INT32_MIN, INT32_MAX},
        {-5, INT64_C(1) << 40},
        {INT64_MIN, INT64_MAX},
        {INT64_MAX - 1000, INT64_MAX},
        {INT64_MIN, 7},
    };
    uint64_t state = 4;
    for (size_t type = 0; type < COUNT_OF(INTEGERS); type++)
        for (size_t i = 0; i < 2 * COUNT_OF(ranges); i++) {
            HistogramCase test = draw_case(CALL_HISTC, INTEGERS[type], &state);
            test.int_lo = ranges[i / 2][0];
            test.int_hi = ranges[i / 2][1];
            check_histogram(&test);
        }
}

typedef struct {
    HistogramCall call;
    segops_type type, weight_type;
    int64_t n, bins;
    const char *settings;
} Forced;

static segops *open_forced(const Forced *forced) {
    static const char *const ops[] = {"bincount", "bincount_weighted", "histc"};
    const int64_t shape[] = {forced->type, forced->n, forced->bins, forced->weight_type};
    segops_op *op;
    char *text;
    assert_ok(segops_find(NULL, ops[forced->call], &op));
    assert_ok(segops_explain(op, shape, forced->call == CALL_BINCOUNT ? 3 : 4, &text));
    json_t *json = json_loads(text, 0, NULL);
    const char *bucket = json_string_value(json_object_get(json, "bucket"));
    segops *handle = open_serving_bucket(ops[forced->call], bucket, forced->settings);
    json_decref(json);
    segops_free(text);
    return handle;
}

static void check_with_scratch(const Forced *forced, size_t scratch_bytes) {
    HistogramCase test = {.call = forced->call,
                          .type = forced->type,
                          .weight_type = forced->weight_type,
                          .n = forced->n,
                          .bins = forced->bins,
                          .lo = -1,
                          .hi = 2,
                          .int_lo = -7,
                          .int_hi = 1000003,
                          .scratch_bytes = scratch_bytes,
                          .handle = open_forced(forced)};
    for (int spread = 0; spread < SPREAD_COUNT; spread++) {
        test.spread = spread;
        test.seed = 12345 + (uint64_t)spread;
        test.skip = (size_t)spread;
        test.find_range = spread % 2;
        check_histogram(&test);
    }
    segops_close(test.handle);
}

static void check_forced(const Forced *forced) { check_with_scratch(forced, 0); }

static void check_all_forced(const Forced *all, size_t count) {
    require_device();
    for (size_t i = 0; i < count; i++)
        check_forced(&all[i]);
}

static void test_strategies_counting(void **unused) {
    (void)unused;
    static const Forced all[] = {
        {CALL_BINCOUNT, SEGOPS_I32, 0, 70001, 1000, "strategy=smem,copies=4"},
        {CALL_BINCOUNT, SEGOPS_I32, 0, 20001, 77, "strategy=smem,alone=1"},
        {CALL_BINCOUNT, SEGOPS_I64, 0, 30001, 130001, "strategy=smem"},
        {CALL_BINCOUNT, SEGOPS_I8, 0, 70001, 100, "strategy=smem"},
        {CALL_BINCOUNT, SEGOPS_I32, 0, 100001, 50001, "strategy=cached,max_slots=2048"},
        {CALL_BINCOUNT, SEGOPS_I16, 0, 9001, 1999, "strategy=cached,alone=1"},
    };
    check_all_forced(all, COUNT_OF(all));
}

/* A block needs a few tiles before it renews its hot bins. */
static void test_strategies_packed(void **unused) {
    (void)unused;
    require_device();
    int64_t n = device_is_emulated() ? 250001 : 300001;
    check_forced(
        &(Forced){CALL_BINCOUNT, SEGOPS_I32, 0, n, 500001, "strategy=packed,block_size=256"});
}

static void test_strategies_histc(void **unused) {
    (void)unused;
    static const Forced all[] = {
        {CALL_HISTC, SEGOPS_F32, 0, 20001, 500, "strategy=smem,alone=1"},
        {CALL_HISTC, SEGOPS_F32, 0, 20001, 70001, "strategy=cached,alone=1"},
        {CALL_HISTC, SEGOPS_U8, 0, 20001, 300001, "strategy=smem"},
        {CALL_HISTC, SEGOPS_I64, 0, 50001, 40002, "strategy=packed,block_size=256"},
    };
    check_all_forced(all, COUNT_OF(all));
}

static void test_strategies_weighted(void **unused) {
    (void)unused;
    static const Forced all[] = {
        {CALL_WEIGHTED, SEGOPS_I32, SEGOPS_F32, 16001, 300, "strategy=smem,copies=4,alone=1"},
        {CALL_WEIGHTED, SEGOPS_I32, SEGOPS_F32, 30001, 20001, "strategy=smem"},
        {CALL_WEIGHTED, SEGOPS_I64, SEGOPS_F64, 50001, 9001, "strategy=cached,max_slots=2048"},
        {CALL_WEIGHTED, SEGOPS_I32, SEGOPS_F32, 9001, 70001, "strategy=cached,alone=1"},
        {CALL_WEIGHTED, SEGOPS_I32, SEGOPS_F32, 1001, 99, ""}, /* a block for each bin */
    };
    check_all_forced(all, COUNT_OF(all));
}

/* The tables of a real GPU's blocks must fit in half the input. */
static void test_strategies_merged(void **unused) {
    (void)unused;
    require_device();
    int64_t n = device_is_emulated() ? 150001 : 1500001;
    const Forced all[] = {
        {CALL_BINCOUNT, SEGOPS_I64, 0, n, 70001, "strategy=smem,merge=1"},
        {CALL_BINCOUNT, SEGOPS_I64, 0, n, 40003, "strategy=packed,merge=1"},
        {CALL_HISTC, SEGOPS_F32, 0, n, 9001, "strategy=smem,merge=1"},
    };
    check_all_forced(all, COUNT_OF(all));
    check_with_scratch(&all[0], 256);
}

static void test_strategies_partition(void **unused) {
    (void)unused;
    static const Forced all[] = {
        {CALL_BINCOUNT, SEGOPS_I32, 0, 5 << 15, 1000003, "strategy=partition"},
        {CALL_BINCOUNT, SEGOPS_I64, 0, 4 << 15, 1 << 18, "strategy=partition"},
        {CALL_BINCOUNT, SEGOPS_I16, 0, 140001, 31, "strategy=partition"},
        {CALL_HISTC, SEGOPS_F32, 0, 100001, 300001, "strategy=partition"},
        {CALL_HISTC, SEGOPS_I64, 0, 100001, 70001, "strategy=partition"},
    };
    check_all_forced(all, COUNT_OF(all));
}

/* A tile takes a little over 64 KiB: so room for two at a time, for one, and for none. */
static void test_strategies_partition_in_pieces(void **unused) {
    (void)unused;
    require_device();
    Forced forced = {CALL_BINCOUNT, SEGOPS_I32, 0, (6 << 15) + 77, 100003, "strategy=partition"};
    const size_t sizes[] = {150000, 80000, 256};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        check_with_scratch(&forced, sizes[i]);
}

/* One call each, so that they are quick under compute-sanitizer. */
static void check_once(Forced forced, Spread spread, size_t scratch_bytes) {
    require_device();
    segops *handle = open_forced(&forced);
    check_histogram(&(HistogramCase){.call = forced.call,
                                     .type = forced.type,
                                     .n = forced.n,
                                     .bins = forced.bins,
                                     .spread = spread,
                                     .seed = 1,
                                     .scratch_bytes = scratch_bytes,
                                     .handle = handle});
    segops_close(handle);
}

/* Two pieces, the second with a heavy part, and a rest. */
static void test_once_partition(void **unused) {
    (void)unused;
    check_once((Forced){CALL_BINCOUNT, SEGOPS_I32, 0, (4 << 15) + 77, 9001, "strategy=partition"},
               SPREAD_PADDED, 150000);
}

static void test_once_packed(void **unused) {
    (void)unused;
    check_once((Forced){CALL_BINCOUNT, SEGOPS_I32, 0, 140001, 2501, "strategy=packed,merge=1"},
               SPREAD_SKEWED, 0);
}

static void test_once_alone(void **unused) {
    (void)unused;
    check_once((Forced){CALL_BINCOUNT, SEGOPS_I32, 0, 20001, 900001, "strategy=cached,alone=1"},
               SPREAD_PADDED, 0);
}

/* More tiles than a block has threads, and more parts than get 32 copies of a counter. */
static void test_large_partitions(void **unused) {
    (void)unused;
    require_real_gpu();
    HistogramCase test = {.call = CALL_BINCOUNT,
                          .type = SEGOPS_I32,
                          .n = (1 << 25) + (1 << 21) + 5,
                          .bins = 25000001,
                          .spread = SPREAD_PADDED,
                          .seed = 1,
                          .handle = open_serving("bincount", "strategy=partition")};
    check_histogram(&test);
    test.n = 1 << 24, test.bins = 1 << 21, test.spread = SPREAD_SKEWED;
    test.scratch_bytes = 10 << 20;
    check_histogram(&test);
    segops_close(test.handle);
}

/* Keys too wide for 32 bits. */
static void test_many_bins(void **unused) {
    (void)unused;
    require_real_gpu();
    check_histogram(&(HistogramCase){.call = CALL_WEIGHTED,
                                     .type = SEGOPS_I64,
                                     .weight_type = SEGOPS_F64,
                                     .n = 300001,
                                     .bins = (1 << 24) + 9,
                                     .spread = SPREAD_SKEWED,
                                     .seed = 1});
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_bincount),
        cmocka_unit_test(test_random_weighted),
        cmocka_unit_test(test_random_histc_floats),
        cmocka_unit_test(test_random_histc_integers),
        cmocka_unit_test(test_strategies_counting),
        cmocka_unit_test(test_strategies_packed),
        cmocka_unit_test(test_strategies_histc),
        cmocka_unit_test(test_strategies_weighted),
        cmocka_unit_test(test_strategies_merged),
        cmocka_unit_test(test_strategies_partition),
        cmocka_unit_test(test_strategies_partition_in_pieces),
        cmocka_unit_test(test_once_partition),
        cmocka_unit_test(test_once_packed),
        cmocka_unit_test(test_once_alone),
        cmocka_unit_test(test_large_partitions),
        cmocka_unit_test(test_many_bins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
