/* Tuning stops where its checks cannot fail, or where the default is no fit reference. */
#include "tests/tuner/tuning.h"

enum { RIGHT, IDLE, ZEROS, TRIPLE, NEGATED, ODD_SIZES, ONE_ELEMENT, READS_ON };

#define IN_PLACE "args: {x: {in: f32, count: n}, y: {inout: f32, count: n}}\n"
#define SIZES "shape: {n: {up_to: [64]}}\n"
#define STEP(kernel, args) "{kernel: " kernel ", args: [" args "], block: 64, grid: 1}"
#define AFFINE STEP("variant", "0, n, x, y, us")

static const char *space_with(const char *keys) {
    static int count;
    char source[PATH_MAX];
    assert_non_null(realpath(DATA "doubtful.cu", source));
    return paced_space(format_text("doubtful%d", count++),
                       format_text("source: '%s'\n%s", source, keys));
}

/* The candidates us=100, 200, ... do as `hows` says; the first is the default, and the fastest. */
static const char *space_of(const int *hows, int count, const char *keys) {
    const char *how = "0";
    for (int i = 0; i < count; i++)
        how = format_text("%d if us == %d else %s", hows[i], 100 * (i + 1), how);
    return space_with(format_text("params: {us: 'range(100, %d, 100)'}\nlet: {how: '%s'}\n"
                                  "launch: " STEP("variant", "how, n, x, y, us") "\n%s",
                                  100 * count + 1, how, keys));
}
#define SPACE_OF(keys, ...) space_of((int[]){__VA_ARGS__}, COUNT_OF(((int[]){__VA_ARGS__})), keys)

/* The second run has the first one's trial log. */
static void assert_stops(const char *space, const char *cause) {
    for (int run = 0; run < 2; run++)
        assert_fails(try_tuning(space, ""), 1, cause);
    json_t *shown = run_json("segtune show --cache %s --json", cache_of(space));
    assert_int_equal(json_array_size(json_at(shown, "records")), 0);
}

static void assert_tunes(const char *space) {
    assert_int_equal(int_at(tune(space, ""), "tuned"), 1);
}

static void test_an_idle_reference_stops_tuning(void **state) {
    (void)state;
    assert_stops(SPACE_OF(IN_PLACE, IDLE, RIGHT), "which is the reference, leaves y unchanged");
    assert_stops(SPACE_OF("", IDLE, RIGHT), "which is the reference, writes nothing to y");
    assert_stops(SPACE_OF("", ZEROS, RIGHT), "zeros would pass for y, as the default");
    assert_stops(SPACE_OF("reference: {launch: " STEP("variant", "1, n, x, y, 0") "}", RIGHT),
                 "the reference writes nothing to y");
}

static void test_a_tolerance_that_hides_the_result_stops_tuning(void **state) {
    (void)state;
    assert_stops(SPACE_OF("tolerance: {rel: 1}", RIGHT), "lower `tolerance`");
    const char *divide =
        SIZES "params: {us: 300}\nlaunch: " STEP("divide_by_count", "n, x, y") "\n";
    assert_stops(space_with(format_text("%stolerance: {abs: 0.02}", divide)),
                 "zeros would pass for y, as its values, of at most 0.015");
    assert_tunes(space_with(format_text("%stolerance: {abs: 0.002}", divide)));
    const char *step = IN_PLACE "params: {us: 300}\ndata: {ones: {y: {uniform: [1, 2]}}}\n"
                                "launch: " STEP("add_scaled", "n, %s, x, y") "\n%s";
    assert_stops(space_with(format_text(step, "1e-4", "tolerance: {rel: 1e-3}")),
                 "leaves y unchanged would pass, as every change is within the tolerance");
    assert_stops(space_with(format_text(step, "1e-7", "")), "every change is within rounding");
    assert_tunes(space_with(format_text(step, "2e-6", "")));
}

static void test_zeros_do_not_win_where_the_output_is_all_rounding_error(void **state) {
    (void)state;
    assert_stops(space_with("args: {x: {in: f32, count: n}, y: {out: f32, count: 1}}\n"
                            "launch: {kernel: deviations, args: ['2 if us == 100 else 0', n, x, y, "
                            "us], block: 1, grid: 1}"),
                 "are within the rounding error of their terms");
}

static void test_one_trivial_result_does_not_stop_tuning(void **state) {
    (void)state;
    const char *sort = SIZES "params: {us: 300}\nargs: {y: {inout: f32, count: n}}\n"
                             "launch: {kernel: sort, args: [n, y], block: 1, grid: 1}\n"
                             "data: {sorted: {y: {ramp: [1, 2]}}%s}";
    assert_stops(space_with(format_text(sort, "")), "leaves y unchanged on every data set");
    assert_tunes(space_with(format_text(sort, ", mixed: {timed: false}")));
    assert_tunes(SPACE_OF("args: {x: {inout: f32, count: n}, y: {inout: f32, count: n}}", RIGHT));
}

static void test_a_second_output_must_be_checked_unless_it_is_a_status(void **state) {
    (void)state;
    const char *keys =
        "args: {x: {in: f32, count: n}, y: {out: f32, count: n}, flags: {out: i32, count: %s}}\n"
        "launch: [" AFFINE ", " STEP("flag_negatives", "%s, x, flags") "]\n%s";
    assert_stops(space_with(format_text(keys, "n", "n", "")), "zeros would pass for flags");
    assert_tunes(space_with(format_text(keys, "1", "1", "")));
    assert_tunes(space_with(
        format_text(keys, "n", "n", "data: {plus: {}, minus: {x: {uniform: [-1, 1]}}}")));
}

static void test_a_default_against_an_agreeing_majority_stops_tuning(void **state) {
    (void)state;
    const char *cause = "2 of 2 other candidates agree with each other against the default";
    assert_stops(SPACE_OF("", TRIPLE, RIGHT, RIGHT), cause);
    assert_stops(SPACE_OF("", ODD_SIZES, RIGHT, RIGHT), "at n=63, unaligned]. Correct the default");
    assert_stops(SPACE_OF(SIZES, ONE_ELEMENT, RIGHT, RIGHT), "at n=1]. Correct the default");
    assert_stops(SPACE_OF("", TRIPLE, NEGATED, RIGHT, TRIPLE, RIGHT, RIGHT), "3 of 5 other");
}

static void test_candidates_that_do_not_agree_outvote_nobody(void **state) {
    (void)state;
    assert_tunes(SPACE_OF("", RIGHT, TRIPLE, NEGATED, ZEROS));
    assert_tunes(SPACE_OF("", RIGHT, IDLE, IDLE, IDLE));
    assert_tunes(SPACE_OF("", RIGHT, RIGHT, TRIPLE, TRIPLE));
    assert_tunes(SPACE_OF("reference: {launch: " STEP("variant", "0, n, x, y, 0") "}", RIGHT,
                          TRIPLE, TRIPLE));
}

static void test_a_reference_that_reads_past_an_input_stops_tuning(void **state) {
    (void)state;
    assert_stops(SPACE_OF("", READS_ON, RIGHT),
                 "which is the reference, failed: it reads past the end of x");
    assert_stops(SPACE_OF("reference: {launch: " STEP("variant", "7, n, x, y, 0") "}", RIGHT),
                 "the reference failed: it reads past the end of x");
}

static void test_a_second_look_gives_a_wrong_result_no_second_chance(void **state) {
    (void)state;
    json_t *run = tune(
        space_with(
            "launch:\n"
            "  - {kernel: variant, args: [0, n, x, y, us], block: 64, grid: 1, when: us > 100}\n"
            "  - {kernel: slips_once, args: [n, x, y], block: 1, grid: 1, when: us == 100}"),
        "");
    assert_contains(verdict_on(run, "us=100"), "wrong result: y[0] is ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        double_test(test_an_idle_reference_stops_tuning),
        double_test(test_a_tolerance_that_hides_the_result_stops_tuning),
        double_test(test_zeros_do_not_win_where_the_output_is_all_rounding_error),
        double_test(test_one_trivial_result_does_not_stop_tuning),
        double_test(test_a_second_output_must_be_checked_unless_it_is_a_status),
        double_test(test_a_default_against_an_agreeing_majority_stops_tuning),
        double_test(test_candidates_that_do_not_agree_outvote_nobody),
        double_test(test_a_reference_that_reads_past_an_input_stops_tuning),
        double_test(test_a_second_look_gives_a_wrong_result_no_second_chance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
