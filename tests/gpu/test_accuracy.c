#include "base/types.h"
#include "tests/support/device.h"
#include "tests/support/driver_extras.h"
#include "tuner/search/rng.h"

#include <stdlib.h>

/* A call's arguments, and the count that the CPU makes of them. */
typedef struct {
    segops_type index_type, label_type;
    int64_t rows, k, correct;
    void *indices, *labels;
    int64_t *counts;
    float *ratio;
} Case;

static void *upload_as(segops_type type, const int64_t *values, int64_t count, size_t offset) {
    size_t size = (size_t)type_info[type].bytes;
    if (type == SEGOPS_I64)
        return device_upload(values, (size_t)count * size, offset * size);
    int32_t *narrow = malloc((size_t)count * size + 1);
    for (int64_t i = 0; i < count; i++)
        narrow[i] = (int32_t)values[i];
    void *device = device_upload(narrow, (size_t)count * size, offset * size);
    free(narrow);
    return device;
}

static void load(Case *c, const int64_t *indices, const int64_t *labels, size_t offset) {
    c->correct = 0;
    for (int64_t row = 0; row < c->rows; row++) {
        int64_t j = 0;
        while (j < c->k && indices[row * c->k + j] != labels[row])
            j++;
        c->correct += j < c->k;
    }
    c->indices = upload_as(c->index_type, indices, c->rows * c->k, offset);
    c->labels = upload_as(c->label_type, labels, c->rows, offset / 2);
    c->counts = device_alloc(2 * sizeof *c->counts, 8);
    c->ratio = device_alloc(sizeof *c->ratio, 4);
}

/* Few values, some negative, so that rows often hit twice. Some wide ones differ only in bit 32. */
static int64_t *random_values(segops_type type, int64_t count, int64_t k, Rng *rng) {
    int64_t *values = malloc((size_t)count * sizeof *values + 1);
    for (int64_t i = 0; i < count; i++) {
        values[i] = (int64_t)rng_below(rng, (size_t)k + 2) - 2;
        if (type == SEGOPS_I64 && rng_below(rng, 8) == 0)
            values[i] += (int64_t)1 << 32;
    }
    return values;
}

static void load_random(Case *c, Rng *rng) {
    int64_t *indices = random_values(c->index_type, c->rows * c->k, c->k, rng);
    int64_t *labels = random_values(c->label_type, c->rows, c->k, rng);
    load(c, indices, labels, rng_below(rng, 4));
    free(indices);
    free(labels);
}

static int run(const Case *c, segops_call call) {
    call.size = sizeof call;
    return segops_accuracy(c->indices, c->index_type, c->rows, c->k, c->labels, c->label_type,
                           c->rows, c->counts, c->ratio, &call);
}

static void check_outputs(const Case *c) {
    int64_t counts[2];
    float ratio, expected = c->rows ? (float)((double)c->correct / (double)c->rows) : 0;
    device_read(counts, c->counts, sizeof counts);
    device_read(&ratio, c->ratio, sizeof ratio);
    assert_int_equal(counts[0], c->correct);
    assert_int_equal(counts[1], c->rows);
    assert_memory_equal(&ratio, &expected, sizeof ratio);
}

static void run_and_check(const Case *c, segops *handle) {
    assert_ok(run(c, (segops_call){.handle = handle}));
    check_outputs(c);
    device_free_all();
}

static void a_row_counts_once(void **state) {
    (void)state;
    require_device();
    enum { ROWS = 4097 };
    static int64_t indices[ROWS][2], labels[ROWS];
    for (int i = 0; i < ROWS; i++)
        indices[i][0] = indices[i][1] = i % 2;
    Case c = {.index_type = SEGOPS_I64, .label_type = SEGOPS_I64, .rows = ROWS, .k = 2};
    load(&c, indices[0], labels, 0);
    assert_int_equal(c.correct, 2049);
    run_and_check(&c, NULL);
}

static void no_rows_or_no_indices_give_zero(void **state) {
    (void)state;
    require_device();
    const int64_t labels[] = {0, 1, 2};
    Case c = {.index_type = SEGOPS_I64, .label_type = SEGOPS_I64, .rows = 0, .k = 5};
    load(&c, labels, labels, 0);
    c.indices = c.labels = NULL;
    run_and_check(&c, NULL);

    c.rows = 3;
    c.k = 0;
    load(&c, labels, labels, 0);
    c.indices = NULL;
    run_and_check(&c, NULL);
}

static void random_calls_match_the_cpu(void **state) {
    (void)state;
    require_device();
    Rng rng = {.seed = 3};
    for (int trial = 0; trial < (device_is_emulated() ? 32 : 200); trial++) {
        Case c = {.index_type = trial & 1 ? SEGOPS_I32 : SEGOPS_I64,
                  .label_type = trial & 2 ? SEGOPS_I32 : SEGOPS_I64,
                  .k = 1 + (int64_t)rng_below(&rng, (size_t)1 << rng_below(&rng, 9))};
        c.rows = 1 + (int64_t)rng_below(&rng, 100000 / (size_t)c.k);
        load_random(&c, &rng);
        run_and_check(&c, NULL);
    }
}

static const char *const strategies[] = {
    "reduce=single,block_size=1024,items=4,unroll=1,rounds=1",
    "reduce=shared,block_size=256,items=1,unroll=5,rounds=1,blocks_per_sm=8",
    "reduce=shared,block_size=512,items=8,unroll=1,rounds=2",
    "reduce=atomic,block_size=256,items=2,unroll=3,rounds=1",
    "reduce=atomic,block_size=1024,items=4,unroll=1,rounds=4",
};

static void every_strategy_matches_the_cpu(void **state) {
    (void)state;
    require_device();
    static const int64_t shapes[][2] = {{1, 1}, {40001, 1}, {4097, 5}, {1000, 12}, {301, 100}};
    Rng rng = {.seed = 7};
    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        segops *handle = open_serving("accuracy", strategies[i]);
        int served = 0;
        for (size_t s = 0; s < COUNT_OF(shapes); s++) {
            Case c = {.index_type = i % 2 ? SEGOPS_I32 : SEGOPS_I64,
                      .label_type = SEGOPS_I64,
                      .rows = shapes[s][0],
                      .k = shapes[s][1]};
            load_random(&c, &rng);
            char *explanation = NULL;
            assert_ok(run(&c, (segops_call){.handle = handle, .explain = &explanation}));
            served += was_served(explanation);
            run_and_check(&c, handle);
        }
        if (served < 2)
            fail_msg("%s served %d calls", strategies[i], served);
        segops_close(handle);
    }
}

static void a_replayed_graph_counts_afresh(void **state) {
    (void)state;
    require_device();
    Rng rng = {.seed = 13};
    Case c = {.index_type = SEGOPS_I64, .label_type = SEGOPS_I64, .rows = 50001, .k = 3};
    load_random(&c, &rng);
    TestGraph graph = graph_begin();
    assert_ok(run(&c, (segops_call){.stream = graph.stream}));
    graph_end(&graph);
    for (int round = 0; round < 3; round++) {
        device_fill(c.ratio, 0xff, sizeof *c.ratio);
        graph_replay(&graph);
        check_outputs(&c);
    }
    graph_free(&graph);
    device_free_all();
}

static void expect_refusal(Case c, const char *message) {
    assert_int_equal(run(&c, (segops_call){0}), SEGOPS_ERR_ARGUMENT);
    assert_contains(segops_last_error(), message);
}

static void bad_calls_name_their_fault(void **state) {
    (void)state;
    require_device();
    Rng rng = {.seed = 1};
    Case good = {.index_type = SEGOPS_I64, .label_type = SEGOPS_I64, .rows = 3, .k = 2}, bad;
    load_random(&good, &rng);
    assert_int_equal(segops_accuracy(good.indices, SEGOPS_I64, 3, 2, good.labels, SEGOPS_I64, 2,
                                     good.counts, good.ratio, NULL),
                     SEGOPS_ERR_ARGUMENT);
    assert_contains(segops_last_error(), "3 rows of indices, but 2 labels");
    bad = good, bad.index_type = SEGOPS_F32;
    expect_refusal(bad, "indices must be i32 or i64");
    bad = good, bad.label_type = SEGOPS_U8;
    expect_refusal(bad, "labels must be i32 or i64");
    bad = good, bad.k = -1;
    expect_refusal(bad, "k is -1");
    bad = good, bad.labels = NULL;
    expect_refusal(bad, "labels is a null pointer");
    bad = good, bad.counts = good.indices;
    expect_refusal(bad, "overlaps");
    device_free_all();
}

static void rows_past_2_31(void **state) {
    (void)state;
    require_real_gpu();
    const int64_t rows = ((int64_t)1 << 31) + 5;
    const int32_t miss = 1;
    int32_t *values = device_alloc((size_t)(rows + 1) * sizeof *values, 0);
    device_fill(values, 0, (size_t)(rows + 1) * sizeof *values);
    device_write(values + rows, &miss, sizeof miss);
    Case c = {SEGOPS_I32, SEGOPS_I32, rows, 1, rows - 1, values, values + 1, NULL, NULL};
    c.counts = device_alloc(2 * sizeof *c.counts, 0);
    c.ratio = device_alloc(sizeof *c.ratio, 0);
    run_and_check(&c, NULL);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_counts_once),
        cmocka_unit_test(no_rows_or_no_indices_give_zero),
        cmocka_unit_test(random_calls_match_the_cpu),
        cmocka_unit_test(every_strategy_matches_the_cpu),
        cmocka_unit_test(a_replayed_graph_counts_afresh),
        cmocka_unit_test(bad_calls_name_their_fault),
        cmocka_unit_test(rows_past_2_31),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
