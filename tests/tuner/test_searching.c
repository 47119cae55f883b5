/* Who wins, within which budget, and what is compiled or measured twice. */
#include "tests/tuner/tuning.h"
#include "tuner/measure/harness.h"

/* 64 candidates, each of another speed; the best is a=5,b=2. */
static const char *const BOWL = "params: {a: range(8), b: range(8)}\n"
                                "let: {us: '100 + 20 * abs(a - 5) + 15 * abs(b - 2)'}";

static void test_the_order_of_trials_does_not_change_the_winner(void **state) {
    (void)state;
    static const char *const orders[] = {"exhaustive", "random --seed 1", "random --seed 2",
                                         "model --seed 1", "model --seed 2"};
    use_double("noise=3");
    const char *space = paced_space("orders", BOWL);
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        assert_string_equal(winner_of(tune(space, format_text("--force --strategy %s", orders[i]))),
                            "a=5 b=2");
}

/* `us` is the time on one data set, and the expression gives that on the other. */
static json_t *tune_on_two_data_sets(const char *values, const char *other_us) {
    const char *keys =
        "params: {us: [%s]}\n"
        "launch: {kernel: affine_by_sign, args: [n, x, y, us, '%s'], block: 64, grid: 1}\n"
        "data: {up: {x: {uniform: [1, 2]}}, down: {x: {uniform: [-2, -1]}}}";
    return tune(paced_space("data_sets", format_text(keys, values, other_us)), "--force");
}

static void test_the_winner_is_good_on_every_data_set(void **state) {
    (void)state;
    static const char *const orders[] = {"100, 150, 400", "100, 400, 150", "150, 400, 100"};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        json_t *run =
            tune_on_two_data_sets(orders[i], "3000 if us == 100 else 1200 if us == 150 else 1000");
        assert_string_equal(winner_of(run), "us=150");
        assert_int_equal(int_at(run, "buckets.0.record.time_us"), 1202);
    }
}

static void test_tuning_never_makes_the_worst_case_worse(void **state) {
    (void)state;
    const char *other_us = "3200 if us == 250 else 1440 if us == 1000 else 1200";
    assert_string_equal(winner_of(tune_on_two_data_sets("1000, 250", other_us)), "us=1000");
    assert_string_equal(winner_of(tune_on_two_data_sets("1000, 250, 1010", other_us)), "us=1010");
}

static void test_the_default_is_shown_by_its_own_worst_case(void **state) {
    (void)state;
    json_t *run = tune_on_two_data_sets("1000, 300", "400 if us == 1000 else 500");
    assert_string_equal(winner_of(run), "us=300");
    assert_int_equal(int_at(run, "buckets.0.record.time_us"), 502);
    assert_int_equal(int_at(run, "buckets.0.record.default_us"), 1002);
}

static void test_a_small_data_set_counts_as_much_as_a_large_one(void **state) {
    (void)state;
    const char *keys =
        "params: {us: [3000, 1000, 1600]}\n"
        "shape: {n: 640}\n"
        "launch: {kernel: affine, args: [n, x, y, 'us if n > 64 else 20 if us == 1600 else 100'],\n"
        "         block: 64, grid: n // 64 + 1}\n"
        "data: {large: {}, small: {shape: {n: 64}}}";
    const char *space = paced_space("sizes", keys);
    assert_string_equal(winner_of(tune(space, "")), "us=1600");
    Trial *trials;
    assert_int_equal(logged_trials(space, &trials), 3);
    assert_int_equal(trials[0].timings[0].size, 1);
    assert_int_equal(trials[0].timings[1].size, 0);
}

static void test_a_new_default_is_measured_in_full(void **state) {
    (void)state;
    const char *keys =
        "data: {first: {x: {constant: 1}}, second: {x: {constant: 2}}}\n"
        "reference: {launch: {kernel: affine, args: [n, x, y, 0], block: 64, grid: 1}}\n"
        "defaults: {us: %d}";
    tune(paced_space("new_default", format_text(keys, 100)), "");
    const char *space = paced_space("new_default", format_text(keys, 300));
    assert_int_equal(int_at(tune(space, ""), "trials"), 1);
    Trial *trials;
    for (size_t i = logged_trials(space, &trials); i-- > 0;)
        assert_int_equal(trials[i].partial, strcmp(trials[i].params[0].value, "200") == 0);
}

static void test_the_default_stays_unless_clearly_beaten(void **state) {
    (void)state;
    assert_string_equal(winner_of(tune(paced_space("tie", "params: {us: [1000, 998]}"), "")),
                        "us=1000");
    assert_string_equal(winner_of(tune(paced_space("lead", "params: {us: [1000, 980]}"), "")),
                        "us=980");
}

static const char *trials_of_seed(const char *name, int seed) {
    const char *space = paced_space(name, BOWL), *text = "";
    tune(space, format_text("--budget 20 --seed %d", seed));
    Trial *trials;
    assert_int_equal(logged_trials(space, &trials), 20);
    for (int i = 0; i < 20; i++)
        text = format_text("%s %s%s", text, trials[i].params[0].value, trials[i].params[1].value);
    return text;
}

static void test_a_seed_repeats_its_trials(void **state) {
    (void)state;
    const char *first = trials_of_seed("seed_first", 7);
    assert_string_equal(trials_of_seed("seed_again", 7), first);
    assert_string_not_equal(trials_of_seed("seed_other", 8), first);
}

static const char *const VAST =
    "params: {a: range(1000), b: range(1000), c: range(1000), d: range(1000)}\n"
    "let: {us: 5000 - a - b - c - d}";

static void test_a_space_of_a_trillion_is_checked_and_tuned(void **state) {
    (void)state;
    const char *space = paced_space("vast", VAST);
    json_t *checked = run_json("segtune check %s --json", space);
    assert_int_equal(json_integer_value(json_at(checked, "ops.0.combinations")), 1000000000000);
    assert_in_range(json_integer_value(json_at(checked, "candidates")), 900000000000,
                    1100000000000);
    json_t *run = tune(space, "--budget 30");
    assert_int_equal(int_at(run, "trials"), 30);
    assert_in_range(int_at(run, "buckets.0.record.time_us"), 1000, 3000);
}

static void test_a_budget_in_time_ends_an_endless_search(void **state) {
    (void)state;
    json_t *run = tune(paced_space("timed", VAST), "--budget 2s");
    assert_int_equal(int_at(run, "tuned"), 1);
    assert_true(int_at(run, "seconds") >= 2);
    run = tune(paced_space("hurried", VAST), "--budget 1ms");
    assert_int_equal(int_at(run, "tuned"), 1);
}

static int fresh_after(const char *space, const char *budget) {
    return int_at(tune(space, format_text("--budget %s", budget)), "fresh");
}

static void test_only_a_longer_time_searches_on(void **state) {
    (void)state;
    const char *space = paced_space("longer", VAST);
    assert_int_equal(fresh_after(space, "2"), 0);
    assert_int_equal(fresh_after(space, "1ms"), 0);
    assert_int_equal(fresh_after(space, "1ms"), 1);
    assert_int_equal(fresh_after(space, "0.1s"), 0);
    int trials = int_at(tune(space, "--refresh"), "buckets.0.record.trials");
    assert_int_equal(fresh_after(space, "100ms"), 1);
    assert_int_equal(fresh_after(space, "50ms"), 1);
    assert_int_equal(fresh_after(space, format_text("%d", trials)), 1);
    assert_int_equal(fresh_after(space, format_text("%d", trials + 1)), 0);
}

static void test_no_budget_searches_on_where_all_was_tried(void **state) {
    (void)state;
    static const char *const budgets[] = {"10", "10m"};
    for (size_t i = 0; i < COUNT_OF(budgets); i++) {
        const char *space = paced_space(format_text("tried%zu", i), "");
        assert_int_equal(fresh_after(space, budgets[i]), 0);
        assert_int_equal(fresh_after(space, "20m"), 1);
        assert_int_equal(fresh_after(space, "20"), 1);
    }
}

static void test_each_binary_is_compiled_once_and_kept(void **state) {
    (void)state;
    const char *space = paced_space("binaries", "shape: {n: {up_to: [32, 64]}}\n"
                                                "params: {us: [300, 100, 200], compile: [0, 3]}");
    const char *command = format_text("XDG_CACHE_HOME=%s %s", temp_path("own"),
                                      tune_command(space, PATIENT " --force --json"));
    int distinct = 2 + HARNESS_PARTS; /* with the tuner's own kernels */
    json_t *run = run_json("%s", command);
    assert_int_equal(int_at(run, "trials"), 12);
    assert_int_equal(int_at(run, "compiles"), distinct);
    assert_int_equal(int_at(run, "binaries_reused"), 0);
    run = run_json("%s", command);
    assert_int_equal(int_at(run, "compiles"), 0);
    assert_int_equal(int_at(run, "binaries_reused"), distinct);
}

static void test_only_a_change_to_the_code_makes_a_winner_stale(void **state) {
    (void)state;
    const char *space = paced_space("edited", "source: paced.cu");
    assert_int_equal(run_shell("cp " DATA "pace* %s", temp_path("")).status, 0);
    assert_int_equal(int_at(tune(space, ""), "trials"), 3);
    static const struct {
        const char *file, *line;
        int trials;
    } edits[] = {{"paced.cu", "", 0},
                 {"paced.cu", "// a comment", 0},
                 {"pace.cuh", "/* another */", 0},
                 {"edited.yaml", "# and a third", 0},
                 {"edited.yaml", "tolerance: {abs: 1e-7}", 3},
                 {"pace.cuh", "enum { UNUSED };", 3}};
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        run_shell("echo '%s' >> %s", edits[i].line, temp_path(edits[i].file));
        json_t *run = tune(space, "");
        assert_int_equal(int_at(run, "trials"), edits[i].trials);
        assert_string_equal(json_text_at(run, "buckets.0.status"),
                            edits[i].trials ? "tuned" : "fresh");
        assert_string_equal(winner_of(run), "us=100");
    }
}

static void test_after_a_value_is_added_only_new_candidates_run(void **state) {
    (void)state;
    const char *keys = "params: {us: [%s], kind: [%s]}\noptions: -DKIND=TUNE_KIND_ODD";
    tune(paced_space("grown", format_text(keys, "300, 100, 200", "odd, even")), "");
    json_t *run =
        tune(paced_space("grown", format_text(keys, "300, 50, 100, 200", "odd, even")), "");
    assert_int_equal(int_at(run, "trials"), 2);
    assert_contains(winner_of(run), "us=50 ");
    run = tune(paced_space("grown", format_text(keys, "300, 50, 100, 200", "odd, new, even")), "");
    assert_int_equal(int_at(run, "trials"), 4);
    run = tune(paced_space("grown", format_text(keys, "300, 100, 200", "odd, new, even")), "");
    assert_int_equal(int_at(run, "trials"), 0);
    assert_contains(winner_of(run), "us=100 ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        double_test(test_the_order_of_trials_does_not_change_the_winner),
        double_test(test_the_winner_is_good_on_every_data_set),
        double_test(test_tuning_never_makes_the_worst_case_worse),
        double_test(test_the_default_is_shown_by_its_own_worst_case),
        double_test(test_a_small_data_set_counts_as_much_as_a_large_one),
        double_test(test_a_new_default_is_measured_in_full),
        double_test(test_the_default_stays_unless_clearly_beaten),
        double_test(test_a_seed_repeats_its_trials),
        double_test(test_a_space_of_a_trillion_is_checked_and_tuned),
        double_test(test_a_budget_in_time_ends_an_endless_search),
        double_test(test_only_a_longer_time_searches_on),
        double_test(test_no_budget_searches_on_where_all_was_tried),
        double_test(test_each_binary_is_compiled_once_and_kept),
        double_test(test_only_a_change_to_the_code_makes_a_winner_stale),
        double_test(test_after_a_value_is_added_only_new_candidates_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
