/* The script behind `make test` must never count a broken test as a pass. */
#include "tests/support/testing.h"

#include <string.h>
#include <sys/stat.h>

#define ONE_PASS "echo '[       OK ] a'\n"

static const char *program(const char *name, const char *script) {
    const char *path =
        temp_file(format_text("tests/%s", name), format_text("#!/bin/sh\n%s", script));
    assert_int_equal(chmod(path, 0700), 0);
    return path;
}

static void assert_totals(const char *settings, const char *tests, int status, const char *totals) {
    Ran ran = run_shell("STRICT= %s sh scripts/run-tests.sh %s 600 %s", settings, temp_path("logs"),
                        tests);
    const char *ending = format_text("\n%s\n", totals);
    assert_contains(ran.out, ending);
    assert_string_equal(strstr(ran.out, ending), ending);
    assert_int_equal(ran.status, status);
}

static void results_add_up(void **state) {
    (void)state;
    const char *good =
        program("good", ONE_PASS ONE_PASS "echo '[  SKIPPED ] b'\n"
                                          "echo '[  SKIPPED ] 1 test(s), listed below:'\n");
    const char *bad =
        program("bad", ONE_PASS "echo '[  FAILED  ] all: 3 test(s), listed below:'\nexit 3");
    assert_totals("", good, 0, "2 passed, 0 failed, 1 skipped");
    assert_totals("", format_text("%s %s", good, bad), 1, "3 passed, 3 failed, 1 skipped");
}

static void a_crash_or_silence_is_a_failure(void **state) {
    (void)state;
    assert_totals("", program("killed", ONE_PASS "kill -KILL $$"), 1,
                  "1 passed, 1 failed, 0 skipped");
    assert_totals("", program("silent", ""), 1, "0 passed, 1 failed, 0 skipped");
    assert_totals("", temp_path("tests/missing"), 1, "0 passed, 1 failed, 0 skipped");
}

static void a_hang_is_a_failure(void **state) {
    (void)state;
    Ran ran = run_shell("sh scripts/run-tests.sh %s 0.2 %s", temp_path("logs"),
                        program("hang", "exec sleep 60"));
    assert_contains(ran.out, "timed out");
    assert_int_equal(ran.status, 1);
}

static void only_emulated_runs_get_the_double(void **state) {
    (void)state;
    const char *probe = program("probe", "[ \"$PROBE\" = 1 ] && " ONE_PASS);
    assert_totals("DOUBLE_ENV=PROBE=1", format_text("emulated:%s %s", probe, probe), 1,
                  "1 passed, 1 failed, 0 skipped");
}

static void pytest_is_counted(void **state) {
    (void)state;
    assert_totals(
        "PYTEST_COMMAND='echo == 2 failed, 30 passed, 4 skipped, 1 error in 1s ==; false'",
        "pytest", 1, "30 passed, 3 failed, 4 skipped");
}

static void lacks_a_gpu(void **state) {
    (void)state;
    skip_without("a GPU");
}

static void lacks_a_tool(void **state) {
    (void)state;
    require_tool("no-such-tool");
}

static void lacks_data(void **state) {
    (void)state;
    require_data("no-such-data");
}

static void gives_no_reason(void **state) {
    (void)state;
    skip();
}

/* What this program runs when it is given a pattern, for the tests below. */
static int run_skipping_tests(const char *pattern) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(lacks_a_gpu),
                                       cmocka_unit_test(lacks_a_tool), cmocka_unit_test(lacks_data),
                                       cmocka_unit_test(gives_no_reason)};
    cmocka_set_test_filter(pattern);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

static const char *skipping(const char *pattern) {
    return program("skipping",
                   format_text("exec '%s' '%s'", build_path("tests/install/test_runner"), pattern));
}

static void skips_are_listed_with_their_reasons(void **state) {
    (void)state;
    assert_totals("", skipping("lacks_a_*"), 0,
                  "1 skipped: needs a GPU\n1 skipped: needs no-such-tool\n"
                  "0 passed, 0 failed, 2 skipped");
}

static void a_strict_run_skips_only_for_want_of_a_gpu(void **state) {
    (void)state;
    assert_totals("STRICT=1", skipping("lacks_a_gpu"), 0, "0 passed, 0 failed, 1 skipped");
    assert_totals("STRICT=1", skipping("*"), 1, "0 passed, 3 failed, 1 skipped");
    /* Without Python's headers, no package is built and all of pytest is skipped. */
    const char *pytest =
        format_text("PYTEST_COMMAND='sh tests/python/run.sh %s python3'", temp_path(""));
    assert_totals(pytest, "pytest", 0, "0 passed, 0 failed, 1 skipped");
    assert_totals(format_text("STRICT=1 %s", pytest), "pytest", 1, "0 passed, 1 failed, 0 skipped");
}

int main(int argc, char **argv) {
    if (argc > 1)
        return run_skipping_tests(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_add_up),
        cmocka_unit_test(a_crash_or_silence_is_a_failure),
        cmocka_unit_test(a_hang_is_a_failure),
        cmocka_unit_test(only_emulated_runs_get_the_double),
        cmocka_unit_test(pytest_is_counted),
        cmocka_unit_test(skips_are_listed_with_their_reasons),
        cmocka_unit_test(a_strict_run_skips_only_for_want_of_a_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
