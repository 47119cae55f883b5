/* A winner is served only where it was proved right. See twice.cu. */
#include "tests/support/double.h"
#include "tests/support/project.h"

#define TUNE "segtune --space twice.yaml --cache c --timeout 120 --json "
#define REFERENCE                                                                                  \
    "reference: {source: plain.cu, launch: {kernel: plain, args: [n, by, x, y], block: 1, grid: "  \
    "1}}"
#define assert_served(shape, expected)                                                             \
    assert_string_equal(project_served("twice.yaml", shape), expected)

static void set_flaw(const char *condition) {
    project_edit("twice.cu", "FLAW false", format_text("FLAW %s", condition));
}

static void add_key(const char *line) {
    project_edit("twice.yaml", "params:", format_text("%s\nparams:", line));
}

static void an_edit_brings_the_default_until_a_refresh(void **state) {
    (void)state;
    project_json(0, TUNE);
    assert_served("n=100", "way=1 bucket");
    set_flaw("n > 256");
    assert_served("n=100", "way=0 default, stale");
    project_run(1, "segtune --refresh --cache c --timeout 120");
    assert_served("n=100", "way=1 bucket");
    assert_served("n=300", "way=0 bucket");
}

static void the_last_bucket_ends_where_the_checks_do(void **state) {
    (void)state;
    set_flaw("n > 5000");
    project_json(0, TUNE);
    assert_served("n=4096", "way=1 bucket");
    assert_served("n=5001", "way=0 default");
    assert_contains(project_run(0, "segtune explain twice n=5001 --space twice.yaml --cache c").out,
                    "not verified at this shape");
}

static void an_untuned_bucket_borrows_what_was_checked(void **state) {
    (void)state;
    project_edit("twice.yaml", "[256, 1024]", "[4, 256, 1024, 2**20]");
    set_flaw("n > 5000 || n < 4");
    project_json(0, TUNE "--only 'n == 1024'");
    assert_served("n=100", "way=1 nearest");
    assert_served("n=4000", "way=1 nearest");
    assert_served("n=3", "way=0 default");
    assert_served("n=5001", "way=0 default");
}

static void a_size_outside_the_key_is_checked_on_both_sides(void **state) {
    (void)state;
    project_edit("twice.yaml", "{up_to: [256, 1024]}", "1024");
    set_flaw("n > 5000 || n < 10");
    project_json(0, TUNE);
    assert_served("n=200", "way=1 bucket");
    assert_served("n=4000", "way=1 bucket");
    assert_served("n=9", "way=0 default");
    assert_served("n=5001", "way=0 default");
}

static void sizes_that_pass_alone_are_not_trusted_together(void **state) {
    (void)state;
    project_edit("twice.yaml", "{values: [2], key: false}", "{at: 16, min: 1, max: 2**16}");
    project_edit("twice.yaml", "{up_to: [256, 1024]}", "16");
    set_flaw("by * n > 4096");
    project_json(0, TUNE);
    assert_served("by=16 n=256", "way=1 bucket");
    assert_served("by=256 n=16", "way=1 bucket");
    assert_served("by=64 n=64", "way=1 bucket");
    assert_served("by=256 n=256", "way=0 default");
}

static void an_untuned_type_borrows_only_a_winner_that_is_right_for_it(void **state) {
    (void)state;
    project_edit("twice.yaml", "[i32]", "{values: [i32, u32, i64], tune: [i32]}");
    set_flaw("sizeof(T) == 8");
    project_json(0, TUNE "--only 'n <= 256'");
    assert_served("dtype=u32 n=100", "way=1 nearest");
    assert_served("dtype=i64 n=100", "way=0 default");
}

static void an_exact_shape_lends_only_what_holds_at_odd_sizes(void **state) {
    (void)state;
    set_flaw("n % 2");
    project_run(0, "echo '{\"op\":\"twice\",\"shape\":\"n=512\"}' >w");
    project_json(0, TUNE "--workload w");
    assert_served("n=512", "way=1 shape");
    assert_served("n=511", "way=0 default");
    assert_served("n=513", "way=0 default");
}

static void a_space_that_vouches_lends_everywhere(void **state) {
    (void)state;
    add_key("always_right: true");
    project_json(0, TUNE "--only 'n <= 256'");
    assert_served("n=2**30", "way=1 nearest");
    assert_served("n=100 --gpu h100", "way=1 other gpu");
    project_edit("twice.yaml", "always_right: true", "");
    assert_served("n=100", "way=0 default, stale");
    project_json(0, TUNE "--only 'n <= 256'");
    assert_served("n=100", "way=1 bucket");
    assert_served("n=100 --gpu h100", "way=0 default");
}

static void check_widening(const char *flaw, const char *base, const char *narrow, const char *wide,
                           const char *new_shape) {
    set_flaw(flaw);
    project_edit("twice.yaml", base, narrow);
    project_json(0, TUNE "--only 'n <= 256'");
    assert_served("n=128", "way=1 bucket");
    project_edit("twice.yaml", narrow, wide);
    assert_contains(project_served("twice.yaml", new_shape), "way=0 default");
    assert_json_int(project_json(0, TUNE "--only 'n <= 256'"), "tuned", 1);
    assert_served("n=128", "way=0 bucket");

    /* Its rejection does not outlive the calls that it was wrong for. */
    project_edit("twice.yaml", wide, narrow);
    project_json(0, TUNE "--only 'n <= 256'");
    assert_served("n=128", "way=1 bucket");
}

static void dropping_multiple_of_needs_new_checks(void **state) {
    (void)state;
    check_widening("n % 4", "1024]}", "1024], multiple_of: 4}", "1024] }", "n=127");
}

static void dropping_a_precondition_needs_new_checks(void **state) {
    (void)state;
    check_widening("n % 2",
                   "params:", "require: n % 2 == 0\nparams:", "require: n >= 0\nparams:", "n=127");
}

static void dropping_a_constraint_needs_new_checks(void **state) {
    (void)state;
    check_widening("n == 253", "params:", "constraints: not way or n != 253\nparams:",
                   "constraints: way < 2\nparams:", "n=253");
}

static void adding_a_value_needs_new_checks(void **state) {
    (void)state;
    check_widening("by == 3", "[2]", "[2, 4]", "[2, 4, 3]", "by=3 n=128");
}

static void a_narrower_space_keeps_its_winners(void **state) {
    (void)state;
    project_json(0, TUNE);
    add_key("require: n % 2 == 0\nconstraints: n < 10**6");
    project_edit("twice.yaml", "[i32]", "[i32, i64]");
    assert_served("n=100", "way=1 bucket");
}

static void a_winner_that_proves_wrong_is_removed(void **state) {
    (void)state;
    project_json(0, TUNE);
    add_key(REFERENCE);
    project_edit("plain.cu", "FACTOR by", "FACTOR 7");
    assert_contains(json_text_at(project_json(1, TUNE "--budget 1"), "buckets.0.note"),
                    "withdrawn");
    assert_served("n=100", "way=0 default");
    assert_string_equal(project_run(0, "segtune export c").out, "");
}

static void a_wrong_winner_of_another_layer_is_hidden(void **state) {
    (void)state;
    project_json(0, TUNE);
    project_run(0, "mv c team && sleep 1");
    add_key(REFERENCE);
    project_edit("plain.cu", "FACTOR by", "FACTOR 7");
    project_run(1, "SEGOPS_CACHE=c:team segtune --space twice.yaml --timeout 120");
    Ran ran = project_run(0, "SEGOPS_CACHE=c:team segtune explain twice n=100 --space twice.yaml");
    assert_contains(ran.out, "way=0 [default]");
    assert_contains(ran.out, "withdrawn");
    project_run(0, "segtune prune twice.yaml --cache c && segtune merge team --cache c");
    assert_served("n=100", "way=0 default");
}

static void a_default_that_proved_wrong_is_not_served(void **state) {
    (void)state;
    add_key(REFERENCE "\ndefaults: {way: 1}");
    set_flaw("true");
    project_json(0, TUNE);
    assert_served("n=100", "way=0 bucket");
    assert_contains(
        project_run(1, "segtune explain twice n=2**30 --space twice.yaml --cache c").err,
        "the default gave a wrong result");
    project_edit("twice.yaml", "{way: 1}", "{way: 0}");
    assert_served("n=2**30", "way=0 default");
}

static void a_replayed_winner_waits_for_a_gpu(void **state) {
    (void)state;
    project_json(0, TUNE);
    project_run(0, "mv c.trials log.trials && rm c");
    project_json(0, TUNE "--replay log.trials");
    assert_served("n=100", "way=0 default");
    project_run(0, "segtune --refresh --cache c --timeout 120");
    assert_served("n=100", "way=1 bucket");
}

/* Release 0.1 tuned twice.yaml into format1.lmdb and its log: never make them again. */
static void winners_of_format_1_stay_fresh(void **state) {
    (void)state;
    project_run(0, "cp format1.lmdb c && cp format1.trials c.trials && chmod u+w c c.trials");
    assert_served("n=100", "way=1 bucket");
    assert_served("n=1024", "way=1 bucket");
    assert_served("n=1025", "way=0 default");
    json_t *run = project_json(0, TUNE);
    assert_json_int(run, "fresh", 2);
    assert_json_int(run, "trials", 0);
    assert_served("n=1025", "way=1 bucket");
    assert_string_equal(project_run(0, "segtune export c | cut -c1-11").out,
                        "{\"format\":3\n{\"format\":3\n");
}

int main(void) {
    use_double("");
    const struct CMUnitTest tests[] = {
        project_test(an_edit_brings_the_default_until_a_refresh),
        project_test(the_last_bucket_ends_where_the_checks_do),
        project_test(an_untuned_bucket_borrows_what_was_checked),
        project_test(a_size_outside_the_key_is_checked_on_both_sides),
        project_test(sizes_that_pass_alone_are_not_trusted_together),
        project_test(an_untuned_type_borrows_only_a_winner_that_is_right_for_it),
        project_test(an_exact_shape_lends_only_what_holds_at_odd_sizes),
        project_test(a_space_that_vouches_lends_everywhere),
        project_test(dropping_multiple_of_needs_new_checks),
        project_test(dropping_a_precondition_needs_new_checks),
        project_test(dropping_a_constraint_needs_new_checks),
        project_test(adding_a_value_needs_new_checks),
        project_test(a_narrower_space_keeps_its_winners),
        project_test(a_winner_that_proves_wrong_is_removed),
        project_test(a_wrong_winner_of_another_layer_is_hidden),
        project_test(a_default_that_proved_wrong_is_not_served),
        project_test(a_replayed_winner_waits_for_a_gpu),
        project_test(winners_of_format_1_stay_fresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
