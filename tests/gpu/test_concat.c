#include "tests/support/device.h"
#include "tests/support/driver_extras.h"
#include "tuner/search/rng.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_INPUTS = 5000 };

typedef struct {
    size_t count;
    int64_t outer;
    size_t least, most; /* of the widths */
    int64_t giant;      /* if not 0, the width of the middle input */
} Layout;

/* A call's arguments, and the output that the CPU makes of them. */
typedef struct {
    size_t count, element_bytes, bytes;
    int64_t outer, widths[MAX_INPUTS];
    const void *inputs[MAX_INPUTS];
    void *out;
    unsigned char *expected;
    CUdeviceptr pool; /* holds all inputs, and ends with the last one for the sanitizer to watch */
} Case;

static size_t input_bytes(const Case *c, size_t i) {
    return (size_t)(c->outer * c->widths[i]) * c->element_bytes;
}

static void join_on_cpu(Case *c, const unsigned char *pool, const size_t *offsets) {
    unsigned char *to = c->expected = malloc(c->bytes + 1);
    for (size_t row = 0; row < (size_t)c->outer; row++)
        for (size_t i = 0; i < c->count; i++) {
            size_t bytes = (size_t)c->widths[i] * c->element_bytes;
            memcpy(to, pool + offsets[i] + row * bytes, bytes);
            to += bytes;
        }
}

/* Arrays start on a multiple of 16 bytes, or else on any element. Empty inputs are null. */
static Case *make_case(Layout layout, size_t element_bytes, bool aligned, Rng *rng) {
    Case *c = malloc(sizeof *c);
    *c = (Case){.count = layout.count, .element_bytes = element_bytes, .outer = layout.outer};
    size_t offsets[MAX_INPUTS], end = 0;
    for (size_t i = 0; i < c->count; i++) {
        c->widths[i] = (int64_t)(layout.least + rng_below(rng, layout.most - layout.least + 1));
        if (layout.giant && i == c->count / 2)
            c->widths[i] = layout.giant;
        offsets[i] = (end + 15) / 16 * 16 + (aligned ? 0 : rng_below(rng, 16) * element_bytes);
        end = offsets[i] + input_bytes(c, i);
        c->bytes += input_bytes(c, i);
    }
    unsigned char *pool = malloc(end + 1);
    for (size_t i = 0; i < end; i++)
        pool[i] = (unsigned char)rng_below(rng, 256);
    assert_ok(CU(MemAlloc, &c->pool, end ? end : 1));
    device_write((void *)c->pool, pool, end);
    for (size_t i = 0; i < c->count; i++)
        c->inputs[i] = input_bytes(c, i) ? (char *)c->pool + offsets[i] : NULL;
    c->out = device_alloc(c->bytes, aligned ? 0 : (1 + 2 * rng_below(rng, 8)) * element_bytes);
    join_on_cpu(c, pool, offsets);
    free(pool);
    return c;
}

static void run(const Case *c, segops_call call) {
    call.size = sizeof call;
    assert_ok(
        segops_concat(c->inputs, c->widths, c->count, c->outer, c->element_bytes, c->out, &call));
}

static void check_output(const Case *c, const char *label) {
    unsigned char *got = malloc(c->bytes + 1);
    device_read(got, c->out, c->bytes);
    for (size_t i = 0; i < c->bytes; i++)
        if (got[i] != c->expected[i])
            fail_msg("%s: byte %zu of %zu is wrong (%zu inputs, %lld rows, %zu-byte elements)",
                     label, i, c->bytes, c->count, (long long)c->outer, c->element_bytes);
    free(got);
}

static void free_case(Case *c) {
    assert_ok(CU(MemFree, c->pool));
    device_free_all();
    free(c->expected);
    free(c);
}

static bool serves(segops *handle, const Case *c) {
    char *explanation = NULL;
    run(c, (segops_call){.handle = handle, .explain = &explanation});
    return was_served(explanation);
}

static void expect_bytes(const void *device, const void *expected, size_t bytes) {
    void *got = malloc(bytes);
    device_read(got, device, bytes);
    assert_memory_equal(got, expected, bytes);
    free(got);
    device_free_all();
}

static void empty_inputs_are_skipped(void **state) {
    (void)state;
    require_device();
    const float narrow[] = {1, 2}, wide[] = {3, 4, 5, 6}, expected[] = {1, 3, 4, 2, 5, 6};
    const void *inputs[] = {NULL, device_upload(narrow, sizeof narrow, 0), NULL,
                            device_upload(wide, sizeof wide, 0)};
    void *out = device_alloc(sizeof expected, 0);
    assert_ok(segops_concat(inputs, (int64_t[]){0, 1, 0, 2}, 4, 2, sizeof(float), out, NULL));
    expect_bytes(out, expected, sizeof expected);

    const void *none[] = {NULL, NULL};
    assert_ok(segops_concat(none, (int64_t[]){0, 0}, 2, 2, sizeof(float), NULL, NULL));
    assert_ok(segops_concat(none, (int64_t[]){3, 5}, 2, 0, sizeof(float), NULL, NULL));
}

static void odd_addresses_touch_no_other_byte(void **state) {
    (void)state;
    require_device();
    unsigned char bytes[50];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)i;
    const void *inputs[] = {device_upload(bytes, 17, 1), device_upload(bytes + 17, 33, 7)};
    void *out = device_alloc(sizeof bytes, 3);
    assert_ok(segops_concat(inputs, (int64_t[]){17, 33}, 2, 1, 1, out, NULL));
    expect_bytes(out, bytes, sizeof bytes);
}

static void thousands_of_inputs_keep_their_order(void **state) {
    (void)state;
    require_device();
    static float descending[MAX_INPUTS], ascending[MAX_INPUTS];
    static const void *inputs[MAX_INPUTS];
    static int64_t widths[MAX_INPUTS];
    float *device = device_alloc(sizeof descending, 0);
    for (size_t i = 0; i < MAX_INPUTS; i++) {
        ascending[i] = descending[MAX_INPUTS - 1 - i] = (float)i;
        inputs[i] = device + (MAX_INPUTS - 1 - i);
        widths[i] = 1;
    }
    device_write(device, descending, sizeof descending);
    void *out = device_alloc(sizeof ascending, 0);
    assert_ok(segops_concat(inputs, widths, MAX_INPUTS, 1, sizeof(float), out, NULL));
    expect_bytes(out, ascending, sizeof ascending);
}

static Layout random_layout(Rng *rng) {
    Layout layout = {.count = 1 + rng_below(rng, rng_below(rng, 2) ? 6 : 16),
                     .most = 1 + rng_below(rng, (size_t)1 << rng_below(rng, 13))};
    layout.least = rng_below(rng, 3) ? 0 : layout.most;
    layout.outer = 1 + (int64_t)rng_below(rng, 1 + 40000 / (layout.count * layout.most));
    return layout;
}

static void random_calls_match_the_cpu(void **state) {
    (void)state;
    require_device();
    Rng rng = {.seed = 5};
    for (int trial = 0; trial < (device_is_emulated() ? 60 : 400); trial++) {
        Layout layout = random_layout(&rng);
        Case *c = make_case(layout, (size_t)1 << rng_below(&rng, 5), rng_below(&rng, 2), &rng);
        run(c, (segops_call){0});
        check_output(c, format_text("trial %d", trial));
        free_case(c);
    }
}

typedef struct {
    const char *settings;
    size_t element_bytes;
} Forced;

static const Forced strategies[] = {
    {"strategy=variable,index=u32,items=8", 1},
    {"strategy=variable,index=u32,items=1", 4},
    {"strategy=variable,index=u64,offsets=shared", 2},
    {"strategy=variable,index=u32,offsets=global", 8},
    {"strategy=variable,index=u32,offsets=shared,batch_size=2000", 4},
    {"strategy=variable,index=u64,offsets=global,batch_size=240", 16},
    {"strategy=equal,index=u32", 2},
    {"strategy=equal,index=u64,items=2,batch_size=240", 16},
    {"strategy=scatter,index=u32,items=1", 16},
    {"strategy=scatter,index=u64,items=8", 1},
    {"strategy=columns,index=u32,items=8,block_size=128", 4},
    {"strategy=columns,index=u64,items=2,batch_size=2000", 16},
    {"strategy=columns,index=u32,items=4,batch_size=2000", 8},
    {"strategy=interleave,index=u32,line_bytes=256", 1},
    {"strategy=interleave,index=u64,word_bytes=4,block_size=128", 2},
    {"strategy=interleave,index=u32,batch_size=2000", 4},
    {"strategy=interleave,index=u32,block_size=512", 16},
    {"strategy=interleave,index=u32,batch_size=240", 1},
};

/* None has over 16 inputs, so that all share a binary. Random ones follow these. */
static const Layout layouts[] = {
    {3, 3001, 1, 1, 0},  {5, 301, 0, 7, 0},  {16, 37, 0, 200, 0}, {7, 9, 333, 333, 0},
    {9, 21, 0, 3, 1501}, {2, 1, 0, 9000, 0}, {1, 19, 77, 77, 0},  {12, 64, 16, 16, 0},
};
static const Layout fills_a_gpu = {4, 301, 200, 500, 0};
static const Layout long_lists[] = {
    {2100, 9, 0, 3, 0}, {2100, 8, 1, 1, 0}, {4500, 11, 0, 1, 700}, {4500, 9, 0, 0, 33}};

/* Returns whether the handle's configuration was legal for the layout. */
static bool check_layout(segops *handle, const Forced *forced, Layout layout, bool aligned,
                         Rng *rng) {
    Case *c = make_case(layout, forced->element_bytes, aligned, rng);
    bool served = serves(handle, c);
    if (served) {
        run(c, (segops_call){.handle = handle});
        check_output(c, forced->settings);
    }
    free_case(c);
    return served;
}

static void check_strategy(const Forced *forced, Rng *rng) {
    segops *handle = open_serving("concat", forced->settings);
    bool is_long = strstr(forced->settings, "batch_size") != NULL;
    int served = 0;
    for (size_t i = 0; i < (is_long ? COUNT_OF(long_lists) : COUNT_OF(layouts)); i++) {
        Layout layout = is_long ? long_lists[i] : layouts[i];
        served += check_layout(handle, forced, layout, false, rng);
        /* Aligned inputs of an even width would be widened, which needs another binary. */
        if (forced->element_bytes == 16 || layout.most % 2)
            served += check_layout(handle, forced, layout, true, rng);
    }
    if (!is_long && !device_is_emulated())
        served += check_layout(handle, forced, fills_a_gpu, false, rng);
    if (served < 2)
        fail_msg("%s served %d calls", forced->settings, served);
    for (int i = 0; !is_long && i < 20; i++)
        check_layout(handle, forced, random_layout(rng), false, rng);
    segops_close(handle);
}

static void every_strategy_matches_the_cpu(void **state) {
    (void)state;
    require_device();
    Rng rng = {.seed = 11};
    for (size_t i = 0; i < COUNT_OF(strategies); i++)
        check_strategy(&strategies[i], &rng);
}

static void replay_graph(const char *settings) {
    segops *handle = open_serving("concat", settings);
    Rng rng = {.seed = 17};
    Case *c = make_case((Layout){MAX_INPUTS, 9, 0, 3, 0}, 4, false, &rng);
    assert_true(serves(handle, c));
    CUstream stream;
    CUgraph graph;
    CUgraphExec replay;
    assert_cuda(cu.StreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    assert_cuda(cu_extra.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    run(c, (segops_call){.handle = handle, .stream = stream});
    assert_cuda(cu_extra.StreamEndCapture(stream, &graph));
    memset((void *)c->inputs, 0xff, sizeof c->inputs);
    memset(c->widths, 0xff, sizeof c->widths);
    assert_cuda(cu_extra.GraphInstantiateWithFlags(&replay, graph, 0));

    Case *other = make_case((Layout){MAX_INPUTS, 8, 0, 3, 0}, 4, false, &rng);
    for (int round = 0; round < 2; round++) {
        run(other, (segops_call){.handle = handle, .stream = stream});
        device_fill(c->out, round, c->bytes);
        assert_cuda(cu_extra.GraphLaunch(replay, stream));
        check_output(c, settings);
    }
    assert_cuda(cu_extra.GraphExecDestroy(replay));
    assert_cuda(cu_extra.GraphDestroy(graph));
    assert_cuda(cu.StreamDestroy(stream));
    free_case(other);
    free_case(c);
    segops_close(handle);
}

static void a_graph_outlives_the_host_arrays(void **state) {
    (void)state;
    require_device();
    replay_graph("strategy=columns,batch_size=2000");
    replay_graph("strategy=variable,offsets=global,batch_size=2000");
}

static void bad_calls_name_their_fault(void **state) {
    (void)state;
    require_device();
    char *a = device_alloc(64, 0), *out = device_alloc(128, 0);
    const struct {
        const void *second;
        int64_t width, outer;
        size_t count, element_bytes;
        const char *message;
    } calls[] = {
        {a, 4, 1, 0, 4, "at least one input"},
        {a, 4, 1, 2, 3, "not 3"},
        {a, 4, 1, 2, 32, "not 32"},
        {a, -4, 1, 2, 4, "input 1 has a negative width"},
        {a, 4, -1, 2, 4, "outer is negative"},
        {a, INT64_MAX, 1, 2, 1, "overflows"},
        {a, 4, INT64_MAX / 16, 2, 4, "too large"},
        {NULL, 4, 1, 2, 4, "null pointer"},
        {a + 2, 4, 1, 2, 4, "not aligned to 4 bytes"},
        {out + 16, 4, 1, 2, 4, "overlaps"},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        const void *inputs[] = {a, calls[i].second};
        const int64_t widths[] = {4, calls[i].width};
        assert_int_equal(segops_concat(inputs, widths, calls[i].count, calls[i].outer,
                                       calls[i].element_bytes, out, NULL),
                         SEGOPS_ERR_ARGUMENT);
        assert_contains(segops_last_error(), calls[i].message);
    }
    device_free_all();
}

static unsigned char byte_at(const unsigned char *device, size_t index) {
    unsigned char byte;
    device_read(&byte, device + index, 1);
    return byte;
}

static void element_2_31_comes_from_the_second_input(void **state) {
    (void)state;
    require_real_gpu();
    const size_t n = (size_t)1 << 31;
    void *ones = device_alloc(n, 0);
    device_fill(ones, 1, n);
    const void *inputs[] = {ones, device_upload("\7", 1, 0)};
    unsigned char *out = device_alloc(n + 1, 0);
    assert_ok(segops_concat(inputs, (int64_t[]){(int64_t)n, 1}, 2, 1, 1, out, NULL));
    for (size_t i = 1; i <= n; i *= 2)
        assert_int_equal(byte_at(out, i - 1), 1);
    assert_int_equal(byte_at(out, n), 7);
    device_free_all();
}

/* Rows around each multiple of 2^30 bytes get values of their own; no other row is read back. */
static void rows_past_2_32_elements(void **state) {
    (void)state;
    require_real_gpu();
    enum { WIDE = 125, NARROW = 2, TOTAL = WIDE + NARROW, ROWS = 64, PLACES = 5 };
    const size_t outer = ((size_t)PLACES << 30) / TOTAL + ROWS / 2;
    unsigned char *wide = device_alloc(outer * WIDE, 1), *narrow = device_alloc(outer * NARROW, 0);
    unsigned char *out = device_alloc(outer * TOTAL, 0), expected[PLACES][ROWS][TOTAL];
    size_t first_row[PLACES];
    Rng rng = {.seed = 23};
    for (size_t place = 0; place < PLACES; place++) {
        first_row[place] = ((place + 1) << 30) / TOTAL - ROWS / 2;
        for (size_t i = 0; i < ROWS; i++) {
            unsigned char *row = expected[place][i];
            for (size_t column = 0; column < TOTAL; column++)
                row[column] = (unsigned char)rng_below(&rng, 256);
            device_write(wide + (first_row[place] + i) * WIDE, row, WIDE);
            device_write(narrow + (first_row[place] + i) * NARROW, row + WIDE, NARROW);
        }
    }
    const char *settings[] = {"strategy=variable", "strategy=interleave"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        Case c = {2, 1, 0, (int64_t)outer, {WIDE, NARROW}, {wide, narrow}, out, NULL, 0};
        segops *handle = open_serving("concat", format_text("%s,index=u64", settings[i]));
        assert_true(serves(handle, &c));
        device_fill(out, 0, outer * TOTAL);
        run(&c, (segops_call){.handle = handle});
        for (size_t place = 0; place < PLACES; place++) {
            unsigned char got[ROWS][TOTAL];
            device_read(got, out + first_row[place] * TOTAL, sizeof got);
            assert_memory_equal(got, expected[place], sizeof got);
        }
        segops_close(handle);
    }
    device_free_all();
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(empty_inputs_are_skipped),
        cmocka_unit_test(odd_addresses_touch_no_other_byte),
        cmocka_unit_test(thousands_of_inputs_keep_their_order),
        cmocka_unit_test(random_calls_match_the_cpu),
        cmocka_unit_test(every_strategy_matches_the_cpu),
        cmocka_unit_test(a_graph_outlives_the_host_arrays),
        cmocka_unit_test(bad_calls_name_their_fault),
        cmocka_unit_test(element_2_31_comes_from_the_second_input),
        cmocka_unit_test(rows_past_2_32_elements),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
