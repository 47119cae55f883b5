#include "base/types.h"
#include "tests/support/driver_extras.h"
#include "tests/support/segment_case.h"
#include "tuner/search/rng.h"

#include <math.h>
#include <stdlib.h>

/* `c` has the segments of `c.rows` rows, but x has `x_rows` if that is not 0. */
typedef struct {
    SegmentCase c;
    int64_t x_rows, heads;
    bool with_rows, has_strays, is_captured;
} Case;

typedef struct {
    Number *x, *weights, *index;
    segops_segments segments;
    segops_gather gather;
    void *device_x;
} Inputs;

static Number *draw(Rng *rng, int64_t count, int64_t low, int64_t end) {
    Number *values = segment_host_array(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = low + (int64_t)rng_below(rng, (size_t)(end - low));
    return values;
}

static void *upload_as(segops_type type, const Number *values, int64_t count) {
    return segment_upload(&(SegmentCase){.type = type, .shift = 1}, values, count);
}

static Number *download_as(segops_type type, const void *device, int64_t count) {
    return segment_download(&(SegmentCase){.type = type}, device, count);
}

static Inputs draw_inputs(const Case *g, Rng *rng) {
    const SegmentCase *c = &g->c;
    const int64_t elements = (g->x_rows ? g->x_rows : c->rows) * c->width;
    Inputs in = {.x = draw(rng, elements, -3, 4),
                 .segments = segment_upload_indices(c),
                 .gather = SEGOPS_INIT(segops_gather)};
    in.device_x = segment_upload(c, in.x, elements);
    if (g->heads) {
        in.weights = draw(rng, c->rows * g->heads, -2, 3);
        in.gather.weights = upload_as(c->type, in.weights, c->rows * g->heads);
        in.gather.heads = g->heads;
    }
    if (g->x_rows) {
        in.index = draw(rng, c->rows, -g->has_strays, g->x_rows + g->has_strays);
        in.gather.index_type = rng_below(rng, 2) ? SEGOPS_I32 : SEGOPS_I64;
        in.gather.index = upload_as(in.gather.index_type, in.index, c->rows);
        in.gather.x_rows = g->x_rows;
    }
    return in;
}

/* The row of x, or -1 if there is none. */
static int64_t source_of(const Case *g, const Inputs *in, int64_t row) {
    return !in->index ? row : in->index[row] < g->x_rows ? (int64_t)in->index[row] : -1;
}

static void assert_rounded(segops_type type, Number got, Number exact) {
    const Number step = type == SEGOPS_BF16 ? 0x1p-8 : type == SEGOPS_F16 ? 0x1p-11 : 0x1p-23;
    if (!(fabsl(got - exact) <= step * fabsl(exact) + 0x1p-25))
        fail_msg("got %Lg, expected %Lg", got, exact);
}

static void launch(const Case *g, const Inputs *in, void *out, int32_t *status) {
    const SegmentCase *c = &g->c;
    const int64_t whole_fill = 9;
    const double real_fill = 9;
    const bool is_whole = c->type == SEGOPS_I32 || c->type == SEGOPS_I64;
    TestGraph graph = {0};
    if (g->is_captured) {
        assert_int_equal(device_int(status), 0); /* which waits for the uploads */
        graph = graph_begin();
    }
    const segops_call call = {sizeof call, c->handle, graph.stream, .status = status};
    assert_ok(segops_segment_gather(in->device_x, c->type, c->rows, c->width, &in->segments,
                                    &in->gather, c->how,
                                    is_whole ? (const void *)&whole_fill : &real_fill, out, &call));
    if (!g->is_captured)
        return;
    graph_end(&graph);
    for (int round = 0; round < 2; round++)
        graph_replay(&graph);
    assert_cuda(cu.StreamSynchronize(graph.stream));
    graph_free(&graph);
}

static void compare(const Case *g, const Inputs *in, const Number *got, int flags) {
    const SegmentCase *c = &g->c;
    const int64_t size = c->segments * c->width, *segment_of = segment_of_rows(c);
    Number *totals = segment_host_array(size, sizeof *totals);
    int64_t *origins = segment_host_array(size, sizeof *origins);
    int64_t *counts = calloc((size_t)c->segments + 1, sizeof *counts);
    bool dropped = false;
    for (int64_t row = 0; row < c->rows; row++) {
        const int64_t segment = segment_of[row], source = source_of(g, in, row);
        dropped |= segment >= 0 && source < 0;
        if (segment < 0 || source < 0)
            continue;
        const bool is_first = counts[segment]++ == 0;
        for (int64_t column = 0, at = segment * c->width; column < c->width; column++, at++) {
            Number value = in->x[source * c->width + column];
            if (g->heads)
                value *= in->weights[row * g->heads + column / (c->width / g->heads)];
            if (!is_first && c->how <= SEGOPS_MEAN)
                totals[at] += value;
            else if (is_first || (c->how == SEGOPS_MIN ? value < totals[at] : value > totals[at]))
                totals[at] = value, origins[at] = row;
        }
    }
    const Number *rows = g->with_rows ? download_as(SEGOPS_I64, in->gather.from_rows, size) : NULL;
    for (int64_t at = 0; at < size; at++) {
        const int64_t count = counts[at / c->width];
        assert_rounded(c->type, got[at],
                       count ? totals[at] / (c->how == SEGOPS_MEAN ? count : 1) : 9);
        if (rows)
            assert_int_equal((int64_t)rows[at], count ? origins[at] : c->rows);
    }
    free(counts);
    if (dropped)
        assert_int_equal(flags, SEGOPS_FLAG_OUT_OF_RANGE);
    else
        segment_assert_flags(c, flags);
}

static void check_dot(const Case *g, const Inputs *in, Rng *rng) {
    const SegmentCase *c = &g->c;
    const int64_t size = c->segments * c->width, each = c->width / g->heads;
    const int64_t *segment_of = segment_of_rows(c);
    const Number *grad = draw(rng, size, -3, 4);
    void *out = device_alloc((size_t)(c->rows * g->heads * type_info[c->type].bytes), 0);
    assert_ok(segops_segment_dot(segment_upload(c, grad, size), in->device_x, c->type, c->rows,
                                 c->width, &in->segments, &in->gather, out, NULL));
    const Number *got = segment_download(c, out, c->rows * g->heads);
    for (int64_t at = 0; at < c->rows * g->heads; at++) {
        const int64_t segment = segment_of[at / g->heads], source = source_of(g, in, at / g->heads);
        Number sum = 0;
        for (int64_t i = 0, column = at % g->heads * each; i < each; i++, column++)
            if (segment >= 0 && source >= 0)
                sum += grad[segment * c->width + column] * in->x[source * c->width + column];
        assert_rounded(c->type, got[at], sum);
    }
}

static void check(Case g, Layout layout, bool is_disordered, Rng *rng) {
    SegmentCase *c = &g.c;
    const int64_t width = c->width, size = c->segments * width;
    c->index_type = rng_below(rng, 2) ? SEGOPS_I32 : SEGOPS_I64;
    c->width = 0; /* only the indices are wanted */
    segment_draw(c, layout, rng_below(rng, 1000));
    c->width = width;
    if (is_disordered)
        segment_disorder(c, c->by_ids ? DISORDER_SHUFFLED : rng_below(rng, DISORDER_COUNT), 1);
    Inputs in = draw_inputs(&g, rng);
    const size_t bytes = (size_t)type_info[c->type].bytes;
    void *out = device_alloc((size_t)size * bytes, (size_t)c->shift * bytes);
    in.gather.from_rows = g.with_rows ? device_alloc((size_t)size * 8, 8) : NULL;
    int32_t *status = device_upload(&(int32_t){0}, sizeof *status, 0);
    launch(&g, &in, out, status);
    const Number *got = segment_download(c, out, size);
    if (!c->by_ids && segment_offsets_decrease(c)) {
        assert_true(device_int(status) & SEGOPS_FLAG_UNSORTED);
        for (int64_t at = 0; at < size; at++)
            assert_true(isnan(got[at]));
    } else
        compare(&g, &in, got, device_int(status));
    if (c->by_ids && g.heads && c->type != SEGOPS_I32 && c->type != SEGOPS_I64)
        check_dot(&g, &in, rng);
    segment_free_all();
}

static void each_kind_of_call_matches_the_cpu(void **state) {
    (void)state;
    require_device();
    const Case cases[] = {
        {{SEGOPS_F32, .how = SEGOPS_SUM, .width = 16}, .x_rows = 99, .heads = 1},
        {{SEGOPS_F32, .how = SEGOPS_MEAN, .width = 24}, .x_rows = 5, .heads = 3, .has_strays = 1},
        {{SEGOPS_F32, .how = SEGOPS_MEAN, .width = 37}, .heads = 1},
        {{SEGOPS_F32, .how = SEGOPS_SUM, .width = 4, .shift = 1}, .x_rows = 1},
        {{SEGOPS_BF16, .how = SEGOPS_SUM, .width = 40}, .x_rows = 99, .heads = 1},
        {{SEGOPS_F16, .how = SEGOPS_MAX, .width = 6}, .heads = 2},
        {{SEGOPS_F32, .how = SEGOPS_MIN, .width = 8}, .x_rows = 9, .with_rows = 1, .has_strays = 1},
        {{SEGOPS_I64, .how = SEGOPS_MAX, .width = 1}, .heads = 1, .with_rows = 1},
    };
    const int64_t sizes[][2] = {{2100, 70}, {300, 2500}, {1, 1}, {0, 3}};
    Rng rng = {.seed = 1};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (int round = 0; round < 2 * LAYOUT_COUNT; round++) {
            Case g = cases[i];
            const int64_t *size = sizes[round % 3 ? 0 : rng_below(&rng, COUNT_OF(sizes))];
            g.c.rows = size[0], g.c.segments = size[1], g.c.by_ids = round % 2;
            check(g, round / 2, g.c.by_ids, &rng);
        }
}

static void segments_span_many_tiles_with_each_parameter(void **state) {
    (void)state;
    require_device();
    const char *settings[] = {"max_items=32,max_lanes=32", "max_items=64,max_lanes=8",
                              "max_items=128,max_lanes=16", "max_items=128,max_lanes=32"};
    const bool is_small = device_is_emulated();
    Rng rng = {.seed = 2};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        Case g = {{SEGOPS_F32, .how = SEGOPS_MEAN, .width = 128}, .x_rows = 999, .heads = 1};
        g.c.rows = is_small ? (i ? 17000 : 70000) : 300000, g.c.segments = i % 2 ? 900 : 5;
        g.c.width = is_small ? 31 : 128;
        g.c.handle = open_serving("segment_gather", settings[i]);
        check(g, i == 2 ? LAYOUT_GIANT : LAYOUT_SKEWED, false, &rng);
        segops_close(g.c.handle);
    }
}

static void decreasing_offsets_give_nan(void **state) {
    (void)state;
    require_device();
    Rng rng = {.seed = 3};
    for (int round = 0; round < 12; round++)
        check((Case){{SEGOPS_F32, .rows = 3000, .width = 16, .segments = 2100}, .x_rows = 9},
              LAYOUT_EVEN, true, &rng);
}

static void a_graph_can_be_replayed(void **state) {
    (void)state;
    require_device();
    check((Case){{SEGOPS_F32, .by_ids = true, .rows = 3000, .width = 16, .segments = 2100},
                 .x_rows = 9,
                 .is_captured = true},
          LAYOUT_SKEWED, true, &(Rng){.seed = 4});
}

/* Sorted by id and then by row, which also shows that no row is there twice. */
static void check_group(int64_t rows, int64_t count, bool is_hot, segops *handle, Rng *rng) {
    Number *ids = draw(rng, rows, -1 - count / 50, count + count / 50 + 1);
    for (int64_t row = 0; is_hot && row < rows; row++)
        ids[row] = rng_below(rng, 8) ? count - 1 : ids[row];
    const segops_type type = is_hot ? SEGOPS_I32 : SEGOPS_I64;
    int32_t *order = device_alloc((size_t)rows * 4, 4);
    int32_t *offsets = device_alloc((size_t)count * 4 + 4, 4);
    int32_t *status = device_upload(&(int32_t){0}, sizeof *status, 0);
    const segops_call call = {sizeof call, handle, .status = status};
    assert_ok(segops_group(upload_as(type, ids, rows), type, rows, count, order, offsets, &call));
    const Number *got = download_as(SEGOPS_I32, order, rows);
    int32_t *starts = segment_host_array(count + 1, sizeof *starts);
    device_read(starts, offsets, (size_t)count * 4 + 4);
    int64_t id = -1, wrong = 0;
    for (int64_t i = 0; i < rows; i++) {
        assert_true(got[i] >= 0 && got[i] < rows);
        const Number given = ids[(int64_t)got[i]];
        const int64_t own = given < 0 || given > count ? count : (int64_t)given;
        assert_true(own > id || (own == id && got[i] > got[i - 1]));
        while (id < own)
            wrong += starts[++id] != i;
    }
    assert_int_equal(device_int(status), id == count ? SEGOPS_FLAG_OUT_OF_RANGE : 0);
    while (id < count)
        wrong += starts[++id] != rows;
    assert_int_equal(wrong, 0);
    segment_free_all();
}

static void groups_are_sorted_and_stable(void **state) {
    (void)state;
    require_device();
    const char *settings[] = {"", "least_rows=2048", "blocks_per_sm=1"};
    const int64_t counts[] = {0, 1, 8, 1023, 1024, 170000};
    Rng rng = {.seed = 5};
    check_group(0, 3, false, NULL, &rng);
    check_group(1, 3, false, NULL, &rng);
    check_group(3000, 1 << 20, false, NULL, &rng);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        segops *handle = open_serving("segment_group", settings[i]);
        for (size_t k = 0; k < COUNT_OF(counts); k++)
            check_group(device_is_emulated() ? 17000 : 100001, counts[k], (i + k) % 2, handle,
                        &rng);
        if (!device_is_emulated())
            check_group(1200000, 170000, i % 2, handle, &rng);
        segops_close(handle);
    }
}

static void bad_calls_name_their_fault(void **state) {
    (void)state;
    require_device();
    void *x = device_alloc(64, 0), *out = device_alloc(64, 0), *other = device_alloc(64, 0);
    const segops_segments segments = {sizeof segments, 1, other, .index_type = SEGOPS_I32};
    const struct {
        segops_gather gather;
        const char *text;
    } cases[] = {
        {{0}, "SEGOPS_INIT"},
        {{sizeof(segops_gather), .index = other, .index_type = SEGOPS_F32}, "i32 or i64"},
        {{sizeof(segops_gather), .weights = other, .heads = 3}, "heads must divide"},
        {{sizeof(segops_gather), .from_rows = other}, "only a min or max"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(segops_segment_gather(x, SEGOPS_F32, 2, 4, &segments, &cases[i].gather,
                                               SEGOPS_SUM, NULL, out, NULL),
                         SEGOPS_ERR_ARGUMENT);
        assert_contains(segops_last_error(), cases[i].text);
    }
    assert_int_equal(segops_segment_dot(x, x, SEGOPS_F32, 2, 4, &segments, NULL, out, NULL),
                     SEGOPS_ERR_ARGUMENT);
    assert_contains(segops_last_error(), "needs ids");
    segment_free_all();
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_call_matches_the_cpu),
        cmocka_unit_test(segments_span_many_tiles_with_each_parameter),
        cmocka_unit_test(decreasing_offsets_give_nan),
        cmocka_unit_test(a_graph_can_be_replayed),
        cmocka_unit_test(groups_are_sorted_and_stable),
        cmocka_unit_test(bad_calls_name_their_fault),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
