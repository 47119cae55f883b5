/* segops_reload(). Each record has its own `mark`; the default's is 2. */
#include "base/file.h"
#include "runtime/serve/handle.h"
#include "tests/support/double.h"
#include "tests/support/sample_ops.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void store(const char *cache, int mark) {
    Record record = sample_winner("stamp", "dtype=i32,n=101..1000", format_text("mark=%d", mark));
    assert_ok(cache_update(cache, &(CacheChange){.records = &record, .record_count = 1}));
}

/* What both a lookup and a launch get. Launches are only recorded, so no address is followed. */
static int64_t served(segops_op *op) {
    segops_choice choice = SEGOPS_INIT(segops_choice);
    int64_t mark;
    assert_ok(segops_lookup(op, SHAPE(SEGOPS_I32, 500), &choice));
    assert_ok(segops_choice_int(&choice, "mark", &mark));
    assert_ok(segops_launch(op, SHAPE(SEGOPS_I32, 500), ARGS((void *)0x100000, (void *)0x200000),
                            NULL, NULL));
    assert_int_equal(double_last_launch().params[1], mark);
    return mark;
}

static int64_t reloaded(segops_op *op) {
    assert_ok(segops_reload(op->handle));
    return served(op);
}

static void test_a_cache_may_appear_change_and_go(void **state) {
    (void)state;
    const char *cache = temp_path("appears.lmdb");
    segops_op *op = sample_open("stamp", cache, NULL);
    assert_int_equal(reloaded(op), 2);
    store(cache, 10);
    assert_int_equal(served(op), 2);
    assert_int_equal(reloaded(op), 10);
    char *json;
    assert_ok(segops_explain(op, SHAPE(SEGOPS_I32, 500), &json));
    assert_contains(json, "\"problem\": null");
    segops_free(json);

    segops_choice earlier = SEGOPS_INIT(segops_choice);
    const char *text;
    assert_ok(segops_lookup(op, SHAPE(SEGOPS_I32, 500), &earlier));
    store(cache, 11);
    assert_int_equal(reloaded(op), 11);
    assert_ok(segops_choice_text(&earlier, "mark", &text));
    assert_string_equal(text, "10");

    assert_int_equal(unlink(cache), 0);
    assert_int_equal(reloaded(op), 2);
}

static void test_a_failed_reload_keeps_all_the_old_winners(void **state) {
    (void)state;
    const char *first = temp_path("first.lmdb"), *second = temp_path("second.lmdb");
    store(first, 10);
    store(second, 12);
    segops_op *op = sample_open("stamp", first, second);
    store(first, 11);
    temp_file("second.lmdb", "not a cache");
    assert_refused(segops_reload(op->handle), SEGOPS_ERR_CACHE, "second.lmdb is damaged");
    assert_int_equal(served(op), 10);
    assert_int_equal(unlink(second), 0);
    assert_int_equal(reloaded(op), 11);
}

static void test_a_cache_that_was_damaged_at_open_does_not_stop_a_reload(void **state) {
    (void)state;
    const char *cache = temp_path("sound.lmdb");
    segops_op *op = sample_open("stamp", temp_file("damaged.lmdb", "not a cache"), cache);
    store(cache, 10);
    assert_int_equal(reloaded(op), 10);
}

static void test_the_cache_in_memory_stays_and_paths_outlast_a_change_of_folder(void **state) {
    (void)state;
    Buffer bytes = {0};
    const char *baked = CACHE_OF(sample_winner("stamp", "dtype=i32,n=0..100", "mark=12"));
    assert_ok(file_read(baked, SIZE_MAX, &bytes));
    char *space = realpath(SAMPLE_SPACE, NULL);
    segops_options options = {sizeof options, .spaces = (const char *[]){space, NULL},
                              .caches = (const char *[]){"relative.lmdb", NULL},
                              .cache_data = bytes.data, .cache_bytes = bytes.length};
    segops *handle;
    segops_op *op;
    int root = open(".", O_RDONLY);
    assert_int_equal(chdir(temp_path("")), 0);
    assert_ok(segops_open(&options, &handle));
    assert_int_equal(fchdir(root) || close(root), 0);
    buffer_free(&bytes);
    free(space);
    assert_ok(segops_find(handle, "stamp", &op));
    store(temp_path("relative.lmdb"), 10);
    assert_int_equal(reloaded(op), 10);
    assert_int_equal(unlink(temp_path("relative.lmdb")), 0);
    assert_int_equal(reloaded(op), 12);
    segops_close(handle);
}

int main(void) {
    use_double("record");
    const struct CMUnitTest tests[] = {
        sample_test(test_a_cache_may_appear_change_and_go),
        sample_test(test_a_failed_reload_keeps_all_the_old_winners),
        sample_test(test_a_cache_that_was_damaged_at_open_does_not_stop_a_reload),
        cmocka_unit_test(test_the_cache_in_memory_stays_and_paths_outlast_a_change_of_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
