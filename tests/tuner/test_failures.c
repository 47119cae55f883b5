/* What goes wrong around the candidates: compilers, references and launch steps. */
#include "tests/tuner/tuning.h"

/* Launch steps, for the candidates or for the reference. */
static const char *steps(const char *kernel, const char *args) {
    return format_text("launch: {kernel: %s, args: [%s], block: 64, grid: 1}\n", kernel, args);
}

static const char *with_reference(const char *name, const char *kernel, const char *args,
                                  const char *keys) {
    return paced_space(name, format_text("reference:\n  %s%s", steps(kernel, args), keys));
}

static void test_a_compiler_that_hangs_or_crashes_costs_one_candidate(void **state) {
    (void)state;
    const char *keys = "params: {us: [300, 10, 20, 100]}\n"
                       "let: {compile: 'us // 10 if us < 100 else 0'}\n"
                       "defaults: {us: 300}";
    use_double("hang_seconds=0");
    const char *space = paced_space("compilers", keys);
    tune(space, "--budget 1"); /* the harness and the default compile under the usual deadline */
    use_double("hang_seconds=600");
    json_t *run = tune(space, "--timeout 0.5");
    assert_string_equal(verdict_on(run, "us=10"),
                        "timeout: the compiler was still running after 3 s");
    assert_contains(verdict_on(run, "us=20"), "compile error: the compiler crashed (");
    assert_string_equal(winner_of(run), "us=100");
}

static void test_a_timeout_is_tried_again_only_under_a_longer_deadline(void **state) {
    (void)state;
    const char *space = paced_space("patience", "params: {us: [300, -1, 200, 100]}");
    tune(space, "--budget 1");
    json_t *run = tune(space, "--budget 2 --strategy exhaustive --timeout 0.2");
    assert_contains(verdict_on(run, "us=-1"), "timeout: still running after 0.2 s");
    run = tune(space, "--budget 3 --strategy exhaustive --timeout 0.2");
    assert_int_equal(int_at(run, "trials"), 1);
    run = tune(space, "--budget 4 --strategy exhaustive --timeout 0.3");
    assert_int_equal(int_at(run, "trials"), 2);
    assert_contains(verdict_on(run, "us=-1"), "timeout: still running after 0.3 s");
}

static void assert_nothing_stored(const char *space) {
    json_t *shown = run_json("segtune show --cache %s --json", cache_of(space));
    assert_int_equal(json_array_size(json_at(shown, "records")), 0);
}

static void test_a_broken_reference_is_an_error_and_convicts_no_candidate(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"store_at", "y, 2**44", "the reference failed: an illegal memory access"},
        {"store_at", "y, n", "the reference failed: it wrote past the end of y"},
        {"affine", "n, y, x, 0", "the reference failed: it changed the input x"},
        {"affine", "n, x, y", "the step passes 3 arguments, but its kernel takes 4"},
        {"absent", "n, x, y", "absent"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *space =
            with_reference(format_text("broken%zu", i), cases[i][0], cases[i][1], "");
        Ran ran = try_tuning(space, "");
        assert_fails(ran, 1, cases[i][2]);
        assert_contains(ran.out, "failed: the reference failed: ");
        assert_contains(ran.out, "Rejected: 0");
        assert_nothing_stored(space);
    }
}

static void test_a_dry_run_finds_a_reference_that_cannot_launch(void **state) {
    (void)state;
    const char *space = with_reference("dry", "affine", "n, x, y", "");
    assert_fails(run_shell("segtune --space %s --dry-run --gpu h100", space), 1,
                 "the reference failed: ");
}

static void test_a_reference_that_writes_too_little_is_named(void **state) {
    (void)state;
    assert_fails(try_tuning(with_reference("lazy", "affine", "n - 1, x, y, 0", ""), ""), 1,
                 "the reference did not write it");
}

static void test_nan_from_the_reference_must_be_expected(void **state) {
    (void)state;
    const char *keys = "data: {signed: {x: {uniform: [-1, 1]}, expect_nan: %s}}\n%s";
    const char *root = format_text("params: {us: 300}\n%s", steps("square_root", "n, x, y"));
    const char *space =
        with_reference("nan", "square_root", "n, x, y", format_text(keys, "false", root));
    assert_fails(try_tuning(space, ""), 1, "if that is right, set expect_nan");
    assert_nothing_stored(space);
    space = with_reference("nan", "square_root", "n, x, y", format_text(keys, "true", root));
    assert_int_equal(int_at(tune(space, ""), "tuned"), 1);
}

static void test_a_number_does_not_pass_for_an_expected_nan(void **state) {
    (void)state;
    const char *space = with_reference("number", "square_root", "n, x, y",
                                       "data: {negative: {x: {constant: -4}, expect_nan: true}}\n"
                                       "tolerance: {abs: 1e30}");
    assert_fails(try_tuning(space, ""), 1, "y[0] is -7, not ");
}

static void test_a_trap_gets_no_hint(void **state) {
    (void)state;
    Ran ran = try_tuning(
        paced_space("trap",
                    "params: {us: 300}\nlaunch: {kernel: trap, args: [y], block: 1, grid: 1}"),
        "");
    assert_fails(ran, 1, "the default configuration, which is the reference, failed: ");
    assert_null(strstr(ran.out, "declare"));
}

static void test_a_default_that_needs_alignment_is_told_to_declare_it(void **state) {
    (void)state;
    const char *launch = format_text("params: {us: 300}\n%s", steps("affine_by_pairs", "n, x, y"));
    Ran ran = try_tuning(paced_space("pairs", launch), "");
    assert_fails(ran, 1, "the default configuration, which is the reference, failed: misaligned");
    assert_contains(ran.out, "declare align or multiple_of");
    const char *args = "args: {x: {in: f32, count: n, align: 8}, y: {out: f32, count: n}}";
    assert_int_equal(
        int_at(tune(paced_space("pairs", format_text("%s%s", launch, args)), ""), "tuned"), 1);
}

static void test_a_wrong_argument_count_or_size_is_named(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"n, y, us", "arguments.yaml:8:9: the step passes 3 arguments, but its kernel takes 4"},
        {"us, x, y, y", "y is an array of f32, but the kernel's parameter 4 is int"},
        {"us, x, y, 2**40", "1099511627776, but the kernel's parameter 4 is int"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *space = paced_space("arguments", steps("affine", cases[i][0]));
        assert_fails(try_tuning(space, ""), 1, cases[i][1]);
        assert_fails(run_shell("segtune --space %s --dry-run --gpu h100", space), 1, cases[i][1]);
    }
}

static void test_without_a_legal_default_or_a_reference_the_cause_is_given(void **state) {
    (void)state;
    const char *space = paced_space(
        "illegal", "launch: {kernel: affine, args: [n, x, y, us], block: 4 * us, grid: 1}");
    assert_fails(try_tuning(space, ""), 1, "block.x of 1200 > 1024");
    assert_fails(run_shell("segtune --space %s --dry-run --gpu h100", space), 1,
                 "nothing can be the reference: block.x of 1200 > 1024");
}

static void test_scratch_beyond_the_gpu_costs_one_candidate(void **state) {
    (void)state;
    json_t *run = tune(
        paced_space("scratch", "scratch: {big: {type: f32, count: '2**36 if us == 100 else 1'}}\n"
                               "launch:\n"
                               "  - {kernel: store_at, args: [big, 0], block: 1, grid: 1}\n"
                               "  - {kernel: affine, args: [n, x, y, us], block: 64, grid: 1}"),
        "");
    assert_contains(verdict_on(run, "us=100"), "out of resources: no room for ");
    assert_string_equal(winner_of(run), "us=200");
}

static void test_scratch_that_an_empty_gpu_would_hold_is_the_machines_failure(void **state) {
    (void)state;
    use_double("memory_mb=48");
    const char *space = paced_space(
        "crowded", "scratch: {big: {type: u8, count: '48 * 2**20 - 2**16 if us == 100 else 4'}}\n"
                   "launch:\n"
                   "  - {kernel: store_at, args: [big, 0], block: 1, grid: 1}\n"
                   "  - {kernel: affine, args: [n, x, y, us], block: 64, grid: 1}");
    json_t *run = tune(space, "");
    assert_contains(verdict_on(run, "us=100"),
                    format_text("%s: no room for ", verdict_name(VERDICT_MACHINE)));
    assert_string_equal(winner_of(run), "us=200");
}

static void test_a_probe_without_memory_is_not_passed(void **state) {
    (void)state;
    use_double("memory_mb=48");
    json_t *run =
        tune(paced_space("probe", "shape: {n: {up_to: [64]}}\n"
                                  "scratch: {big: {type: u8, count: '48 * 2**20 - 2**16 if us == "
                                  "100 and n == 1 else 4'}}\n"
                                  "launch:\n"
                                  "  - {kernel: store_at, args: [big, 0], block: 1, grid: 1}\n"
                                  "  - {kernel: affine, args: [n, x, y, us], block: 64, grid: 1}"),
             "");
    assert_contains(verdict_on(run, "us=100"), "at n=1]");
    assert_string_equal(winner_of(run), "us=200");
}

static void test_a_bucket_over_the_memory_cap_is_skipped_and_reported(void **state) {
    (void)state;
    const char *space = paced_space("capped", "shape: {n: {up_to: [64, 2**20]}}");
    json_t *run = tune(space, "--memory 4");
    assert_string_equal(json_text_at(run, "buckets.0.status"), "tuned");
    assert_string_equal(json_text_at(run, "buckets.1.status"), "skipped");
    assert_fails(try_tuning(space, "--memory 4"), 0,
                 "skipped: its arguments take 8 MiB, over the cap of 4 MiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        double_test(test_a_compiler_that_hangs_or_crashes_costs_one_candidate),
        double_test(test_a_timeout_is_tried_again_only_under_a_longer_deadline),
        double_test(test_a_broken_reference_is_an_error_and_convicts_no_candidate),
        double_test(test_a_dry_run_finds_a_reference_that_cannot_launch),
        double_test(test_a_reference_that_writes_too_little_is_named),
        double_test(test_nan_from_the_reference_must_be_expected),
        double_test(test_a_number_does_not_pass_for_an_expected_nan),
        double_test(test_a_trap_gets_no_hint),
        double_test(test_a_default_that_needs_alignment_is_told_to_declare_it),
        double_test(test_a_wrong_argument_count_or_size_is_named),
        double_test(test_without_a_legal_default_or_a_reference_the_cause_is_given),
        double_test(test_scratch_beyond_the_gpu_costs_one_candidate),
        double_test(test_scratch_that_an_empty_gpu_would_hold_is_the_machines_failure),
        double_test(test_a_probe_without_memory_is_not_passed),
        double_test(test_a_bucket_over_the_memory_cap_is_skipped_and_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
