/* segtune --devices, and the homes and caches that a run may meet. */
#include "tests/support/double.h"
#include "tests/support/project.h"

#include <stdio.h>
#include <string.h>

#define TUNE "segtune --space nap.yaml --json "

enum { BUCKETS = 6 };

/* Sets a bit for each device that ran a bucket's kernels, and returns those of all buckets. */
static unsigned trace_devices(const char *environment, const char *options,
                              unsigned devices[BUCKETS]) {
    Ran ran = project_run(0,
                          "SEGOPS_DOUBLE=devices=3 SEGOPS_DOUBLE_TRACE=$PWD/trace %s " TUNE
                          "--cache c --force %s && cat trace && rm trace",
                          environment, options);
    unsigned all = 0;
    memset(devices, 0, BUCKETS * sizeof *devices);
    for (const char *at = ran.out; (at = strstr(at, "launch nap on device ")); at++) {
        char device, grid;
        assert_int_equal(sscanf(at, "launch nap on device %c: grid %c,", &device, &grid), 2);
        assert_in_range(grid, '1', '0' + BUCKETS);
        devices[grid - '1'] |= 1U << (device - '0');
        all |= 1U << (device - '0');
    }
    return all;
}

static void devices_share_the_buckets_and_rivals_stay_on_one(void **state) {
    (void)state;
    static const struct {
        const char *option;
        unsigned devices;
    } cases[] = {{"", 1}, {"--devices 2,1", 6}, {"--devices all", 7}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        unsigned devices[BUCKETS];
        assert_int_equal(trace_devices("", cases[i].option, devices), cases[i].devices);
        for (int bucket = 0; bucket < BUCKETS; bucket++)
            assert_int_equal(__builtin_popcount(devices[bucket]), 1);
    }
}

static void local_rank_picks_the_device(void **state) {
    (void)state;
    unsigned devices[BUCKETS];
    const char *fifth =
        "OMPI_COMM_WORLD_RANK=4 OMPI_COMM_WORLD_LOCAL_RANK=4 OMPI_COMM_WORLD_SIZE=6";
    assert_int_equal(trace_devices(fifth, "--shard auto", devices), 1 << 1);
    assert_int_equal(trace_devices(fifth, "--shard auto --devices 2", devices), 1 << 2);
}

static void each_model_gets_every_bucket(void **state) {
    (void)state;
    const char *mixed = "export SEGOPS_DOUBLE=mixed,devices=3\n";
    project_json(0, "%s" TUNE "--cache c --only n==64", mixed);
    assert_json_int(project_json(0, "%ssegtune --refresh --cache c --devices all --json", mixed),
                    "tuned", 1);
    json_t *tuned = project_json(0, "%s" TUNE "--cache c --devices all", mixed);
    assert_json_int(tuned, "fresh", 1);
    assert_json_int(tuned, "tuned", 2 * BUCKETS - 1);
    assert_string_equal(
        project_run(0, "segtune export c | grep -c '\"Test Double B\".*\"way\":\"2\"'").out, "6\n");
    assert_json_int(project_json(0, TUNE "--replay c.trials --cache replayed"), "tuned",
                    2 * BUCKETS);
}

static void bad_devices_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"0,2", "there is no device 2"},
                                           {"1,1", "device 1 twice"},
                                           {"0,", "a list such as"},
                                           {"gpu0", "a list such as"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(project_run(2, TUNE "--cache c --devices %s", cases[i][0]).err,
                        cases[i][1]);
}

/* Runs with a trace, to see that it fails before any launch. */
static void expect_early_failure(int status, const char *environment, const char *options,
                                 const char *cause) {
    Ran ran = project_run(status, "env -u XDG_CACHE_HOME %s SEGOPS_DOUBLE_TRACE=%s " TUNE "%s",
                          environment, temp_path("trace"), options);
    assert_contains(ran.err, cause);
    project_run(1, "test -e %s", temp_path("trace"));
}

static void run_needs_no_home_when_given_a_cache(void **state) {
    (void)state;
    expect_early_failure(2, "-u HOME", "", "--cache");
    assert_json_int(project_json(0, "env -u HOME -u XDG_CACHE_HOME " TUNE "--cache c --only n==64"),
                    "tuned", 1);
}

static void damaged_cache_is_left_alone(void **state) {
    (void)state;
    project_run(0, TUNE "--cache c --only n==64 && head -c 5000 c >cut && cp cut before");
    expect_early_failure(1, "", "--cache cut", "cut is");
    expect_early_failure(1, "SEGOPS_CACHE=cut", "--shard 0/2", "cut is");
    project_run(0, "cmp cut before && test ! -e cut.trials");
    assert_json_int(project_json(0, "SEGOPS_CACHE=c:cut " TUNE "--only n==128"), "tuned", 1);
}

static void read_only_folders_fail_early_or_do_not_matter(void **state) {
    (void)state;
    require_file_modes();
    project_run(0, "mkdir locked && " TUNE "--cache locked/c --only n==64 && chmod 500 locked");
    expect_early_failure(1, "", "--cache locked/c", "cannot write locked/c");
    expect_early_failure(1, "HOME=\"$PWD/locked\"", "", "Permission denied");
    expect_early_failure(1, "HOME=\"$PWD/locked/missing\"", "", "Permission denied");
    assert_json_int(project_json(0, "mv nap.yaml moved.yaml; segtune --space moved.yaml --json "
                                    "--cache locked/c --only n==64"),
                    "fresh", 1);
    json_t *tuned = project_json(0, "env -u XDG_CACHE_HOME HOME=\"$PWD/locked\" segtune --space "
                                    "moved.yaml --json --cache c --only n==64");
    assert_json_int(tuned, "tuned", 1);
    project_run(0, "chmod 700 locked");
}

int main(void) {
    use_double("");
    const struct CMUnitTest tests[] = {
        project_test(devices_share_the_buckets_and_rivals_stay_on_one),
        project_test(local_rank_picks_the_device),
        project_test(each_model_gets_every_bucket),
        project_test(bad_devices_are_refused),
        project_test(run_needs_no_home_when_given_a_cache),
        project_test(damaged_cache_is_left_alone),
        project_test(read_only_folders_fail_early_or_do_not_matter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
