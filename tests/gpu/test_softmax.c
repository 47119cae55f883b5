#include "base/types.h"
#include "tests/support/driver_extras.h"
#include "tests/support/segment_case.h"
#include "tuner/search/rng.h"

#include <math.h>

/* A case's `x` is the input, and a copy of the same size stands for the upstream gradient. */

static const segops_type types[] = {SEGOPS_F32, SEGOPS_BF16, SEGOPS_F16, SEGOPS_F64};

/* ---- On the CPU ---- */

/* Each element's result, and the size against which its error is judged. */
typedef struct {
    Number *values, *scales;
} Expected;

/* The softmax of x; or with `grad`, the gradient for the forward result x. */
static Expected on_cpu(const SegmentCase *c, const Number *x, const Number *grad) {
    const int64_t count = c->rows * c->width, *of_row = segment_of_rows(c);
    struct {
        Number max, sum, sum_of_sizes;
        bool seen;
    } *totals = segment_host_array(c->segments * c->width, sizeof *totals), *total;
    Expected e = {segment_host_array(count, sizeof(Number)),
                  segment_host_array(count, sizeof(Number))};
    for (int pass = 0; pass < 3; pass++)
        for (int64_t i = 0; i < count; i++) {
            if (of_row[i / c->width] < 0)
                continue;
            total = &totals[of_row[i / c->width] * c->width + i % c->width];
            if (pass == 0) {
                total->max = total->seen && total->max >= x[i] ? total->max : x[i];
                total->seen = true;
                continue;
            }
            const Number term = grad ? x[i] * grad[i] : exp((double)(x[i] - total->max));
            if (pass == 1) {
                total->sum += term;
                total->sum_of_sizes += fabsl(term);
            } else {
                e.values[i] = grad ? x[i] * (grad[i] - total->sum) : term / total->sum;
                e.scales[i] =
                    grad ? fabsl(x[i]) * (fabsl(grad[i]) + total->sum_of_sizes) : e.values[i];
            }
        }
    for (int64_t i = segment_offsets_decrease(c) ? 0 : count; i < count; i++)
        e.values[i] = NAN;
    return e;
}

static void assert_close(const SegmentCase *c, const char *what, const Number *got, Expected e) {
    const Number rounding = c->type == SEGOPS_BF16 ? 0x1p-8 : c->type == SEGOPS_F16 ? 0x1p-11 : 0;
    const Number error = c->type == SEGOPS_F64 ? 1e-13 : 1e-5;
    const Number least = c->type == SEGOPS_F16 ? 0x1p-24 : c->type == SEGOPS_F64 ? 0 : 1e-37;
    for (int64_t i = 0; i < c->rows * c->width; i++) {
        const Number want = e.values[i];
        const Number slack =
            e.scales[i] > 0 ? rounding * fabsl(want) + error * e.scales[i] + least : 0;
        if (isnan(want) ? !isnan(got[i]) : !(got[i] == want || fabsl(got[i] - want) <= slack))
            fail_msg("%s, %s %ld x %ld in %ld segments by %s: [%ld, %ld] is %Lg, not %Lg", what,
                     type_info[c->type].name, c->rows, c->width, c->segments,
                     c->by_ids ? "ids" : "offsets", i / c->width, i % c->width, got[i], want);
    }
}

/* ---- On the device ---- */

static void *new_result(const SegmentCase *c) {
    const size_t size = (size_t)type_info[c->type].bytes;
    return device_alloc((size_t)(c->rows * c->width) * size, (size_t)(c->shift % 3) * size);
}

/* Forward, or with `grad` backward. */
static Number *on_device(const SegmentCase *c, const Number *x, const Number *grad,
                         segops *handle) {
    const int64_t count = c->rows * c->width;
    const segops_segments segments = segment_upload_indices(c);
    const void *input = segment_upload(c, x, count);
    const void *upstream = grad ? segment_upload(c, grad, count) : NULL;
    void *result = new_result(c);
    char *explanation = NULL;
    segops_call call = {.size = sizeof call, .handle = handle};
    call.status = device_upload(&(int32_t){0}, sizeof(int32_t), 0);
    for (int explains = handle != NULL; explains >= 0; explains--) {
        call.explain = explains ? &explanation : NULL;
        assert_ok(grad ? segops_segment_softmax_backward(upstream, input, c->type, c->rows,
                                                         c->width, &segments, result, &call)
                       : segops_segment_softmax(input, c->type, c->rows, c->width, &segments,
                                                result, &call));
    }
    assert_true(!handle || was_served(explanation));
    segment_assert_flags(c, device_int(call.status));
    return segment_download(c, result, count);
}

/* `settings` may be NULL. */
static void check(const SegmentCase *c, const char *settings) {
    segops *forward = settings ? open_serving("segment_softmax", settings) : NULL;
    segops *backward = settings ? open_serving("segment_softmax_backward", settings) : NULL;
    const Number *out = on_device(c, c->x, NULL, forward);
    assert_close(c, "forward", out, on_cpu(c, c->x, NULL));

    Number *grad = segment_host_array(c->rows * c->width, sizeof *grad);
    for (int64_t i = 0; i < c->rows * c->width; i++)
        grad[i] = (Number)(i * 7919 % 31 - 12) / 4;
    assert_close(c, "backward", on_device(c, out, grad, backward), on_cpu(c, out, grad));
    if (settings) {
        segops_close(forward);
        segops_close(backward);
    }
    segment_free_all();
}

/* Without NaN and infinities, one of which would hide all of a long segment. */
static void draw_finite(SegmentCase *c, Layout layout, uint64_t seed) {
    segment_draw(c, layout, seed);
    Number *x = (Number *)c->x;
    for (int64_t i = 0; i < c->rows * c->width; i++)
        x[i] = isfinite(x[i]) ? x[i] : 1;
}

static SegmentCase sized(int64_t rows, int64_t width, int64_t segments) {
    return (SegmentCase){SEGOPS_F32, SEGOPS_I64, .rows = rows, .width = width,
                         .segments = segments};
}

/* ---- Tests ---- */

static void special_values_act_as_in_a_plain_softmax(void **state) {
    (void)state;
    require_device();
    const Number x[] = {9, 3,   3, -INFINITY, 5,    -INFINITY, -INFINITY,
                        1, NAN, 1, INFINITY,  -6e4, 6e4,       NAN};
    const Number expected[] = {0, 0.5, 0.5, 0, 1, NAN, NAN, NAN, NAN, NAN, NAN, 0, 1, 0};
    const int64_t offsets[] = {1, 3, 3, 5, 7, 9, 11, 13};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        SegmentCase c = sized(COUNT_OF(x), 1, COUNT_OF(offsets) - 1);
        c.type = types[t], c.indices = offsets;
        segment_assert_equal(&c, on_device(&c, x, NULL, NULL), expected, c.rows);
    }
}

/* Columns: a single finite value, none, a NaN, an infinity, and values far below 0. */
static void special_values_cross_tiles(void **state) {
    (void)state;
    require_device();
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        SegmentCase c = sized(9000, 5, 2);
        Number *x = segment_host_array(c.rows * c.width, sizeof *x);
        for (int64_t i = 0; i < c.rows * c.width; i++)
            x[i] = i % 5 == 4 ? -4096 - 32 * (Number)(i % 2) : -INFINITY;
        for (int64_t row = 40; row < c.rows; row += 5000)
            x[row * 5] = -512, x[row * 5 + 2] = NAN, x[row * 5 + 3] = INFINITY;
        c.type = types[t], c.x = x, c.indices = (const int64_t[]){0, 100, 9000};
        check(&c, NULL);
    }
}

static void sizes_may_be_zero(void **state) {
    (void)state;
    require_device();
    for (int i = 0; i < 16; i++) {
        SegmentCase c = sized(i & 1 ? 0 : 3000, i & 2 ? 0 : 2, i & 4 ? 0 : 3);
        c.by_ids = i & 8;
        segment_draw(&c, LAYOUT_STRAY, (uint64_t)i);
        check(&c, NULL);
    }
}

static void random_calls_match_the_cpu(void **state) {
    (void)state;
    require_device();
    static const int64_t widths[] = {1, 3, 8, 40, 2, 17, 1, 12, 32, 65, 4, 300};
    const bool is_quick = device_is_emulated();
    Rng rng = {.seed = 5};
    for (int trial = 0; trial < (is_quick ? 96 : 192); trial++) {
        const int64_t width = widths[trial % (is_quick ? 4 : 12)];
        const size_t most = ((size_t)1 << (11 + rng_below(&rng, is_quick ? 6 : 9))) / (size_t)width;
        SegmentCase c = sized(1 + (int64_t)rng_below(&rng, most), width, 0);
        c.segments = 1 + (int64_t)rng_below(&rng, 1 + ((size_t)c.rows * 2 >> rng_below(&rng, 12)));
        c.type = types[width == 3 || width == 40 ? rng_below(&rng, 2) : 0];
        c.index_type = rng_below(&rng, 2) ? SEGOPS_I32 : SEGOPS_I64;
        c.by_ids = rng_below(&rng, 2);
        c.shift = rng_below(&rng, 2) ? 0 : (int)rng_below(&rng, 9);
        (trial % 3 ? draw_finite : segment_draw)(&c, (Layout)rng_below(&rng, LAYOUT_COUNT),
                                                 (uint64_t)trial);
        if (rng_below(&rng, c.by_ids ? 2 : 6) == 0)
            segment_disorder(&c, (Disorder)rng_below(&rng, DISORDER_COUNT), (uint64_t)trial);
        check(&c, NULL);
    }
}

static void all_types_take_ids_in_any_order(void **state) {
    (void)state;
    require_device();
    for (int way = 0; way < DISORDER_COUNT; way++) {
        SegmentCase c = sized(5000, 8, way % 2 ? 70000 : 256);
        c.type = types[way % 4], c.by_ids = true;
        draw_finite(&c, way < 3 ? LAYOUT_SKEWED : LAYOUT_STRAY, (uint64_t)way);
        segment_disorder(&c, (Disorder)way, 1);
        check(&c, NULL);
    }
}

static void every_parameter_matches_the_cpu(void **state) {
    (void)state;
    require_device();
    static const struct {
        int64_t rows, width;
        const char *settings;
    } cases[] = {
        {300001, 1, "block_size=512,rows_per_thread=31,prefetch=2,cut_block_size=64"},
        {40001, 8, "block_size=128,rows_per_thread=15,prefetch=8,cut_block_size=256"},
        {3001, 36, "block_size=256,rows_per_thread=31,max_columns=16"},
        {3001, 31, "block_size=512,rows_per_thread=7,cut_block_size=64"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (Layout layout = 0; layout <= LAYOUT_GIANT; layout++) {
            SegmentCase c = sized(cases[i].rows, cases[i].width, cases[i].rows / 20);
            draw_finite(&c, layout, i);
            check(&c, cases[i].settings);
        }
}

/* With over 2048 tiles, each thread of the join has more than one batch of them. */
static void segments_cross_many_tiles(void **state) {
    (void)state;
    require_device();
    static const int64_t counts[] = {1, 40, 1500};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        SegmentCase c = sized(2100 * 28, 17, counts[i]);
        draw_finite(&c, i ? LAYOUT_SKEWED : LAYOUT_GIANT, i);
        check(&c, "block_size=128,rows_per_thread=7");
    }
}

/* A tile of these settings has 896 rows, a warp 224 and a thread 7. */
static void segments_end_at_the_edges_of_tiles(void **state) {
    (void)state;
    require_device();
    static const int64_t lengths[] = {7, 224, 895, 896, 897, 1792};
    for (size_t i = 0; i < 2 * COUNT_OF(lengths); i++) {
        SegmentCase c = sized(6 * 896, 1, 6 * 896 / lengths[i / 2] - (int64_t)(i % 2));
        draw_finite(&c, LAYOUT_EVEN, i);
        for (int64_t s = 0; s <= c.segments; s++)
            ((int64_t *)c.indices)[s] = (s + (int64_t)(i % 2)) * lengths[i / 2];
        check(&c, "block_size=128,rows_per_thread=7");
    }
}

static void a_replayed_graph_takes_new_ids(void **state) {
    (void)state;
    require_device();
    SegmentCase c = sized(20000, 2, 300);
    c.by_ids = true;
    draw_finite(&c, LAYOUT_SKEWED, 1);
    const segops_segments segments = segment_upload_indices(&c);
    const void *x = segment_upload(&c, c.x, c.rows * c.width);
    void *out = new_result(&c);
    TestGraph graph = graph_begin();
    assert_ok(segops_segment_softmax(x, c.type, c.rows, c.width, &segments, out,
                                     &(segops_call){sizeof(segops_call), .stream = graph.stream}));
    graph_end(&graph);
    for (uint64_t round = 0; round < 4; round++) {
        SegmentCase next = c;
        segment_draw(&next, LAYOUT_EVEN, round);
        if (round % 2)
            segment_disorder(&next, DISORDER_SHUFFLED, round);
        device_write((void *)segments.ids, next.indices, (size_t)c.rows * sizeof *next.indices);
        assert_cuda(cu.CtxSynchronize());
        graph_replay(&graph);
        assert_close(&next, "replay", segment_download(&c, out, c.rows * c.width),
                     on_cpu(&next, c.x, NULL));
    }
    graph_free(&graph);
}

static void expect_refusal(int error, const char *message) {
    assert_int_equal(error, SEGOPS_ERR_ARGUMENT);
    assert_contains(segops_last_error(), message);
}

static void bad_calls_name_their_fault(void **state) {
    (void)state;
    require_device();
    SegmentCase c = sized(4, 2, 2);
    draw_finite(&c, LAYOUT_EVEN, 1);
    segops_segments good = segment_upload_indices(&c), both = good;
    both.ids = good.offsets;
    void *x = segment_upload(&c, c.x, 8), *out = new_result(&c);
    expect_refusal(segops_segment_softmax(x, SEGOPS_I32, 4, 2, &good, out, NULL),
                   "f16, bf16, f32 or f64");
    expect_refusal(segops_segment_softmax(x, c.type, 4, 2, &both, out, NULL),
                   "either offsets or ids");
    expect_refusal(segops_segment_softmax(x, c.type, 4, 2, NULL, out, NULL),
                   "needs a segops_segments");
    expect_refusal(segops_segment_softmax(x, c.type, 4, -2, &good, out, NULL), "width is -2");
    expect_refusal(segops_segment_softmax(x, c.type, 4, 2, &good, x, NULL), "overlaps");
    expect_refusal(segops_segment_softmax_backward(x, NULL, c.type, 4, 2, &good, out, NULL),
                   "out is a null pointer");
}

static void rows_past_2_31(void **state) {
    (void)state;
    require_real_gpu();
    const int64_t giant = (int64_t)1 << 31;
    SegmentCase c = sized(giant + 5, 1, 2);
    c.type = SEGOPS_BF16, c.indices = (const int64_t[]){0, giant, giant + 4};
    const segops_segments segments = segment_upload_indices(&c);
    uint16_t *x = new_result(&c), *out = new_result(&c);
    device_fill(x, 0, (size_t)c.rows * sizeof *x);
    assert_ok(segops_segment_softmax(x, c.type, c.rows, 1, &segments, out, NULL));
    const Number expected[] = {0x1p-31, 0.25, 0.25, 0.25, 0.25, 0};
    segment_assert_equal(&c, segment_download(&c, out, 1), expected, 1);
    segment_assert_equal(&c, segment_download(&c, out + giant - 1, 6), expected, 6);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(special_values_act_as_in_a_plain_softmax, segment_teardown),
        cmocka_unit_test_teardown(special_values_cross_tiles, segment_teardown),
        cmocka_unit_test_teardown(sizes_may_be_zero, segment_teardown),
        cmocka_unit_test_teardown(random_calls_match_the_cpu, segment_teardown),
        cmocka_unit_test_teardown(all_types_take_ids_in_any_order, segment_teardown),
        cmocka_unit_test_teardown(every_parameter_matches_the_cpu, segment_teardown),
        cmocka_unit_test_teardown(segments_cross_many_tiles, segment_teardown),
        cmocka_unit_test_teardown(segments_end_at_the_edges_of_tiles, segment_teardown),
        cmocka_unit_test_teardown(a_replayed_graph_takes_new_ids, segment_teardown),
        cmocka_unit_test_teardown(bad_calls_name_their_fault, segment_teardown),
        cmocka_unit_test_teardown(rows_past_2_31, segment_teardown),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
