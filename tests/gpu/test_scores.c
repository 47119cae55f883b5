#include "base/types.h"
#include "tests/support/device.h"
#include "tests/support/driver_extras.h"
#include "tuner/search/rng.h"

#include <stdlib.h>
#include <string.h>

/* A call's arguments, and the counts that the CPU makes of them. */
typedef struct {
    segops_type type, label_type;
    int64_t rows, classes, k;
    const int64_t *ignore_index;
    int64_t correct, total;
    int flags;
    void *scores, *labels;
    int64_t *counts;
    float *ratio;
    int32_t *status;
} Case;

/* Scores are named by their level. These are each type's bits for them, in ascending order; two
 * levels each are zeros and NaNs. */
enum { MINUS_ZERO = 4, ZERO = 5, ONE = 7, INF = 10, NOT_A_NUMBER = 11, LEVELS = 13 };
static const int order_of[LEVELS] = {0, 1, 2, 3, 4, 4, 5, 6, 7, 8, 9, 10, 10};

static uint64_t bits_of(segops_type type, int level) {
    const int width = 8 * type_info[type].bytes;
    const int fraction = type == SEGOPS_F16 ? 10 : type == SEGOPS_BF16 ? 7 : width == 32 ? 23 : 52;
    const uint64_t minus = (uint64_t)1 << (width - 1), inf = minus - ((uint64_t)1 << fraction);
    const uint64_t one = inf >> (fraction + 1) << fraction;
    const uint64_t bits[LEVELS] = {minus | inf,
                                   minus | (inf - 1),
                                   minus | one,
                                   minus | 1,
                                   minus,
                                   0,
                                   1,
                                   one,
                                   one + 1,
                                   inf - 1,
                                   inf,
                                   inf + 1,
                                   minus | (minus - 1)};
    return bits[level];
}

static void *upload(segops_type type, const int64_t *values, int64_t count, size_t offset) {
    const size_t size = (size_t)type_info[type].bytes;
    const bool are_levels = type != SEGOPS_I32 && type != SEGOPS_I64;
    char *packed = malloc((size_t)count * size + 1);
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = are_levels ? bits_of(type, (int)values[i]) : (uint64_t)values[i];
        memcpy(packed + (size_t)i * size, &bits, size);
    }
    void *device = device_upload(packed, (size_t)count * size, offset * size);
    free(packed);
    return device;
}

static int64_t count_ahead(const int64_t *row, int64_t classes, int64_t label) {
    int64_t ahead = 0;
    for (int64_t c = 0; c < classes; c++) {
        int lead = order_of[row[c]] - order_of[row[label]];
        ahead += lead > 0 || (lead == 0 && c < label);
    }
    return ahead;
}

static void load(Case *c, const int64_t *levels, const int64_t *labels, size_t offset) {
    c->correct = c->total = c->flags = 0;
    for (int64_t row = 0; row < c->rows; row++) {
        if (c->ignore_index && labels[row] == *c->ignore_index)
            continue;
        c->total++;
        if (labels[row] < 0 || labels[row] >= c->classes)
            c->flags = SEGOPS_FLAG_OUT_OF_RANGE;
        else
            c->correct += count_ahead(levels + row * c->classes, c->classes, labels[row]) < c->k;
    }
    c->scores = upload(c->type, levels, c->rows * c->classes, offset);
    c->labels = upload(c->label_type, labels, c->rows, offset / 2);
    c->counts = device_alloc(2 * sizeof *c->counts, 8);
    c->ratio = device_alloc(sizeof *c->ratio, 4);
    c->status = device_upload(&(int32_t){0}, sizeof *c->status, 0);
}

/* Puts k - 1 or k classes ahead of the label where it can, so that one miscount shows. They
 * favour the row's ends and the label's neighbours. */
static void draw_row(int64_t *row, int64_t classes, int64_t label, int64_t k, Rng *rng) {
    const int own = (int)rng_below(rng, LEVELS);
    for (int64_t c = 0; c < classes; c++) {
        int level = (int)rng_below(rng, (size_t)own + 1);
        row[c] = c < label && order_of[level] == order_of[own] ? 0 : level;
    }
    row[label] = own;
    int64_t missing = k - (int64_t)rng_below(rng, 2) - count_ahead(row, classes, label);
    for (int64_t tries = 0; missing > 0 && tries < 8 * k; tries++) {
        const int64_t near[] = {0, label, (int64_t)rng_below(rng, (size_t)classes)};
        int64_t c =
            (near[rng_below(rng, 3)] + 8 * classes - 8 + (int64_t)rng_below(rng, 17)) % classes;
        int level = own + (int)rng_below(rng, 2) * (int)rng_below(rng, (size_t)(LEVELS - own));
        const int least = order_of[own] + (c > label);
        if (c != label && order_of[row[c]] < least && order_of[level] >= least) {
            row[c] = level;
            missing--;
        }
    }
}

/* With `strays`, some labels are no class: -100, the next one, or one but for bit 32. */
static void load_random(Case *c, bool strays, Rng *rng) {
    int64_t *levels = malloc((size_t)(c->rows * c->classes) * sizeof *levels);
    int64_t *labels = malloc((size_t)c->rows * sizeof *labels);
    const int64_t stray[] = {-100, c->classes, c->label_type == SEGOPS_I64 ? (int64_t)1 << 32 : -1};
    for (int64_t row = 0; row < c->rows; row++) {
        int64_t label = (int64_t)rng_below(rng, (size_t)c->classes);
        label = rng_below(rng, 4) ? label : (c->classes * 8 - 8 + label % 16) % c->classes;
        draw_row(levels + row * c->classes, c->classes, label, c->k, rng);
        labels[row] = strays && !rng_below(rng, 5) ? stray[rng_below(rng, 3)] : label;
    }
    load(c, levels, labels, rng_below(rng, 8));
    free(levels);
    free(labels);
}

static int run(const Case *c, segops_call call) {
    call.size = sizeof call;
    call.status = c->status;
    return segops_accuracy_of_scores(c->scores, c->type, c->rows, c->classes, c->labels,
                                     c->label_type, c->rows, c->k, c->ignore_index, c->counts,
                                     c->ratio, &call);
}

static void check_outputs(const Case *c) {
    int64_t counts[2];
    float ratio, expected = c->total ? (float)((double)c->correct / (double)c->total) : 0;
    device_read(counts, c->counts, sizeof counts);
    device_read(&ratio, c->ratio, sizeof ratio);
    if (counts[0] != c->correct || counts[1] != c->total)
        fail_msg("%s %ld x %ld, k %ld: %ld of %ld, not %ld of %ld", type_info[c->type].name,
                 c->rows, c->classes, c->k, counts[0], counts[1], c->correct, c->total);
    assert_memory_equal(&ratio, &expected, sizeof ratio);
    assert_int_equal(device_int(c->status), c->flags);
}

static void run_and_check(const Case *c, segops *handle) {
    assert_ok(run(c, (segops_call){.handle = handle}));
    check_outputs(c);
    device_free_all();
}

static const segops_type types[] = {SEGOPS_F32, SEGOPS_BF16, SEGOPS_F16, SEGOPS_F64};
static const int64_t padding = -100;

static void ties_go_to_the_lower_class_and_nan_is_greatest(void **state) {
    (void)state;
    require_device();
    const int64_t levels[] = {MINUS_ZERO, ZERO, NOT_A_NUMBER, INF, NOT_A_NUMBER + 1, ONE};
    const int64_t places[] = {4, 5, 0, 2, 1, 3};
    for (size_t t = 0; t < COUNT_OF(types); t++)
        for (int64_t label = 0; label < 6; label++)
            for (int64_t k = 1; k <= 7; k++) {
                Case c = {
                    .type = types[t], .label_type = SEGOPS_I64, .rows = 1, .classes = 6, .k = k};
                load(&c, levels, &label, 0);
                assert_int_equal(c.correct, places[label] < k);
                run_and_check(&c, NULL);
            }
}

static void nothing_to_count_gives_zero(void **state) {
    (void)state;
    require_device();
    const int64_t levels[] = {ONE, ONE, ONE}, labels[] = {0, 0, 0};
    Case c = {.type = SEGOPS_F32, .label_type = SEGOPS_I64, .rows = 0, .classes = 5, .k = 1};
    load(&c, levels, labels, 0);
    c.scores = c.labels = NULL;
    run_and_check(&c, NULL);

    c.rows = 3, c.classes = 0;
    load(&c, levels, labels, 0);
    c.scores = NULL;
    assert_true(c.total == 3 && c.flags);
    run_and_check(&c, NULL);

    c.classes = 1, c.ignore_index = labels;
    load(&c, levels, labels, 0);
    assert_true(c.total == 0 && !c.flags);
    run_and_check(&c, NULL);
}

static void random_calls_match_the_cpu(void **state) {
    (void)state;
    require_device();
    Rng rng = {.seed = 3};
    for (int trial = 0; trial < (device_is_emulated() ? 96 : 240); trial++) {
        Case c = {.type = types[trial % 4],
                  .label_type = trial & 4 ? SEGOPS_I32 : SEGOPS_I64,
                  .classes = 1 + (int64_t)rng_below(&rng, (size_t)2 << rng_below(&rng, 16)),
                  .k = 1 + (int64_t)rng_below(&rng, 12),
                  .ignore_index = trial & 8 ? &padding : NULL};
        size_t most = (size_t)1 << (device_is_emulated() || trial % 5 ? 17 : 21);
        c.rows = 1 + (int64_t)rng_below(&rng, most / (size_t)c.classes);
        load_random(&c, trial % 3, &rng);
        run_and_check(&c, NULL);
    }
}

static void every_parameter_matches_the_cpu(void **state) {
    (void)state;
    require_device();
    static const char *const settings[] = {
        "block_size=128,blocks_per_sm=8,unroll=2,warps_per_sm=128",
        "block_size=1024,blocks_per_sm=4,unroll=8,warps_per_sm=16",
        "block_size=512,unroll=2,rounds=4",
        "unroll=4,rounds=2,vectors=0",
    };
    static const int64_t shapes[][2] = {{9001, 3}, {3000, 13}, {700, 100}, {99, 1000}, {5, 50257}};
    Rng rng = {.seed = 7};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        segops *handle = open_serving("accuracy_of_scores", settings[i]);
        int served = 0;
        for (size_t s = 0; s < 2 * COUNT_OF(shapes); s++) {
            Case c = {.type = types[s % 2],
                      .label_type = SEGOPS_I64,
                      .rows = shapes[s / 2][0],
                      .classes = shapes[s / 2][1],
                      .k = 2,
                      .ignore_index = &padding};
            load_random(&c, true, &rng);
            char *explanation = NULL;
            assert_ok(run(&c, (segops_call){.handle = handle, .explain = &explanation}));
            served += was_served(explanation);
            run_and_check(&c, handle);
        }
        if (served < 2)
            fail_msg("%s served %d calls", settings[i], served);
        segops_close(handle);
    }
}

static void a_replayed_graph_counts_afresh(void **state) {
    (void)state;
    require_device();
    Rng rng = {.seed = 13};
    Case c = {SEGOPS_F32,      SEGOPS_I64, .rows = 21,
              .classes = 9001, .k = 3,     .ignore_index = &padding};
    load_random(&c, true, &rng);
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
    Case good = {SEGOPS_F64, SEGOPS_I64, .rows = 3, .classes = 2, .k = 1}, bad;
    load_random(&good, false, &rng);
    assert_int_equal(segops_accuracy_of_scores(good.scores, SEGOPS_F64, 3, 2, good.labels,
                                               SEGOPS_I64, 2, 1, NULL, good.counts, good.ratio,
                                               NULL),
                     SEGOPS_ERR_ARGUMENT);
    assert_contains(segops_last_error(), "3 rows of scores, but 2 labels");
    bad = good, bad.type = SEGOPS_I32;
    expect_refusal(bad, "scores must be f16, bf16, f32 or f64");
    bad = good, bad.label_type = SEGOPS_U8;
    expect_refusal(bad, "labels must be i32 or i64");
    bad = good, bad.k = 0;
    expect_refusal(bad, "k must be at least 1, not 0");
    bad = good, bad.classes = -1;
    expect_refusal(bad, "classes is -1");
    bad = good, bad.labels = NULL;
    expect_refusal(bad, "labels is a null pointer");
    bad = good, bad.counts = good.scores;
    expect_refusal(bad, "overlaps");
    device_free_all();
}

/* All scores are equal, so a label has as many classes ahead of it as its number. */
static void classes_past_2_31(void **state) {
    (void)state;
    require_real_gpu();
    const int64_t classes = ((int64_t)1 << 31) + 5, labels[] = {classes - 2, classes - 1};
    Case c = {SEGOPS_BF16, SEGOPS_I64, .rows = 2, .classes = 0, .k = classes - 1};
    load(&c, NULL, labels, 0);
    c.classes = classes, c.correct = 1, c.flags = 0;
    c.scores = device_alloc((size_t)classes * 4, 2);
    device_fill(c.scores, 0, (size_t)classes * 4);
    run_and_check(&c, NULL);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ties_go_to_the_lower_class_and_nan_is_greatest),
        cmocka_unit_test(nothing_to_count_gives_zero),
        cmocka_unit_test(random_calls_match_the_cpu),
        cmocka_unit_test(every_parameter_matches_the_cpu),
        cmocka_unit_test(a_replayed_graph_counts_afresh),
        cmocka_unit_test(bad_calls_name_their_fault),
        cmocka_unit_test(classes_past_2_31),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
