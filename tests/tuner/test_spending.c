/* When a search ends, and what it waits for. */
#include "tests/tuner/tuning.h"

static json_t *record_of(json_t *run) { return json_at(run, "buckets.0.record"); }

static const char *const FLAT =
    "params: {a: range(30), b: range(30)}\nlet: {us: 100 + (a + b) // 100}";

static void test_a_search_stops_once_it_has_settled(void **state) {
    (void)state;
    const char *space = paced_space("flat", FLAT);
    json_t *run = tune(space, "");
    assert_int_equal(int_at(run, "trials"), 33);
    assert_string_equal(json_text_at(record_of(run), "stopped"), "settled");
    assert_int_equal(int_at(tune(space, ""), "fresh"), 1);
    run = tune(space, "--budget 50");
    assert_int_equal(int_at(run, "trials"), 50 - 33);
    assert_string_equal(json_text_at(record_of(run), "stopped"), "");
}

static void test_a_budget_that_is_set_is_spent(void **state) {
    (void)state;
    const char *space = paced_space("set", format_text("%s\nbudget: 64", FLAT));
    assert_int_equal(int_at(tune(space, ""), "trials"), 64);
}

/* Too many parameters for the best to be reached in the usual number of trials. */
static void test_a_search_goes_on_while_the_best_moves(void **state) {
    (void)state;
    const char *params = "", *us = "100";
    for (int i = 0; i < 40; i++) {
        params = format_text("%s p%d: [0, 1],", params, i);
        us = format_text("%s + %d * (p%d != %d)", us, 50 + i * 7 % 40, i, i % 3 > 0);
    }
    json_t *run =
        tune(paced_space("moving", format_text("params: {%s}\nlet: {us: '%s'}", params, us)), "");
    assert_in_range(int_at(run, "trials"), 65, 128);
}

/* On the double, reading x takes 6.1 us, and a kernel 2 us more than it asks for. */
static json_t *tune_beside_the_floor(int us) {
    const char *keys =
        "params: {a: range(30), b: range(30)}\nlet: {us: %d + (a + b) // 100}\n"
        "args: {x: {in: f32, count: 1150000}, y: {out: f32, count: n}}\n"
        "reference: {launch: {kernel: affine, args: [n, x, y, 0], block: 64, grid: 1}}";
    return record_of(
        tune(paced_space(format_text("floor%d", us), format_text(keys, us)), "--launch graph"));
}

static void test_a_search_stops_at_the_memory_floor(void **state) {
    (void)state;
    json_t *record = tune_beside_the_floor(4);
    assert_string_equal(json_text_at(record, "stopped"), "floor");
    assert_int_equal(int_at(record, "trials"), 3);
    assert_string_equal(json_text_at(tune_beside_the_floor(5), "stopped"), "settled");
    assert_string_equal(json_text_at(tune_beside_the_floor(2), "stopped"), "settled");
}

/* The second of 13 candidates hangs the compiler. */
static const char *const ONE_SLOW = "params: {a: range(12), compile: [0, 1]}\nlet: {us: 100 + a}\n"
                                    "constraints: 'compile == 0 or a == 0'";

static json_t *tune_with_no_binaries(const char *space, const char *options) {
    return run_json("XDG_CACHE_HOME=%s.binaries %s --json", space, tune_command(space, options));
}

static void test_a_slow_compile_holds_up_no_other(void **state) {
    (void)state;
    use_double("hang_seconds=4");
    const char *space = paced_space("overtaken", ONE_SLOW);
    json_t *run = tune_with_no_binaries(space, PATIENT " --strategy exhaustive");
    assert_int_equal(int_at(run, "trials"), 13);
    assert_int_equal(json_array_size(json_at(run, "rejected")), 0);
    Ran third = run_shell("sed -n 3p %s.trials", cache_of(space));
    assert_contains(third.out, "\"a\":\"2\"");
}

static void test_the_model_gives_up_a_far_slower_compile(void **state) {
    (void)state;
    use_double("hang_seconds=300");
    const char *space = paced_space("given_up", ONE_SLOW);
    json_t *run = tune_with_no_binaries(space, "--timeout 20 --strategy model --budget 13");
    assert_int_equal(int_at(run, "trials"), 13);
    assert_contains(verdict_on(run, "a=0 compile=1"), "timeout: its compile was given up");
    use_double("hang_seconds=0");
    run = tune_with_no_binaries(space, PATIENT " --budget 20");
    assert_int_equal(int_at(run, "trials"), 1);
    assert_int_equal(json_array_size(json_at(run, "rejected")), 0);
}

static void test_progress_is_printed_without_a_terminal(void **state) {
    (void)state;
    const char *keys = "params: {a: range(1000), b: range(1000)}\nlet: {us: 100 + a + b}";
    assert_contains(try_tuning(paced_space("long", keys), "--budget 3s").err,
                    "so far: 0/1 bucket, ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        double_test(test_a_search_stops_once_it_has_settled),
        double_test(test_a_budget_that_is_set_is_spent),
        double_test(test_a_search_goes_on_while_the_best_moves),
        double_test(test_a_search_stops_at_the_memory_floor),
        double_test(test_a_slow_compile_holds_up_no_other),
        double_test(test_the_model_gives_up_a_far_slower_compile),
        double_test(test_progress_is_printed_without_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
