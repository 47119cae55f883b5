/* segtune.h, from a program that has its own context. */
#include "tests/support/tuned_function.h"
#include "tests/tuner/tuning.h"

static segops *open_with(const segtune_options *tuned) {
    segops_options options = SEGOPS_INIT(segops_options);
    options.caches = (const char *[]){tuned->cache, NULL};
    options.spaces = (const char *[]){tuned->space, NULL};
    options.space_text = tuned->space_text;
    segops *handle;
    assert_ok(segops_open(&options, &handle));
    return handle;
}

static int64_t served_us(segops *handle, int64_t n) {
    segops_op *op;
    segops_choice choice = SEGOPS_INIT(segops_choice);
    int64_t us;
    assert_ok(segops_find(handle, "affine", &op));
    assert_ok(segops_lookup(op, &n, 1, &choice));
    assert_ok(segops_choice_int(&choice, "us", &us));
    return us;
}

static void a_space_is_tuned_and_an_open_handle_serves_it(void **state) {
    (void)state;
    require_device();
    segtune_options options = SEGOPS_INIT(segtune_options);
    options.space = paced_space("library", "");
    options.cache = cache_of(options.space);
    options.worker = build_path("segtune");
    options.timeout = 120;
    segops *handle = open_with(&options);
    assert_int_equal(served_us(handle, 64), 300);
    assert_ok(segtune_space(&options, NULL));
    assert_ok(segops_reload(handle));
    assert_int_equal(served_us(handle, 64), 100);
    segops_close(handle);
}

static void the_fastest_right_function_wins(void **state) {
    (void)state;
    TunedFunction function;
    function_open(FUNCTION_SPACE(", wrong, idle, refuses"), "function.lmdb", &function);
    json_t *run = function_tune(&function);
    assert_string_equal(winner_of(run), "us=100 flaw=none");
    assert_in_range(int_at(run, "buckets.0.time_us"), 100, 150);
    assert_string_equal(verdict_on(run, "us=100 flaw=wrong"), "wrong result: y is not 2x + 1");
    assert_string_equal(verdict_on(run, "us=100 flaw=idle"), "wrong result: y is not 2x + 1");
    assert_contains(verdict_on(run, "us=100 flaw=refuses"), "enqueue returned 7");

    segops *handle = open_with(&function.options);
    assert_int_equal(served_us(handle, function.n), 100);
    assert_int_equal(served_us(handle, function.n + 1), 300); /* where it was not checked */
    segops_close(handle);
}

static void the_library_checks_arrays_and_keeps_to_a_table(void **state) {
    (void)state;
    TunedFunction function;
    function_open(FUNCTION_SPACE(", wrong, idle"), "arrays.lmdb", &function);
    segtune_array arrays[] = {
        {.size = sizeof *arrays,
         .name = "x",
         .data = function.x,
         .count = function.n,
         .type = SEGOPS_F32},
        {.name = "y", .data = function.y, .count = function.n, .type = SEGOPS_F32}};
    segtune_callbacks *callbacks = &function.callbacks;
    assert_ok(callbacks->reset(&function, callbacks->stream));
    callbacks->reset = NULL;
    callbacks->check = NULL;
    callbacks->arrays = arrays;
    callbacks->array_count = COUNT_OF(arrays);
    callbacks->listed = (const uint16_t[]){2, 0, 1, 2, 0, 0, 1, 1}; /* all but the fastest */
    callbacks->listed_count = 4;
    callbacks->listed_params = 2;
    json_t *run = function_tune(&function);
    assert_string_equal(winner_of(run), "us=200 flaw=none");
    assert_contains(verdict_on(run, "us=100 flaw=wrong"), "y[0] is 2, not 1");
    assert_contains(verdict_on(run, "us=100 flaw=idle"), "wrong result");
    assert_true(!arrays[0].written && arrays[1].written);
    int32_t first;
    device_read(&first, function.y, sizeof first);
    assert_int_equal(first, -1);
}

static void a_function_is_tuned_again_only_when_its_code_changes(void **state) {
    (void)state;
    TunedFunction function;
    function_open(FUNCTION_SPACE(""), "again.lmdb", &function);
    function_tune(&function);
    function.launches = 0;
    assert_string_equal(winner_of(function_tune(&function)), "us=100 flaw=none");
    assert_int_equal(function.launches, 0);

    char changed[] = FUNCTION_SPACE("");
    *strstr(changed, "first") = 'F';
    function.options.space_text = changed;
    segops *handle = open_with(&function.options);
    assert_int_equal(served_us(handle, function.n), 300);
    segops_close(handle);
    function_tune(&function);
    assert_true(function.launches > 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_space_is_tuned_and_an_open_handle_serves_it),
        cmocka_unit_test(the_fastest_right_function_wins),
        cmocka_unit_test(the_library_checks_arrays_and_keeps_to_a_table),
        cmocka_unit_test(a_function_is_tuned_again_only_when_its_code_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
