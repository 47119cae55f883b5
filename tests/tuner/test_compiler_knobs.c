/* tune_compiler. */
#include "tests/tuner/tuning.h"

static const char *hungry_space(const char *name, const char *keys) {
    char source[PATH_MAX];
    assert_non_null(realpath(DATA "hungry.cu", source));
    return temp_file(
        format_text("%s.yaml", name),
        format_text("op: hungry\nsource: '%s'\nlet: {bounded: 0}\n"
                    "args: {x: {in: u32, count: 96}, y: {out: u32, count: 96}}\n"
                    "launch: {kernel: hungry, args: [x, y, 3], block: 256, grid: 1}\n%s\n",
                    source, keys));
}

static void test_a_setting_wins_and_is_served(void **state) {
    (void)state;
    use_double("register_us=10");
    const char *space = hungry_space("gains", "tune_compiler: true");
    json_t *run = tune(space, PATIENT);
    assert_contains(winner_of(run), "compiler.m");
    assert_in_range(int_at(run, "buckets.0.record.registers"), 32, 64);
    assert_true(int_at(run, "buckets.0.record.local_bytes") > 0);
    assert_true(int_at(run, "buckets.0.time_us") <
                int_at(run, "buckets.0.record.default_us") - 300);
    Ran served = run_shell("segtune explain hungry --space %s --cache %s", space, cache_of(space));
    assert_contains(served.out, winner_of(run));
    assert_json_int(run_json("segtune bake --cache %s --json", cache_of(space)), "binaries", 2);
    assert_json_int(tune(space, PATIENT), "fresh", 1);
}

static void test_without_a_gain_the_plain_winner_stays(void **state) {
    (void)state;
    use_double("noise=1");
    const char *space = hungry_space("plain", "");
    assert_json_int(tune(space, PATIENT), "trials", 1);
    json_t *run = tune(space, PATIENT " --tune-compiler");
    assert_json_int(run, "tuned", 1);
    assert_true(int_at(run, "trials") > 3);
    assert_string_equal(winner_of(run), "");
}

static void test_each_distinct_binary_is_measured_once(void **state) {
    (void)state;
    json_t *run = tune(paced_space("same", ""), PATIENT " --tune-compiler");
    assert_true(int_at(run, "compiles") + int_at(run, "binaries_reused") > 15);
    assert_in_range(int_at(run, "trials"), 3, 6);
    assert_string_equal(winner_of(run), "us=100");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        double_test(test_a_setting_wins_and_is_served),
        double_test(test_without_a_gain_the_plain_winner_stays),
        double_test(test_each_distinct_binary_is_measured_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
