/* Segment reduce on seeded inputs against the CPU: as served by default, and with each strategy. */
#include "tests/support/segment_case.h"

#include "base/types.h"
#include "tests/support/cache_samples.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *op, *settings;
    segops_type type;
    segops_reduction how;
    int64_t width;
    int shift;
} Forced;

static const Forced strategies[] = {
    {"segment_reduce", "strategy=direct", SEGOPS_F32, SEGOPS_SUM, 20, 0},
    {"segment_reduce", "strategy=direct,max_lanes=8,join_lanes=8,vector_bytes=8", SEGOPS_BF16,
     SEGOPS_MEAN, 128, 0},
    {"segment_reduce", "strategy=direct,columns=4,join_lanes=1", SEGOPS_F16, SEGOPS_MIN, 205, 1},
    {"segment_reduce", "strategy=staged,rows_per_thread=32,block_size=128", SEGOPS_F32, SEGOPS_SUM,
     1, 3},
    {"segment_reduce", "strategy=staged,rows_per_thread=16", SEGOPS_F16, SEGOPS_MEAN, 3, 1},
    {"segment_reduce", "strategy=staged,rows_per_thread=8", SEGOPS_I64, SEGOPS_MAX, 10, 0},
    {"segment_reduce", "strategy=local,max_lanes=2,rows_per_thread=8,blocks_per_sm=2", SEGOPS_F32,
     SEGOPS_MEAN, 20, 0},
    {"segment_reduce", "strategy=local,block_size=512,blocks_per_sm=1", SEGOPS_I32, SEGOPS_SUM, 1,
     1},
    /* The most registers, with the most threads. */
    {"segment_reduce", "strategy=direct,block_size=1024,blocks_per_sm=1", SEGOPS_F64, SEGOPS_MEAN,
     12, 0},

    {"segment_spread", "strategy=direct,gather=0", SEGOPS_F32, SEGOPS_MEAN, 35, 0},
    {"segment_spread", "strategy=direct,gather=1", SEGOPS_BF16, SEGOPS_SUM, 24, 0},
    {"segment_spread", "strategy=staged", SEGOPS_F16, SEGOPS_SUM, 1, 3},
    {"segment_spread", "strategy=staged,blocks_per_sm=2", SEGOPS_F32, SEGOPS_MEAN, 3, 1},
    {"segment_spread", "strategy=direct,block_size=1024,blocks_per_sm=1", SEGOPS_F64, SEGOPS_MEAN,
     6, 0},
    {"segment_spread", "strategy=flat", SEGOPS_F16, SEGOPS_MEAN, 9, 3},
    {"segment_spread", "strategy=flat,blocks_per_sm=2", SEGOPS_F32, SEGOPS_SUM, 42, 0},
    {"segment_spread", "strategy=flat,gather=1", SEGOPS_F32, SEGOPS_SUM, 35, 0},
    {"segment_route", "strategy=runs,blocks_per_sm=4", SEGOPS_BF16, SEGOPS_MAX, 80, 0},
    {"segment_route", "strategy=runs,block_size=128", SEGOPS_F32, SEGOPS_MIN, 35, 1},
    {"segment_route", "strategy=rows,blocks_per_sm=4", SEGOPS_BF16, SEGOPS_MAX, 24, 0},
    {"segment_route", "strategy=rows", SEGOPS_F32, SEGOPS_MIN, 35, 1},
    {"segment_route", "strategy=rows,block_size=1024,blocks_per_sm=1", SEGOPS_F64, SEGOPS_MAX, 1,
     0},
};

static bool is_forward(const Forced *forced) { return strcmp(forced->op, "segment_reduce") == 0; }

/* The variant picks the kind of indices, and whether rows or segments are the more. */
static SegmentCase case_for(const Forced *forced, segops *handle, int variant) {
    int64_t items = 900 + 15000 / forced->width;
    return (SegmentCase){.type = forced->type,
                         .index_type = variant / 2 % 2 ? SEGOPS_I32 : SEGOPS_I64,
                         .how = forced->how,
                         .by_ids = variant % 2,
                         .rows = variant % 5 == 4 ? items / 7 : items,
                         .width = forced->width,
                         .segments = items / (variant % 5 == 4 ? 1 : 3 + 40 * (variant % 3)),
                         .shift = forced->shift,
                         .fill = 3,
                         .handle = handle};
}

static void check_layouts(const Forced *forced, segops *handle) {
    for (int variant = 0; variant < 2 * LAYOUT_COUNT; variant++) {
        SegmentCase c = case_for(forced, handle, variant);
        segment_draw(&c, (Layout)(variant / 2), (uint64_t)variant);
        (is_forward(forced) ? segment_check_forward : segment_check_backward)(&c);
        segment_free_all();
    }
}

static void check_disorder(const Forced *forced, segops *handle) {
    for (int variant = 0; variant < 2 * DISORDER_COUNT; variant++) {
        SegmentCase c = case_for(forced, handle, variant);
        segment_draw(&c, variant % 4 == 1 ? LAYOUT_SKEWED : LAYOUT_EVEN, (uint64_t)variant);
        segment_disorder(&c, (Disorder)(variant / 2), (uint64_t)variant);
        (is_forward(forced) ? segment_check_forward : segment_check_backward)(&c);
        c.deterministic = true;
        if (is_forward(forced) && c.by_ids)
            segment_check_forward(&c);
        segment_free_all();
    }
}

static void strategy_is_right_and_safe(void **state) {
    require_device();
    const Forced *forced = *state;
    segops *handle = open_serving(forced->op, forced->settings);
    check_layouts(forced, handle);
    check_disorder(forced, handle);
    segops_close(handle);
}

static int64_t draw_size(uint64_t *seed, int64_t most) {
    return (int64_t)random_below(seed, (size_t)(most >> random_below(seed, 8)) + 1);
}

/* Each seed compiles its kernels once, and runs them on many sizes. */
static void check_seed(uint64_t seed) {
    static const segops_type types[] = {SEGOPS_F32, SEGOPS_F16, SEGOPS_BF16,
                                        SEGOPS_F64, SEGOPS_I32, SEGOPS_I64};
    static const int64_t widths[] = {1, 2, 3, 7, 8, 16, 31, 33, 100, 128, 264, 1433};
    SegmentCase c = {.type = types[seed % COUNT_OF(types)]};
    bool is_float = type_info[c.type].is_float;
    do
        c.how = (segops_reduction)random_below(&seed, 4);
    while (c.how == SEGOPS_MEAN && !is_float);
    c.width = widths[random_below(&seed, COUNT_OF(widths))];
    c.shift = random_below(&seed, 2) ? 0 : (int)random_below(&seed, 8);
    int64_t most = (device_is_emulated() ? 60000 : 300000) / c.width;
    for (int round = 0; round < 18; round++) {
        c.index_type = random_below(&seed, 2) ? SEGOPS_I32 : SEGOPS_I64;
        c.by_ids = random_below(&seed, 2);
        c.rows = draw_size(&seed, most);
        c.segments = draw_size(&seed, most);
        c.fill = (Number)random_below(&seed, 3) - 1;
        segment_draw(&c, (Layout)(round % LAYOUT_COUNT), seed);
        if (round >= 12)
            segment_disorder(&c, (Disorder)random_below(&seed, DISORDER_COUNT), seed);
        segment_check_forward(&c);
        if (is_float)
            segment_check_backward(&c);
        segment_free_all();
    }
}

static void seeded_calls_match_the_cpu(void **state) {
    require_device();
    for (uint64_t seed = 0; seed < 4; seed++)
        check_seed(*(const uint64_t *)*state + seed);
}

static void empty_shapes_still_check_indices(void **state) {
    (void)state;
    require_device();
    for (int zeros = 1; zeros < 32; zeros++) {
        SegmentCase c = {SEGOPS_F32,
                         SEGOPS_I32,
                         zeros % 3 ? SEGOPS_MAX : SEGOPS_MEAN,
                         zeros & 8,
                         .rows = zeros & 1 ? 0 : 700,
                         .width = zeros & 2 ? 0 : 4,
                         .segments = zeros & 4 ? 0 : 90};
        segment_draw(&c, LAYOUT_STRAY, (uint64_t)zeros);
        if (zeros & 16)
            segment_disorder(&c, DISORDER_SHUFFLED, 1);
        segment_check_forward(&c);
        segment_check_backward(&c);
        segment_free_all();
    }
}

static void same_call_gives_same_bits(void **state) {
    (void)state;
    require_device();
    for (int variant = 0; variant < 4; variant++) {
        int64_t width = variant % 2 ? 128 : 1;
        SegmentCase c = {SEGOPS_F32, SEGOPS_I64, SEGOPS_SUM, variant / 2, .rows = 200000 / width,
                         width,      9};
        c.deterministic = c.by_ids;
        segment_draw(&c, LAYOUT_SKEWED, 1);
        if (c.by_ids)
            segment_disorder(&c, DISORDER_SHUFFLED, 1);
        for (int64_t i = 0; i < c.rows * width; i++)
            ((Number *)c.x)[i] = (Number)(i * 7919 % 1009) / 7; /* so that the order matters */
        int flags;
        const Number *first = segment_forward(&c, &flags);
        for (int repeat = 0; repeat < 3; repeat++)
            segment_assert_equal(&c, segment_forward(&c, &flags), first, c.segments * width);
        segment_free_all();
    }
}

static void check_scratch_bound(const char *name, const char *settings) {
    static const int64_t sizes[][3] = {{1 << 26, 1, 1 << 22}, {2708, 1433, 7},
                                       {1 << 20, 128, 1},     {300, 1 << 20, 300},
                                       {10, 256, 1 << 22},    {1LL << 33, 3, 9}};
    segops *handle = open_serving(name, settings);
    segops_op *op;
    assert_ok(segops_find(handle, name, &op));
    bool is_spread = strcmp(name, "segment_spread") == 0;
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        int64_t rows = sizes[i / 2][0], width = sizes[i / 2][1], segments = sizes[i / 2][2];
        int64_t by_ids = i % 2, how = is_spread ? SEGOPS_MEAN : 0;
        const int64_t shape[] = {SEGOPS_F16, how, by_ids, SEGOPS_I32, 16, rows, width, segments};
        segops_choice choice = SEGOPS_INIT(segops_choice);
        assert_ok(segops_lookup(op, shape, COUNT_OF(shape), &choice));
        int64_t input_rows = rows + (strcmp(name, "segment_route") == 0 ? segments : 0);
        int64_t when_sorted = is_spread ? 0 : input_rows * width * 2 / 50 + (1 << 20);
        int64_t to_sort =
            (4 * rows + 4 * (int64_t)sqrt((double)rows) * width + 530000) * (rows >> 32 ? 8 : 4);
        int64_t to_count = segments * (rows >> 32 ? 8 : 4) + 512;
        assert_in_range(choice.scratch_bytes, 0,
                        when_sorted + by_ids * (is_spread ? to_count : to_sort));
    }
    segops_close(handle);
}

static void scratch_stays_under_its_bound(void **state) {
    (void)state;
    require_device();
    check_scratch_bound("segment_reduce", "block_size=128,blocks_per_sm=16,max_lanes=128");
    check_scratch_bound("segment_spread", "");
    check_scratch_bound("segment_route", "block_size=128,blocks_per_sm=32");
}

static void some_default_serves_every_shape(void **state) {
    (void)state;
    require_device();
    static const char *const names[] = {"segment_reduce", "segment_spread", "segment_route"};
    segops *handle;
    const char *const no_caches[] = {NULL};
    assert_ok(segops_open(&(segops_options){sizeof(segops_options), .caches = no_caches}, &handle));
    uint64_t seed = 1;
    for (int i = 0; i < 3000; i++) {
        segops_op *op;
        assert_ok(segops_find(handle, names[i % 3], &op));
        int64_t type = SEGOPS_F16 + (int64_t)random_below(&seed, 4);
        int64_t how = (int64_t)random_below(&seed, i % 3 == 2 ? 1 : 2);
        int64_t width = draw_size(&seed, INT64_C(1) << random_below(&seed, 34));
        int64_t most = (INT64_C(1) << 35) / (width + 1);
        int64_t rows = draw_size(&seed, most >> random_below(&seed, 30));
        int64_t segments = draw_size(&seed, most >> random_below(&seed, 30));
        const int64_t shape[] = {type, how,   i % 2,   SEGOPS_I64, 2 << random_below(&seed, 4),
                                 rows, width, segments};
        segops_choice choice = SEGOPS_INIT(segops_choice);
        assert_ok(segops_lookup(op, shape, COUNT_OF(shape), &choice));
    }
    segops_close(handle);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        {"seeded_from_0", seeded_calls_match_the_cpu, .initial_state = &(uint64_t){0}},
        {"seeded_from_4", seeded_calls_match_the_cpu, .initial_state = &(uint64_t){4}},
        {"seeded_from_8", seeded_calls_match_the_cpu, .initial_state = &(uint64_t){8}},
        cmocka_unit_test(empty_shapes_still_check_indices),
        cmocka_unit_test(same_call_gives_same_bits),
        cmocka_unit_test(scratch_stays_under_its_bound),
        cmocka_unit_test(some_default_serves_every_shape),
    };
    struct CMUnitTest each_strategy[COUNT_OF(strategies)];
    for (size_t i = 0; i < COUNT_OF(strategies); i++)
        each_strategy[i] = (struct CMUnitTest){
            format_text("forced %s %s", strategies[i].op, strategies[i].settings),
            strategy_is_right_and_safe, .initial_state = (void *)&strategies[i]};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    int failed = cmocka_run_group_tests(each_strategy, NULL, NULL);
    return failed + cmocka_run_group_tests(tests, NULL, NULL);
}
