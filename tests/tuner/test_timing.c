/* Timers that fail, a disturbed GPU, and energy. */
#include "tests/tuner/tuning.h"

#include <math.h>

static json_t *record_under(const char *settings, const char *notice) {
    use_double(settings);
    const char *space = paced_space("timed", "");
    Ran ran = try_tuning(space, "--force");
    assert_fails(ran, 0, notice);
    json_t *record =
        json_at(run_json("segtune show --cache %s --json", cache_of(space)), "records.0");
    assert_contains(ran.out, "us=100");
    assert_in_range(int_at(record, "time_us"), 100, 115);
    return record;
}

static void test_the_usual_method_is_stated(void **state) {
    (void)state;
    json_t *record = record_under("", "timed by cupti with L2 cold");
    assert_string_equal(json_text_at(record, "timer"), "cupti");
    assert_string_equal(json_text_at(record, "l2"), "cold");
    assert_string_equal(json_text_at(record, "objective"), "time");
    assert_string_equal(json_text_at(record, "warning"), "");
}

static const char *const TWO_STEPS =
    "params: {us: [0]}\n"
    "launch: [{kernel: affine, args: [n, x, y, us], block: 64, grid: 1},\n"
    "         {kernel: affine, args: [n, x, y, us], block: 64, grid: 1}]";

static double real_at(json_t *run, const char *key) {
    return json_number_value(json_at(run, format_text("buckets.0.record.%s", key)));
}

/* On the double, each step takes 2 us, and the gap between them 0.5. */
static void test_a_graph_has_no_gaps_and_no_host(void **state) {
    (void)state;
    const char *space = paced_space("launches", TWO_STEPS);
    json_t *run = tune(space, "");
    assert_string_equal(json_text_at(run, "buckets.0.record.launch"), "eager");
    assert_float_equal(real_at(run, "gpu_us"), 4.5, 0.05);
    assert_true(real_at(run, "time_us") == fmax(real_at(run, "gpu_us"), real_at(run, "host_us")));
    static const char *const as_graph[] = {"--launch graph", "--refresh"};
    for (size_t i = 0; i < COUNT_OF(as_graph); i++) {
        run = tune(space, as_graph[i]);
        assert_int_equal(int_at(run, "trials"), 1);
        assert_string_equal(json_text_at(run, "buckets.0.record.launch"), "graph");
        assert_float_equal(real_at(run, "time_us"), 4, 0.05);
        assert_true(real_at(run, "host_us") > 0);
    }
    assert_fails(try_tuning(space, "--launch graph"), 0, "us    GPU us   host us");
    assert_int_equal(int_at(tune(space, "--launch graph"), "fresh"), 1);
    assert_int_equal(int_at(tune(space, "--launch eager"), "fresh"), 0);
    assert_fails(try_tuning(space, "--launch lazy"), 2, "--launch is eager or graph, not 'lazy'");
    assert_fails(try_tuning(space, "--launch graph --refresh"), 2, "as it was tuned");
}

static void test_events_stand_in_for_a_cupti_that_cannot_be_trusted(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"cupti_refused", "MULTIPLE_SUBSCRIBERS"},
                                           {"dropped", "CUPTI dropped 1 record"},
                                           {"zero_stamps", "CUPTI gave a launch no time"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(json_text_at(record_under(cases[i][0], cases[i][1]), "timer"),
                            "events");
}

static void test_a_few_bad_records_are_taken_again(void **state) {
    (void)state;
    static const char *const cases[] = {"dropped=2",
                                        "zero_stamps=2",
                                        "sound_flushes=1,dropped=4",
                                        "sound_flushes=1,zero_stamps=4",
                                        "sound_flushes=7,dropped=3",
                                        "holds_records"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(json_text_at(record_under(cases[i], "cupti"), "timer"), "cupti");
}

static void test_two_timers_are_never_mixed_in_a_run(void **state) {
    (void)state;
    use_double("sound_flushes=3,dropped");
    assert_fails(try_tuning(paced_space("mixed", ""), ""), 1,
                 "4 times in a row; try --timer events");
}

static void test_a_passing_disturbance_is_waited_out(void **state) {
    (void)state;
    assert_string_equal(json_text_at(record_under("throttled=2", "cupti"), "warning"), "");
    assert_string_equal(json_text_at(record_under("shared_gpu=2", "cupti"), "warning"), "");
    assert_string_equal(json_text_at(record_under("no_nvml", "cupti"), "warning"), "");
}

static void test_a_lasting_disturbance_is_flagged(void **state) {
    (void)state;
    assert_string_equal(json_text_at(record_under("throttled", "GPU was throttled"), "warning"),
                        "throttled");
    assert_string_equal(json_text_at(record_under("shared_gpu", "GPU was shared"), "warning"),
                        "shared");
}

static const char *warning_after(const char *space, const char *options) {
    return json_text_at(tune(space, options), "buckets.0.record.warning");
}

static void test_a_flag_stays_as_long_as_its_trials_count(void **state) {
    (void)state;
    const char *space = paced_space("flagged", "");
    use_double("shared_gpu");
    assert_string_equal(warning_after(space, "--budget 2"), "shared");
    use_double("");
    assert_fails(try_tuning(space, "--budget 2"), 0, "again with --force");
    assert_string_equal(warning_after(space, "--budget 3"), "shared");
    assert_string_equal(warning_after(space, "--refresh"), "shared");
    assert_string_equal(warning_after(space, "--force"), "");
    assert_null(strstr(try_tuning(space, "").out, "--force"));
    assert_string_equal(warning_after(space, "--budget 4"), "");
}

static void test_a_flag_outlives_a_run_that_stored_no_record(void **state) {
    (void)state;
    const char *space = paced_space("unpublished", "");
    use_double("throttled");
    tune(space, "");
    assert_int_equal(remove(cache_of(space)), 0);
    use_double("");
    json_t *run = tune(space, "");
    assert_int_equal(int_at(run, "trials"), 0);
    assert_string_equal(json_text_at(run, "buckets.0.record.warning"), "throttled");
}

static void test_a_flag_returns_with_trials_that_force_did_not_repeat(void **state) {
    (void)state;
    const char *space = paced_space("partly", "");
    use_double("shared_gpu");
    tune(space, "");
    use_double("");
    assert_string_equal(warning_after(space, "--force --budget 1"), "");
    assert_string_equal(warning_after(space, "--budget 3"), "shared");
    assert_string_equal(warning_after(space, "--force --budget 3"), "");
    assert_int_equal(remove(cache_of(space)), 0);
    assert_string_equal(warning_after(space, ""), "");
}

static void test_pauses_for_a_disturbance_are_no_timeout(void **state) {
    (void)state;
    const char *space = paced_space("paused", "");
    tune(space, "");
    use_double("throttled");
    json_t *run = tune(space, "--force --timeout 0.25");
    assert_int_equal(json_array_size(json_at(run, "rejected")), 0);
}

/* The wide launch takes half the time, at over three times the power. */
static const char *const WIDE_OR_NARROW =
    "params: {blocks: [1, 64]}\n"
    "let: {us: '20000 if blocks > 1 else 40000'}\n"
    "launch: {kernel: affine, args: [n, x, y, us], block: 64, grid: blocks}";

static void test_energy_picks_another_winner_than_time(void **state) {
    (void)state;
    const char *space = paced_space("energy", WIDE_OR_NARROW);
    assert_string_equal(winner_of(tune(space, "")), "blocks=64");
    json_t *run = tune(space, "--objective energy");
    assert_string_equal(winner_of(run), "blocks=1");
    assert_string_equal(json_text_at(run, "buckets.0.record.objective"), "energy");
    double watts = 60 + 340.0 * 64 / 8192;
    assert_float_equal(json_real_value(json_at(run, "buckets.0.record.joules")), 0.04 * watts, 0.1);
    assert_fails(try_tuning(space, "--objective energy"), 0, "mJ");
    assert_string_equal(winner_of(tune(space, "")), "blocks=64");
}

static void test_energy_without_a_counter_is_refused(void **state) {
    (void)state;
    const char *space = paced_space("no_counter", "");
    use_double("no_energy");
    assert_fails(try_tuning(space, "--objective energy"), 1, "no energy counter");
    use_double("no_nvml");
    assert_fails(try_tuning(space, "--objective energy"), 1, "NVML does not start");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        double_test(test_the_usual_method_is_stated),
        double_test(test_a_graph_has_no_gaps_and_no_host),
        double_test(test_events_stand_in_for_a_cupti_that_cannot_be_trusted),
        double_test(test_a_few_bad_records_are_taken_again),
        double_test(test_two_timers_are_never_mixed_in_a_run),
        double_test(test_a_passing_disturbance_is_waited_out),
        double_test(test_a_lasting_disturbance_is_flagged),
        double_test(test_a_flag_stays_as_long_as_its_trials_count),
        double_test(test_a_flag_outlives_a_run_that_stored_no_record),
        double_test(test_a_flag_returns_with_trials_that_force_did_not_repeat),
        double_test(test_pauses_for_a_disturbance_are_no_timeout),
        double_test(test_energy_picks_another_winner_than_time),
        double_test(test_energy_without_a_counter_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
