/* Which record serves a call. Each record has its own `mark`. */
#include "runtime/cuda/driver.h"
#include "runtime/serve/table.h"
#include "tests/support/double.h"
#include "tests/support/sample_ops.h"

#include <stdlib.h>

static Record marked(const char *bucket, int mark) {
    return sample_winner("stamp", bucket, format_text("mark=%d", mark));
}

static Record stale(Record record) {
    record.fingerprint++;
    return record;
}

static Record exact(Record record) {
    record.exact = true;
    return record;
}

static Record on_gpu(const char *name, int cc, int sms, Record record) {
    record.gpu = name;
    record.cc = cc;
    record.sms = sms;
    return record;
}

/* "MARK by MATCH", and perhaps ", stale". */
static const char *served_type(segops_op *op, segops_type type, int64_t n) {
    static const char *const matches[] = {"shape", "bucket", "nearest", "other gpu", "default"};
    segops_choice choice = SEGOPS_INIT(segops_choice);
    int64_t mark;
    assert_ok(segops_lookup(op, SHAPE(type, n), &choice));
    assert_ok(segops_choice_int(&choice, "mark", &mark));
    return format_text("%d by %s%s", (int)mark, matches[choice.match],
                       choice.stale ? ", stale" : "");
}

static const char *served(segops_op *op, int64_t n) { return served_type(op, SEGOPS_I32, n); }

static const char *explained(segops_op *op, const int64_t *shape, size_t axes) {
    char *json;
    assert_ok(segops_explain(op, shape, axes, &json));
    const char *kept = format_text("%s", json);
    segops_free(json);
    return kept;
}

static void test_without_a_cache_the_first_default_that_applies(void **state) {
    (void)state;
    segops_op *op = sample_open("stamp", NULL, NULL);
    assert_string_equal(served(op, 100), "1 by default");
    assert_string_equal(served(op, 101), "2 by default");
}

static void test_each_kind_of_match_goes_before_the_next(void **state) {
    (void)state;
    const Record records[] = {
        exact(marked("dtype=i32,n=500", 10)),
        marked("dtype=i32,n=101..1000", 11),
        marked("dtype=u8,n=1000001..", 12),
        on_gpu("Near", 90, 5, marked("dtype=i32,n=1001..10000", 14)),
        on_gpu("Far", 90, 132, marked("dtype=i32,n=101..1000", 15)),
        on_gpu("Older", 80, 4, marked("dtype=i32,n=101..1000", 16)),
    };
    const char *const expected[] = {"10 by shape",     "11 by bucket",    "12 by nearest",
                                    "14 by other gpu", "15 by other gpu", "2 by default"};
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        const char *cache = sample_cache(records + i, COUNT_OF(records) - i);
        assert_string_equal(served(sample_open("stamp", cache, NULL), 500), expected[i]);
    }
}

static void test_the_first_call_decodes_only_its_own_bucket(void **state) {
    (void)state;
    const Record records[] = {marked("dtype=i32,n=101..1000", 11),
                              marked("dtype=i32,n=1001..10000", 12)};
    segops_op *op = sample_open("stamp", sample_cache(records, COUNT_OF(records)), NULL);
    assert_string_equal(served(op, 500), "11 by bucket");
    Gpu gpu;
    Env env = {.gpu = &gpu};
    Table *table;
    assert_ok(gpu_query(0, &gpu));
    assert_ok(shape_bind(op->op, SHAPE(SEGOPS_I32, 500), &env));
    assert_ok(table_find_for(op, &env, &table));
    assert_int_equal(table->entry_count, 1);
    assert_string_equal(served(op, 5000), "12 by bucket");
    assert_ok(table_find_for(op, &env, &table));
    assert_int_equal(table->entry_count, 2);
}

static void test_a_slice_of_this_model_is_another_gpu(void **state) {
    (void)state;
    Record slice = marked("dtype=i32,n=101..1000", 11);
    slice.sms--;
    assert_string_equal(served(sample_open("stamp", CACHE_OF(slice), NULL), 500),
                        "11 by other gpu");
}

static void test_edges_belong_to_the_lower_bucket(void **state) {
    (void)state;
    const char *cache =
        CACHE_OF(marked("dtype=i32,n=0..100", 10), marked("dtype=i32,n=101..1000", 11),
                 marked("dtype=i32,n=1000001..", 12));
    segops_op *op = sample_open("stamp", cache, NULL);
    assert_string_equal(served(op, 0), "10 by bucket");
    assert_string_equal(served(op, 100), "10 by bucket");
    assert_string_equal(served(op, 101), "11 by bucket");
    assert_string_equal(served(op, 1000), "11 by bucket");
    assert_string_equal(served(op, INT64_C(1) << 36), "12 by bucket");
}

static void test_nearest_is_by_log_distance_and_element_size(void **state) {
    (void)state;
    const char *cache =
        CACHE_OF(marked("dtype=i32,n=101..1000", 10), marked("dtype=i32,n=100001..1000000", 11),
                 marked("dtype=i64,n=101..1000", 12));
    segops_op *op = sample_open("stamp", cache, NULL);
    assert_string_equal(served(op, 10000), "10 by nearest");
    assert_string_equal(served(op, 10001), "11 by nearest");
    assert_string_equal(served_type(op, SEGOPS_U32, 500), "10 by nearest");
}

static void test_the_nearest_is_found_among_many(void **state) {
    (void)state;
    enum { COUNT = 900 };
    static Record records[COUNT];
    for (int i = 0; i < COUNT; i++) {
        const char *type = i % 3 == 0 ? "u8" : "i32";
        records[i] = exact(marked(format_text("dtype=%s,n=%d", type, 20000 + 997 * i), 20));
        if (i % 3 == 1) /* nearer than all that may serve */
            records[i] = stale(exact(marked(format_text("dtype=i32,n=%d", 1001 + i), 21)));
    }
    records[COUNT / 2] = exact(marked("dtype=i32,n=15000", 10));
    records[COUNT / 3] = exact(marked("dtype=u8,n=5000000", 11));
    segops_op *op = sample_open("stamp", sample_cache(records, COUNT), NULL);
    assert_string_equal(served(op, 500), "10 by nearest");
    assert_string_equal(served(op, 300000), "20 by nearest");
    assert_string_equal(served_type(op, SEGOPS_U8, 9000000), "11 by nearest");
}

static void test_an_illegal_choice_is_passed_over(void **state) {
    (void)state;
    const char *cache =
        CACHE_OF(marked("dtype=i32,n=1001..10000", 13),
                 sample_winner("stamp", "dtype=i32,n=101..1000", "mark=11,shared_per_item=64"));
    segops_op *op = sample_open("stamp", cache, NULL);
    assert_string_equal(served(op, 2000), "13 by bucket");
    assert_string_equal(served(op, 2001), "11 by nearest");
    assert_string_equal(served(op, 5000), "2 by default");
    const char *why = explained(op, SHAPE(SEGOPS_I32, 5000));
    assert_contains(why, "mark != 13 or n <= 2000");
    assert_contains(why, "320000 bytes of shared memory > 232448");
}

static void test_a_winner_that_is_not_worth_trying_serves_only_its_own_bucket(void **state) {
    (void)state;
    segops_op *op = sample_open("stamp", CACHE_OF(marked("dtype=i32,n=1001..10000", 77)), NULL);
    assert_string_equal(served(op, 5000), "77 by bucket");
    assert_string_equal(served(op, 500), "77 by nearest");
    assert_string_equal(served(op, 50000), "2 by default");
    assert_contains(explained(op, SHAPE(SEGOPS_I32, 50000)), "not worth trying");
}

static void test_a_stale_record_is_never_served(void **state) {
    (void)state;
    const char *old = CACHE_OF(stale(marked("dtype=i32,n=101..1000", 10)));
    const char *neighbour = CACHE_OF(marked("dtype=i32,n=0..100", 11));
    const char *fresh = CACHE_OF(marked("dtype=i32,n=101..1000", 12));
    const char *old_shape = CACHE_OF(stale(exact(marked("dtype=i32,n=500", 14))));
    assert_string_equal(served(sample_open("stamp", old, neighbour), 500), "11 by nearest, stale");
    assert_string_equal(served(sample_open("stamp", old, NULL), 50), "1 by default");
    assert_contains(explained(sample_open("stamp", old, NULL), SHAPE(SEGOPS_I32, 500)),
                    "it is stale");
    assert_string_equal(served(sample_open("stamp", old, fresh), 500), "12 by bucket");
    assert_string_equal(served(sample_open("stamp", old_shape, fresh), 500), "12 by bucket, stale");
    assert_string_equal(served(sample_open("stamp", old, old_shape), 500), "2 by default, stale");
}

static void test_retired_and_unknown_records_are_counted(void **state) {
    (void)state;
    Record retired = marked("dtype=i32,n=101..1000", 10);
    retired.space_version--;
    const char *cache = CACHE_OF(retired, marked("dtype=i32,n=0..100", 1000),
                                 marked("dtype=f64,n=0..100", 11), marked("n=9..1", 12));
    segops_op *op = sample_open("stamp", cache, NULL);
    assert_string_equal(served(op, 500), "2 by default");
    assert_contains(explained(op, SHAPE(SEGOPS_I32, 500)), "\"unusable_records\": {\"count\": 4");
}

static void test_records_outlive_changes_to_edges_and_parameters(void **state) {
    (void)state;
    const char *cache =
        CACHE_OF(sample_winner("stamp", "dtype=i32,n=65..512,gone=1..8", "mark=10,removed=3"));
    assert_string_equal(served(sample_open("stamp", cache, NULL), 500), "10 by nearest");
}

static void test_the_first_layer_wins_only_a_tie(void **state) {
    (void)state;
    const char *first = CACHE_OF(marked("dtype=i32,n=101..1000", 10));
    const char *second =
        CACHE_OF(marked("dtype=i32,n=101..1000", 11), marked("dtype=i32,n=0..100", 12));
    segops_op *op = sample_open("stamp", first, second);
    assert_string_equal(served(op, 500), "10 by bucket");
    assert_string_equal(served(op, 50), "12 by bucket");
    assert_contains(explained(op, SHAPE(SEGOPS_I32, 50)), format_text("\"cache\": \"%s\"", second));
}

static void test_a_damaged_layer_falls_back_and_says_why(void **state) {
    (void)state;
    const char *damaged = CACHE_OF(marked("dtype=i32,n=101..1000", 10));
    assert_int_equal(run_shell("truncate -s 5000 %s", damaged).status, 0);
    segops_op *op = sample_open("stamp", damaged, CACHE_OF(marked("dtype=i32,n=101..1000", 11)));
    assert_string_equal(served(op, 500), "11 by bucket");
    assert_contains(explained(op, SHAPE(SEGOPS_I32, 500)),
                    format_text("\"problem\": \"%s", damaged));
}

static void test_the_environment_names_the_layers(void **state) {
    (void)state;
    const char *cache = CACHE_OF(marked("dtype=i32,n=101..1000", 10));
    setenv("SEGOPS_CACHE", format_text("%s:%s", temp_path("missing"), cache), 1);
    segops *handle;
    segops_op *op;
    segops_options options = {sizeof options, .spaces = (const char *[]){SAMPLE_SPACE, NULL}};
    assert_ok(segops_open(&options, &handle));
    unsetenv("SEGOPS_CACHE");
    assert_ok(segops_find(handle, "stamp", &op));
    assert_string_equal(served(op, 500), "10 by bucket");
    segops_close(handle);
}

static void test_a_lookup_gives_the_geometry_and_starts_nothing(void **state) {
    (void)state;
    const char *cache = CACHE_OF(
        sample_winner("stamp", "dtype=i32,n=101..1000", "block_size=128,shared_per_item=1"));
    DoubleCounters before = double_counters();
    segops_choice choice = SEGOPS_INIT(segops_choice);
    const char *text;
    assert_ok(segops_lookup(sample_open("stamp", cache, NULL), SHAPE(SEGOPS_I32, 300), &choice));
    assert_memory_equal(choice.grid, ((unsigned[]){3, 1, 1}), sizeof choice.grid);
    assert_memory_equal(choice.block, ((unsigned[]){128, 1, 1}), sizeof choice.block);
    assert_int_equal(choice.shared_bytes, 300);
    assert_ok(segops_choice_text(&choice, "block_size", &text));
    assert_string_equal(text, "128");
    assert_refused(segops_choice_text(&choice, "tile", &text), SEGOPS_ERR_NOT_FOUND, "tile");
    DoubleCounters after = double_counters();
    assert_memory_equal(&before, &after, sizeof before);
}

static void test_100000_records_serve_their_own_shapes(void **state) {
    (void)state;
    enum { COUNT = 100000 };
    Record kinds[10], *records = calloc(COUNT, sizeof *records);
    for (int i = 0; i < 10; i++)
        kinds[i] = exact(marked("", 20 + i));
    for (int n = 0; n < COUNT; n++) {
        records[n] = kinds[n % 10];
        records[n].bucket = format_text("dtype=i32,n=%d", n);
    }
    segops_op *op = sample_open("stamp", sample_cache(records, COUNT), NULL);
    free(records);
    for (int n = 0; n < COUNT; n += 7)
        assert_string_equal(served(op, n), format_text("%d by shape", 20 + n % 10));
    assert_contains(served(op, COUNT), "by nearest");
}

int main(void) {
    use_double("record");
    const struct CMUnitTest tests[] = {
        sample_test(test_without_a_cache_the_first_default_that_applies),
        sample_test(test_each_kind_of_match_goes_before_the_next),
        sample_test(test_the_first_call_decodes_only_its_own_bucket),
        sample_test(test_a_slice_of_this_model_is_another_gpu),
        sample_test(test_edges_belong_to_the_lower_bucket),
        sample_test(test_nearest_is_by_log_distance_and_element_size),
        sample_test(test_the_nearest_is_found_among_many),
        sample_test(test_an_illegal_choice_is_passed_over),
        sample_test(test_a_winner_that_is_not_worth_trying_serves_only_its_own_bucket),
        sample_test(test_a_stale_record_is_never_served),
        sample_test(test_retired_and_unknown_records_are_counted),
        sample_test(test_records_outlive_changes_to_edges_and_parameters),
        sample_test(test_the_first_layer_wins_only_a_tie),
        sample_test(test_a_damaged_layer_falls_back_and_says_why),
        sample_test(test_the_environment_names_the_layers),
        sample_test(test_a_lookup_gives_the_geometry_and_starts_nothing),
        sample_test(test_100000_records_serve_their_own_shapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
