/* Segment reduce on ids in any order, and on offsets that decrease. */
#include "tests/support/segment_case.h"

#include "tests/support/driver_extras.h"

#include <math.h>

#define NUMBERS(...) ((const Number[]){__VA_ARGS__})
#define INDICES(...) ((const int64_t[]){__VA_ARGS__})

static void check_both_ways(const SegmentCase *c) {
    segment_check_forward(c);
    segment_check_backward(c);
    segment_free_all();
}

static void known_answers(void **state) {
    (void)state;
    require_device();
    int flags;
    SegmentCase c = {SEGOPS_F32, SEGOPS_I64, SEGOPS_SUM, true, 3, 1, 2, .x = NUMBERS(1, 2, 4, 8)};
    c.indices = INDICES(1, 0, 1);
    segment_assert_equal(&c, segment_forward(&c, &flags), NUMBERS(2, 5), 2);
    assert_int_equal(flags, 0);

    c.rows = 4;
    c.indices = INDICES(0, 1, -1, -1);
    segment_assert_equal(&c, segment_forward(&c, &flags), NUMBERS(1, 2), 2);
    assert_int_equal(flags, SEGOPS_FLAG_OUT_OF_RANGE);

    c.how = SEGOPS_MAX;
    c.x = NUMBERS(5, 7, 5, 1);
    c.indices = INDICES(1, 0, 1, 1);
    c.grad = NUMBERS(2, -6);
    segment_assert_equal(&c, segment_backward(&c, NUMBERS(7, 5), &flags), NUMBERS(-3, 2, -3, 0), 4);
    assert_int_equal(flags, 0);
}

/* The sort takes a pass for each 10 bits of the number of segments. */
static void ids_of_one_to_three_digits(void **state) {
    (void)state;
    require_device();
    static const int64_t counts[] = {1, 3, 1023, 1024, 70000, 1 << 20};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        SegmentCase c = {SEGOPS_F32, SEGOPS_I32,           i % 2 ? SEGOPS_MAX : SEGOPS_MEAN,
                         true,       .rows = 40000,        1,
                         counts[i],  .deterministic = true};
        segment_draw(&c, LAYOUT_STRAY, i);
        segment_disorder(&c, DISORDER_SHUFFLED, i);
        check_both_ways(&c);
    }
}

/* Each kind of total, with segments that are empty, short, and long enough for spare rows. */
static void atomics_take_segments_of_any_length(void **state) {
    (void)state;
    require_device();
    static const SegmentCase kinds[] = {
        {SEGOPS_F32, SEGOPS_I64, SEGOPS_SUM, .width = 8},
        {SEGOPS_F32, SEGOPS_I32, SEGOPS_SUM, .width = 8, .fill = 3},
        {SEGOPS_BF16, SEGOPS_I64, SEGOPS_MEAN, .width = 2, .fill = 3},
        {SEGOPS_F32, SEGOPS_I32, SEGOPS_MAX, .width = 1, .fill = 3},
        {SEGOPS_F64, SEGOPS_I64, SEGOPS_MIN, .width = 3},
        {SEGOPS_I32, SEGOPS_I64, SEGOPS_MIN, .width = 1, .fill = 3},
        {SEGOPS_I64, SEGOPS_I32, SEGOPS_SUM, .width = 1},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        SegmentCase c = kinds[i];
        c.by_ids = true, c.rows = device_is_emulated() ? 30001 : 300001, c.segments = c.rows / 3;
        segment_draw(&c, LAYOUT_STRAY, i);
        segment_disorder(&c, DISORDER_SHUFFLED, i);
        for (int64_t row = 0; row < c.rows; row += 2)
            ((int64_t *)c.indices)[row] = 7 * __builtin_ctzll((uint64_t)row | 1 << 20);
        segment_check_forward(&c);
        segment_free_all();
    }
}

/* The GPU's atomics would take them for zero. */
static void subnormal_values_count(void **state) {
    (void)state;
    require_device();
    SegmentCase c = {SEGOPS_F32, SEGOPS_I64, SEGOPS_SUM, true, .rows = 30000, 8, 5000};
    segment_draw(&c, LAYOUT_EVEN, 1);
    segment_disorder(&c, DISORDER_SHUFFLED, 1);
    for (int64_t i = 0; i < c.rows * c.width; i++)
        ((Number *)c.x)[i] = (Number)(i % 5) * 0x1p-149L;
    segment_check_forward(&c);
}

/* Blocks read indices in 16-byte words, which leaves some at both ends and between warps. */
static void one_step_down_is_found_anywhere(void **state) {
    (void)state;
    require_device();
    for (int variant = 0; variant < 8; variant++)
        for (int64_t at = 1; at < 135; at += at == 9 ? 50 : at == 69 ? 51 : 1) {
            SegmentCase c = {SEGOPS_F32,  variant % 2 ? SEGOPS_I32 : SEGOPS_I64,
                             SEGOPS_SUM,  variant / 2 % 2,
                             .rows = 135, 1,
                             134,         .shift = variant / 4};
            segment_draw(&c, LAYOUT_SINGLES, 0);
            ((int64_t *)c.indices)[at - 1] = at + 1;
            segment_check_forward(&c);
            segment_free_all();
        }
}

static void check_hot_id(int64_t rows) {
    Number *x = segment_host_array(rows, sizeof *x);
    int64_t *ids = segment_host_array(rows, sizeof *ids);
    for (int64_t i = 0; i < rows; i++) {
        x[i] = 0.1F;
        ids[i] = i % 64 == 1;
    }
    int flags;
    SegmentCase c = {SEGOPS_F32, SEGOPS_I64, SEGOPS_SUM, true, rows, 1, 2, .x = x, .indices = ids};
    Number exact = (Number)0.1F * (Number)rows * 63 / 64;
    for (int way = 0; way < 2; way++) {
        c.deterministic = way;
        assert_true(fabsl(segment_forward(&c, &flags)[0] - exact) < 5e-6 * exact);
    }

    for (int64_t i = 0; i < rows; i++)
        x[i] = 1;
    c.deterministic = false;
    c.type = SEGOPS_F16;
    c.how = SEGOPS_MEAN;
    segment_assert_equal(&c, segment_forward(&c, &flags), NUMBERS(1, 1), 2);
}

/* The second is too long for atomics. */
static void a_hot_id_keeps_its_accuracy(void **state) {
    (void)state;
    require_device();
    check_hot_id(device_is_emulated() ? 1 << 18 : 1 << 21);
    if (!device_is_emulated())
        check_hot_id(1 << 23);
}

/* With few offsets each block checks them all, and with many only its own. */
static void decreasing_offsets_leave_only_nan(void **state) {
    (void)state;
    require_device();
    const int64_t scale = device_is_emulated() ? 1 : 20;
    const int64_t sizes[][3] = {
        {20, 8200, 9}, {9000, 4, 40}, {30000 * scale, 4, 9000 * scale}, {300, 140, 4000}};
    for (size_t i = 0; i < COUNT_OF(sizes) * DISORDER_COUNT; i++) {
        const int64_t *size = sizes[i / DISORDER_COUNT];
        SegmentCase c = {SEGOPS_F32, SEGOPS_I64,      i % 3 ? SEGOPS_MEAN : SEGOPS_MAX,
                         false,      .rows = size[0], size[1],
                         size[2]};
        segment_draw(&c, LAYOUT_EVEN, i);
        segment_disorder(&c, (Disorder)(i % DISORDER_COUNT), i);
        check_both_ways(&c);
    }
}

enum { MOST_ROWS = 20000, SEGMENTS = 50 };

/* The means of 0, 1, 2, ... and their gradient, on arrays that stay in place between calls. */
typedef struct {
    int rows;
    float *x, *out, *grad_x;
    int32_t *ids;
    segops_scratch scratch;
    CUstream stream;
} Means;

static Means means_of(int rows) {
    static float x[MOST_ROWS];
    for (int i = 0; i < rows; i++)
        x[i] = (float)i;
    size_t bytes = (size_t)rows * sizeof *x, scratch_bytes = 1 << 20;
    return (Means){rows,
                   device_upload(x, bytes, 0),
                   device_alloc(SEGMENTS * sizeof *x, 0),
                   device_alloc(bytes, 0),
                   device_alloc(bytes, 0),
                   {sizeof(segops_scratch), device_alloc(scratch_bytes, 0), .bytes = scratch_bytes},
                   new_stream()};
}

static void launch_means(const Means *means) {
    segops_segments segments = {sizeof segments, SEGMENTS, .ids = means->ids,
                                .index_type = SEGOPS_I32};
    segops_call call = {sizeof call, .stream = means->stream, .scratch = &means->scratch};
    assert_ok(segops_segment_reduce(means->x, SEGOPS_F32, means->rows, 1, &segments, SEGOPS_MEAN,
                                    NULL, means->out, &call));
    assert_ok(segops_segment_reduce_backward(means->out, NULL, NULL, SEGOPS_F32, means->rows, 1,
                                             &segments, SEGOPS_MEAN, means->grad_x, &call));
}

/* Runs of this many rows go to the segments in turn. */
static void deal_ids(const Means *means, int run) {
    static int32_t ids[MOST_ROWS];
    for (int i = 0; i < means->rows; i++)
        ids[i] = i / run % SEGMENTS;
    device_write(means->ids, ids, (size_t)means->rows * sizeof *ids);
}

static void assert_means(const Means *means, int run) {
    static float grad_x[MOST_ROWS];
    float out[SEGMENTS], sums[SEGMENTS] = {0};
    int each = means->rows / SEGMENTS;
    device_read(out, means->out, sizeof out);
    device_read(grad_x, means->grad_x, (size_t)means->rows * sizeof *grad_x);
    for (int i = 0; i < means->rows; i++)
        sums[i / run % SEGMENTS] += (float)i;
    for (int s = 0; s < SEGMENTS; s++)
        assert_true(out[s] == sums[s] / (float)each);
    for (int i = 0; i < means->rows; i++)
        assert_true(grad_x[i] == out[i / run % SEGMENTS] / (float)each);
}

static void a_replay_follows_the_order_that_it_finds(void **state) {
    (void)state;
    require_device();
    for (int rows = MOST_ROWS / 20; rows <= MOST_ROWS; rows *= 20) {
        const Means means = means_of(rows);
        const int sorted = rows / SEGMENTS, runs[] = {1, sorted, 10, 2, sorted};
        CUgraph graph;
        CUgraphExec replay;
        deal_ids(&means, sorted);
        assert_cuda(cu_extra.StreamBeginCapture(means.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        launch_means(&means);
        assert_cuda(cu_extra.StreamEndCapture(means.stream, &graph));
        assert_cuda(cu_extra.GraphInstantiateWithFlags(&replay, graph, 0));
        for (size_t i = 0; i < COUNT_OF(runs); i++) {
            deal_ids(&means, runs[i]);
            assert_cuda(cu_extra.GraphLaunch(replay, means.stream));
            assert_means(&means, runs[i]);
        }
        assert_cuda(cu_extra.GraphExecDestroy(replay));
        assert_cuda(cu_extra.GraphDestroy(graph));
    }
}

static void streams_sort_at_once(void **state) {
    (void)state;
    require_real_gpu();
    enum { STREAMS = 16 };
    Means all[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        all[i] = means_of(MOST_ROWS);
        deal_ids(&all[i], 1 << i % 4);
    }
    for (int i = 0; i < 50 * STREAMS; i++)
        launch_means(&all[i % STREAMS]);
    for (int i = 0; i < STREAMS; i++)
        assert_means(&all[i], 1 << i % 4);
}

static void a_large_graph_with_self_loops(void **state) {
    (void)state;
    require_real_gpu();
    for (segops_reduction how = SEGOPS_SUM; how <= SEGOPS_MAX; how++) {
        SegmentCase c = {SEGOPS_F32, SEGOPS_I64, how, true, .rows = 2500000, 2, 170000};
        segment_draw(&c, how % 2 ? LAYOUT_SKEWED : LAYOUT_EVEN, how);
        segment_disorder(&c, how < SEGOPS_MIN ? DISORDER_APPENDED : DISORDER_SHUFFLED, how);
        check_both_ways(&c);
    }
}

#define TEST(name) cmocka_unit_test_teardown(name, segment_teardown)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(known_answers),
        TEST(ids_of_one_to_three_digits),
        TEST(atomics_take_segments_of_any_length),
        TEST(subnormal_values_count),
        TEST(one_step_down_is_found_anywhere),
        TEST(a_hot_id_keeps_its_accuracy),
        TEST(decreasing_offsets_leave_only_nan),
        TEST(a_replay_follows_the_order_that_it_finds),
        TEST(streams_sort_at_once),
        TEST(a_large_graph_with_self_loops),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
