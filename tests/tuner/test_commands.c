/* What tuning, --dry-run, check and explain print, and how they exit. */
#include "tests/tuner/tuning.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const char *const TWO_BUCKETS = "shape: {n: {up_to: [32, 64]}}\nbaseline: {us: 200}";

/* What the command writes on standard error, when that is a terminal of this width. */
static const char *on_terminal(const char *command, unsigned short columns) {
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    assert_true(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);
    assert_int_equal(ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_col = columns}), 0);
    const char *path = format_text("%s", ptsname(master));
    assert_int_equal(run_shell("%s --force 2>%s", command, path).status, 0);
    const char *text = "";
    char part[4096];
    for (ssize_t length; (length = read(master, part, sizeof part)) > 0;)
        text = format_text("%s%.*s", text, (int)length, part);
    close(master);
    return text;
}

static void test_progress_is_a_bar_on_a_terminal(void **state) {
    (void)state;
    const char *command = tune_command(paced_space("bar", TWO_BUCKETS), "");
    const char *shown = on_terminal(format_text("TERM=xterm %s", command), 100);
    assert_contains(shown, "\r[########################] 2/2 buckets, 6 trials");
    assert_contains(shown, " left");
    assert_null(strchr(shown, '\n'));
    assert_string_equal(strrchr(shown, '\r'), "\r\033[K");
    assert_contains(on_terminal(format_text("TERM=xterm %s", command), 31), "] 2/2\033[K");
    assert_null(strchr(on_terminal(format_text("TERM=dumb %s", command), 100), '\033'));
}

static void test_elsewhere_it_is_lines_and_then_a_table(void **state) {
    (void)state;
    Ran ran = try_tuning(paced_space("lines", TWO_BUCKETS), "");
    assert_contains(ran.err, "[1/2] affine n=");
    assert_contains(ran.err, "102.0 us after 3 trials\n[2/2] affine n=");
    assert_null(strpbrk(ran.err, "\r\033"));
    assert_contains(ran.out, "GB/s  /default /baseline  winner");
    assert_contains(ran.out, "2.96x     1.98x  us=100");
    assert_contains(ran.out, "2 tuned, 0 fresh, 0 skipped, 0 failed");
}

static void test_json_is_one_object_whatever_happens(void **state) {
    (void)state;
    const char *good = paced_space("good", "");
    const char *bad =
        paced_space("bad", "launch: {kernel: store_at, args: [y, n], block: 1, grid: 1, when: us}");
    const struct {
        const char *command, *key;
        int status;
    } cases[] = {{tune_command(good, ""), "buckets", 0},
                 {tune_command(bad, ""), "buckets", 1},
                 {tune_command(good, "--budget none"), "error", 2},
                 {format_text("SEGOPS_DOUBLE=no_device %s", tune_command(good, "")), "error", 1},
                 {format_text("segtune --space %s --dry-run --gpu h100", good), "buckets", 0},
                 {"segtune check absent.yaml", "error", 2},
                 {"segtune explain absent n=1", "error", 2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Ran ran = run_shell("%s --json", cases[i].command);
        json_t *json = json_loads(ran.out, 0, NULL);
        assert_non_null(json_object_get(json, cases[i].key));
        assert_int_equal(ran.status, cases[i].status);
        json_decref(json);
    }
}

static void test_what_a_kernel_prints_stays_out_of_the_json(void **state) {
    (void)state;
    const char *keys = "launch:\n  - {kernel: chatter, block: 1, grid: 1}\n"
                       "  - {kernel: affine, args: [n, x, y, us], block: 64, grid: 1}";
    Ran ran = try_tuning(paced_space("loud", keys), "--json");
    assert_contains(ran.err, "a kernel speaks");
    assert_int_equal(ran.out[0], '{');
    assert_null(strstr(ran.out, "a kernel speaks"));
}

static void test_what_a_kernel_prints_is_capped(void **state) {
    (void)state;
    const char *keys = "launch:\n  - {kernel: chatter, block: 256, grid: 4}\n"
                       "  - {kernel: affine, args: [n, x, y, us], block: 64, grid: 1}";
    Ran ran = try_tuning(paced_space("louder", keys), "");
    assert_contains(ran.err, "a kernel speaks");
    assert_in_range(strlen(ran.err), 1000, 3000);
    assert_int_equal(ran.status, 0);
}

static void test_check_needs_a_legal_default(void **state) {
    (void)state;
    assert_fails(run_shell("segtune check %s", paced_space("lawless", "constraints: us < 300")), 2,
                 "no default is legal, as ");
}

static void test_bad_usage_is_named_and_exits_with_2(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"--budget 0", "--budget takes a number of trials or a time"},
        {"--bugdet 3", "did you mean '--budget'?"},
        {"--seed -1", "--seed takes a whole number"},
        {"--seed", "--seed needs a value"},
        {"--timeout soon", "--timeout takes seconds"},
        {"--memory 0", "--memory takes a whole number"},
        {"--timer sundial", "--timer is cupti or events"},
        {"--objective energy --l2 cold", "L2 cannot be cold"},
        {"--strategy guess", "guess"},
        {"--only 'm > 1'", "'m'"},
        {"--only 'n > 64'", "is true of no bucket"},
        {"--gpu h100", "--gpu does not apply here"}};
    const char *space = paced_space("usage", "");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(try_tuning(space, cases[i][0]), 2, cases[i][1]);
    assert_fails(run_shell("segtune"), 2, "usage:");
    assert_fails(run_shell("segtune --space absent.yaml"), 2, "absent.yaml");
    assert_fails(run_shell("segtune --space %s --dry-run", space), 2, "needs --space and --gpu");
    assert_fails(run_shell("segtune --space %s --dry-run --gpu abacus", space), 2, "abacus");
    assert_fails(run_shell("segtune --space %s --dry-run --gpu h100 --budget 3s", space), 2,
                 "not in time");
}

static void test_a_failing_expression_is_bad_input_with_its_place(void **state) {
    (void)state;
    const char *space = paced_space("division", "constraints: 1000 // (us - 200) != 0");
    assert_fails(run_shell("segtune check %s", space), 2, "division.yaml:8:");
    assert_fails(run_shell("segtune --space %s --dry-run --gpu h100", space), 2,
                 "division.yaml:8:");
    assert_fails(try_tuning(space, ""), 2, "division.yaml:8:");
}

static void test_check_counts_buckets_and_candidates(void **state) {
    (void)state;
    use_double("no_device");
    Ran ran = run_shell("segtune check %s", paced_space("single", "params: {us: [100]}"));
    assert_fails(ran, 0, "affine: 1 parameter, 1 combination, 1 bucket to tune\n");
    assert_contains(ran.out, "is valid: 1 bucket and 1 candidate on NVIDIA H100");
    const char *space = paced_space("counted", "shape: {n: {up_to: [8, 32, 64]}}\n"
                                               "tune_if: n > 8\nconstraints: us > 100 or n > 32");
    assert_fails(run_shell("segtune check %s --gpu a100", space), 0,
                 "is valid: 2 buckets and 5 candidates on NVIDIA A100");
    json_t *checked = run_json("segtune check %s --json", space);
    assert_string_equal(json_text_at(checked, "ops.0.buckets.0.bucket"), "n=9..32");
    assert_int_equal(int_at(checked, "ops.0.buckets.0.candidates"), 2);
    assert_string_equal(json_text_at(checked, "ops.0.buckets.1.default"), "us=300");
}

static void test_a_dry_run_lists_what_fits_without_a_gpu(void **state) {
    (void)state;
    use_double("no_device");
    const char *space = paced_space(
        "dry",
        "launch: {kernel: affine, args: [n, x, y, us], block: 64, grid: 1, shared: 2**24 // us}");
    Ran ran = run_shell("segtune --space %s --dry-run --gpu a100", space);
    assert_fails(ran, 0, "affine: 2 fit, 1 rejected\n");
    assert_contains(ran.out, "out of resources  us=100: 167772 bytes of shared memory > 166912");
    assert_fails(run_shell("segtune --space %s --dry-run --gpu h100 --budget 2", space), 0,
                 "2 fit, 0 rejected (a sample");
}

static void test_explain_says_what_a_call_gets_and_why(void **state) {
    (void)state;
    const char *space = paced_space("explained", TWO_BUCKETS);
    const char *explain =
        format_text("segtune explain affine --space %s --cache %s", space, cache_of(space));
    tune(space, "--only 'n > 32'");
    assert_fails(run_shell("%s n=50", explain), 0, "affine(n=50): us=100 [bucket n=33..");
    assert_fails(run_shell("%s n=5", explain), 0, "us=100 [nearest n=33..");
    assert_fails(run_shell("%s n=50 --gpu h100", explain), 0, "us=300 [default]");
    assert_fails(run_shell("%s n=50 --gpu h100", explain), 0, "verified on another GPU only");
    assert_fails(run_shell("%s n=50 --gpu a100", explain), 0, "us=300 [default]");
    assert_string_equal(json_text_at(run_json("%s n=50 --json", explain), "bucket"), "n=33..");
    assert_fails(run_shell("%s m=50", explain), 2, "'m'");
    assert_fails(run_shell("%s n=50 --gpu abacus", explain), 2, "abacus");
    use_double("no_device");
    assert_fails(run_shell("%s n=50", explain), 0, "us=100 [bucket");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        double_test(test_progress_is_a_bar_on_a_terminal),
        double_test(test_elsewhere_it_is_lines_and_then_a_table),
        double_test(test_json_is_one_object_whatever_happens),
        double_test(test_what_a_kernel_prints_stays_out_of_the_json),
        double_test(test_what_a_kernel_prints_is_capped),
        double_test(test_check_needs_a_legal_default),
        double_test(test_bad_usage_is_named_and_exits_with_2),
        double_test(test_a_failing_expression_is_bad_input_with_its_place),
        double_test(test_check_counts_buckets_and_candidates),
        double_test(test_a_dry_run_lists_what_fits_without_a_gpu),
        double_test(test_explain_says_what_a_call_gets_and_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
