/* Whole tuning runs, on kernels that state their own speed and their own flaws. */
#include "tests/support/device.h"
#include "tests/tuner/data/flaws.h"
#include "tests/tuner/tuning.h"

static void test_flawed_variants_are_labelled_and_the_right_one_wins(void **state) {
    (void)state;
    static const char *const labels[FLAW_COUNT][2] = {
        [SLOW] = {"accepted", ""},
        [RIGHT] = {"accepted", ""},
        [TYPO] = {"compile error: ", "this variant has a typo"},
        [WILD_WRITE] = {"fault: ", "(CUDA error 700)"},
        [HANG] = {"timeout: ", "still running after 1 s"},
        [PAST_OUTPUT] = {"wrong result: ", "it wrote past the end of y"},
        [BEFORE_OUTPUT] = {"wrong result: ", "it wrote before the start of y"},
        [PAST_SCRATCH] = {"wrong result: ", "it wrote past the end of sums"},
        [HALF_OUTPUT] = {"wrong result: y[510] is -nan as before the launch",
                         "511 of 1021 elements differ"},
        [ODD_SIZES] = {"wrong result: y[1020] is", "1 of 1021 elements differ"},
        [CHANGES_INPUT] = {"wrong result: ", "it changed the input x"},
        [GIVES_NAN] = {"wrong result: ", "y[7] is nan"},
        [NEEDS_ZEROED_SCRATCH] = {"wrong result: ", "1021 of 1021 elements differ"},
        [NEEDS_ALIGNMENT] = {"fault: misaligned address", "unaligned]"},
        [LOWER_EDGE] = {"wrong result: ", "at n=257,"},
        [OTHER_CHOICE] = {"wrong result: ", "offset=5"},
        [VECTOR_TAIL] = {"wrong result: ", "2 of 1023 elements differ"},
        [UNTIMED_DATA] = {"wrong result: ", "data set negative"}};
    require_driver();
    json_t *run = tune(DATA "flawed.yaml", "--timeout 1");
    assert_int_equal(int_at(run, "trials"), FLAW_COUNT);
    for (int flaw = 0; flaw < FLAW_COUNT; flaw++)
        for (int part = 0; part < 2; part++)
            assert_contains(verdict_on(run, format_text("flaw=%d", flaw)), labels[flaw][part]);
    assert_string_equal(winner_of(run), format_text("flaw=%d", RIGHT));
    assert_in_range(int_at(run, "buckets.0.record.time_us"), 199, 250);
    assert_in_range(int_at(run, "buckets.0.record.default_us"), 399, 500);
    assert_string_equal(json_text_at(run, "buckets.0.record.checked"), "reference");
}

static json_t *hungry_run(void) {
    static json_t *run;
    require_driver();
    return run ? run : (run = tune(DATA "hungry.yaml", PATIENT));
}

static const char *verdict_on_hungry(int threads, int bounded, int shared, int rows) {
    return verdict_on(hungry_run(), format_text("threads=%d bounded=%d shared=%d rows=%d", threads,
                                                bounded, shared, rows));
}

static void test_what_does_not_fit_is_rejected_with_the_numbers(void **state) {
    (void)state;
    const char *verdict = verdict_on_hungry(1024, 0, 0, 1), *kind = "out of resources: ";
    assert_contains(verdict, kind);
    assert_in_range(strtol(verdict + strlen(kind), NULL, 10), 65, 255);
    assert_contains(verdict, " x 1024 threads > 65536");
    assert_contains(winner_of(hungry_run()), "threads=1024 bounded=1 ");
    assert_string_equal(verdict_on_hungry(256, 0, 50000, 1), "accepted");
    assert_contains(verdict_on_hungry(256, 0, 300000, 1),
                    "out of resources: 300000 bytes of shared memory > ");
    assert_string_equal(verdict_on_hungry(2048, 1, 0, 1),
                        "out of resources: block.x of 2048 > 1024");
    assert_string_equal(verdict_on_hungry(256, 1, 0, 70000),
                        "out of resources: grid.y of 70000 > 65535");
}

static void test_a_default_that_does_not_fit_gives_way_to_the_next(void **state) {
    (void)state;
    assert_string_equal(json_text_at(hungry_run(), "buckets.0.record.checked"), "default");
    assert_in_range(int_at(hungry_run(), "buckets.0.record.default_us"), 1999, 2500);
}

static void test_a_dry_run_gives_the_same_verdicts(void **state) {
    (void)state;
    json_t *real = hungry_run(), *rejection;
    if (int_at(real, "buckets.0.record.cc") != 90)
        skip_without("a GPU of compute capability 9.0");
    json_t *dry = run_json("segtune --space " DATA "hungry.yaml --dry-run --gpu h100 --json");
    assert_true(json_equal(json_at(dry, "rejections"), json_at(real, "rejections")));
    size_t i;
    json_array_foreach(json_at(real, "rejected"), i, rejection) {
        const char *params = json_text_at(rejection, "params");
        assert_string_equal(verdict_on(dry, params), verdict_on(real, params));
    }
    assert_int_equal(json_array_size(json_at(dry, "buckets.0.fits")) + i,
                     int_at(real, "buckets.0.record.trials"));
}

static const char *winner_of_kind(const char *op) {
    static json_t *run;
    require_driver();
    run = run ? run : tune(DATA "kinds.yaml", PATIENT);
    assert_int_equal(json_array_size(json_at(run, "rejected")), 0);
    size_t i;
    json_t *bucket;
    json_array_foreach(json_at(run, "buckets"), i, bucket) {
        if (strcmp(json_text_at(bucket, "op"), op) == 0)
            return json_text_at(bucket, "winner");
    }
    return "none";
}

static void test_each_kind_of_argument_and_launch_tunes(void **state) {
    (void)state;
    static const char *const ops[] = {"in_place", "constant", "cube", "halves"};
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        assert_string_equal(winner_of_kind(ops[i]), "us=100");
}

static void test_thousands_of_launches_lose(void **state) {
    (void)state;
    assert_string_equal(winner_of_kind("launches"), "each=200");
}

static void test_screening_drops_the_hopeless_but_not_a_fixed_cost(void **state) {
    (void)state;
    assert_string_equal(winner_of_kind("screened"), "cost=fixed");
    Trial *trials;
    int screened = 0;
    for (size_t i = logged_trials(DATA "kinds.yaml", &trials); i-- > 0;)
        if (trials[i].verdict == VERDICT_SCREENED) {
            assert_string_equal(trials[i].params[0].value, "hopeless");
            screened++;
        }
    assert_int_equal(screened, 1);
}

static void test_events_and_a_warm_l2_are_stated(void **state) {
    (void)state;
    require_driver();
    const char *space = paced_space("events", "");
    Ran ran = try_tuning(space, "--timer events --l2 warm");
    assert_int_equal(ran.status, 0);
    assert_contains(ran.out, "timed by events with L2 warm");
    json_t *record =
        json_at(run_json("segtune show --cache %s --json", cache_of(space)), "records.0");
    assert_string_equal(json_text_at(record, "timer"), "events");
    assert_string_equal(json_text_at(record, "l2"), "warm");
    assert_contains(ran.out, "us=100");
    assert_in_range(int_at(record, "time_us"), 99, 150);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_flawed_variants_are_labelled_and_the_right_one_wins),
        cmocka_unit_test(test_what_does_not_fit_is_rejected_with_the_numbers),
        cmocka_unit_test(test_a_default_that_does_not_fit_gives_way_to_the_next),
        cmocka_unit_test(test_a_dry_run_gives_the_same_verdicts),
        cmocka_unit_test(test_each_kind_of_argument_and_launch_tunes),
        cmocka_unit_test(test_thousands_of_launches_lose),
        cmocka_unit_test(test_screening_drops_the_hopeless_but_not_a_fixed_cost),
        cmocka_unit_test(test_events_and_a_warm_l2_are_stated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
