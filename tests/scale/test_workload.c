/* SEGOPS_RECORD and segtune --workload. With arguments, this program is the one that is recorded.
 */
#include "tests/support/double.h"
#include "tests/support/project.h"
#include "tests/support/sample_ops.h"
#include "tuner/run/workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TUNE "segtune --cache c --json --workload "

static int launch_sizes(char **sizes) {
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){"nap.yaml", NULL};
    segops *handle;
    segops_op *op;
    require_device();
    assert_ok(segops_open(&options, &handle));
    assert_ok(segops_find(handle, "nap", &op));
    int *x = device_counting(1000), *y = device_counting(1000);
    for (; *sizes; sizes++)
        assert_ok(segops_launch(op, SHAPE(strtol(*sizes, NULL, 10)), ARGS(x, y), NULL, NULL));
    device_free_all();
    segops_close(handle);
    return 0;
}

static void record_three_processes(const char *log) {
    project_run(
        0,
        "export SEGOPS_CACHE=c SEGOPS_RECORD=%s; program='%s'\n"
        "\"$program\" 10 10 10 500 & \"$program\" 70 70 0 & \"$program\" 70 70 500 999; wait",
        log, build_path("tests/scale/test_workload"));
}

static void costliest_go_first_and_a_rerun_has_no_misses(void **state) {
    (void)state;
    record_three_processes("first");
    project_run(1, "grep '\"hit\":true' first");
    json_t *tuned = project_json(
        0, "mkdir elsewhere && cd elsewhere && segtune --cache ../c --json --workload ../first");
    static const char *const order[] = {"n=70", "n=10", "n=500", "n=999", "n=0"};
    assert_json_int(tuned, "tuned", COUNT_OF(order));
    for (size_t i = 0; i < COUNT_OF(order); i++)
        assert_json_text(tuned, format_text("buckets.%zu.bucket", i), order[i]);
    record_three_processes("second");
    project_run(0, "grep -q '\"hit\":true' second && ! grep '\"hit\":false' second");
    assert_json_int(project_json(0, TUNE "second"), "fresh", COUNT_OF(order));
}

static void exact_shape_precedes_its_bucket(void **state) {
    (void)state;
    project_edit("nap.yaml", "2 if way", "1 if n == 100 and way == 1 else 2 if way");
    project_run(0, TUNE "format1.workload && segtune --space nap.yaml --only n==128 --cache c");
    const char *explain = "segtune explain nap --space nap.yaml --cache c --json";
    json_t *exact = project_json(0, "%s n=100", explain),
           *near = project_json(0, "%s n=101", explain);
    assert_json_text(exact, "match", "shape");
    assert_json_int(exact, "params.way", 1);
    assert_json_text(near, "match", "bucket");
    assert_json_int(near, "params.way", 2);
}

static void spaces_are_found_by_the_log_the_option_or_the_cache(void **state) {
    (void)state;
    project_run(0, "mkdir other && echo '{\"op\":\"nap\",\"shape\":\"n=5\"}' >bare");
    assert_contains(project_run(2, TUNE "bare").err, "bare:1: no space has the op 'nap'");
    json_t *tuned =
        project_json(0, "cd other && segtune --cache ../c --json --workload ../format1.workload");
    assert_json_text(tuned, "buckets.0.bucket", "n=30");
    assert_json_text(tuned, "buckets.1.bucket", "n=100");
    assert_json_int(project_json(0, TUNE "bare"), "tuned", 1);
    assert_contains(project_run(2, "mv nap.* other && " TUNE "format1.workload").err,
                    "name it with --space");
    assert_json_int(project_json(0, TUNE "format1.workload --space other/nap.yaml"), "fresh", 2);
}

static void shape_over_the_memory_cap_is_skipped(void **state) {
    (void)state;
    project_edit("format1.workload", "n=30", "n=2**20");
    json_t *tuned = project_json(0, TUNE "format1.workload --memory 4");
    assert_json_text(tuned, "buckets.0.status", "skipped");
    assert_json_text(tuned, "buckets.1.status", "tuned");
}

static void bad_shape_is_refused_with_its_line_before_any_work(void **state) {
    (void)state;
    project_edit("format1.workload", "n=30", "n=2^20");
    assert_contains(project_run(2, TUNE "format1.workload").err,
                    "format1.workload:2: nap: n is '2^20'");
    project_run(0, "test ! -e c");
}

static void expect_sample(const void *text, size_t bytes) {
    Workload workload;
    assert_ok(workload_parse("w", text, bytes, &workload));
    assert_int_equal(workload.count, 2);
    assert_string_equal(workload.entries[0].op, "a");
    assert_string_equal(workload.entries[0].shape, "t=i32,n=1000");
    assert_int_equal(workload.entries[0].count, 3);
    assert_string_equal(workload.entries[1].shape, "");
    assert_int_equal(workload.entries[1].count, 1);
    workload_free(&workload);
}

static void forms_that_people_write_read_alike(void **state) {
    (void)state;
#define FIRST "{\"op\":\"a\",\"shape\":\"t=i32,n=1000\",\"count\":3}"
#define SECOND "{\"op\":\"b\",\"shape\":\"\"}"
    static const char *const forms[] = {
        FIRST "\n" SECOND "\n",
        "\xef\xbb\xbf" FIRST " \t\r\n\r\n" SECOND,
        "# from the night's run\n" FIRST "\r" SECOND " // rare",
        "[\n" FIRST ",\n" SECOND "\n]",
        "{\n \"count\": \"3\",\n \"shape\": {\"t\": \"i32\", \"n\": 1e3},\n \"op\": "
        "\"a\"\n}" SECOND,
        FIRST
        "{\"op\":\"b\",\"shape\":{},\"count\":1.0,\"format\":\"1\",\"space\":null,\"note\":1}",
        FIRST
        "{\"op\":\"b\",\"shape\":\"\",\"batch\":8,\"amount\":2,\"shapes\":[],\"data\":[],\"id\":1}",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        expect_sample(forms[i], strlen(forms[i]));
    static const uint16_t wide[] = u"\ufeff" FIRST "\r\n" SECOND;
    expect_sample(wide, sizeof wide - sizeof wide[0]);
}

static void a_torn_line_costs_only_itself(void **state) {
    (void)state;
#define TORN(text)                                                                                 \
    { text, sizeof(text) - 1 }
    static const struct {
        const char *bytes;
        size_t length;
    } logs[] = {TORN(FIRST "\n{\"op\":\"c\",\"sha\n" SECOND "\n"),
                TORN(FIRST "\n{\"op\":\"c\",\"shape\":" SECOND "\n"),
                TORN("pe\":\"n=1\",\"count\":2}\n" FIRST "\n" SECOND "\n"),
                TORN(FIRST "\n{\"op\":\"\xc3\0\0\0\0" SECOND "\n"),
                TORN(FIRST "\n\0\0\0\0" SECOND "\n"),
                TORN(FIRST "\n" SECOND "\n{\"op\":\"c\",\"shape\":\"\",\"count\":1")};
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        expect_sample(logs[i].bytes, logs[i].length);
    Ran ran = project_run(0, "printf '{\"op\":\"nap\",\"shape\":\"n=9\"}\\n{\"op\":\"na' >torn && "
                             "segtune --cache c --space nap.yaml --workload torn");
    assert_contains(ran.err, "skipped: 1. The first is at torn:2: ");
}

static void unclear_text_is_refused_with_its_line(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"{\"op\":\"a\",\"shape\":\"n=1\"", "not a whole JSON object"},
        {"{\"op\":\"a\",\"op\":\"b\",\"shape\":\"\"}", "duplicate"},
        {"{\"op\":\"a\",\"shape\":\"\",\"cuont\":9}", "did you mean \"count\""},
        {"{\"op\":\"a\",\"shape\":\"\",\"count\":1.5}", "whole number"},
        {"{\"op\":\"a\",\"shape\":\"\",\"count\":-1}", "0 or more"},
        {"{\"op\":\"a\",\"shape\":\"\",\"format\":3}", "formats 1 to 2 only"},
        {"{\"op\":\"a\",\"shape\":\"\",\"format\":2,\"data\":1}", "\"data\" must be"},
        {"{\"op\":\"a\",\"shape\":[1000]}", "\"shape\" must be"},
        {"{\"op\":\"a\",\"shape\":{\"n\":0.5}}", "the axis \"n\""},
        {"{\"op\":\"a\",\"shape\":\"\",\"space\":3}", "\"space\" must be"},
        {"{\"shape\":\"\"}", "\"op\" must be"},
        {"saxpy n=1000", "expected an object"},
        {format_text("{\"op\":\"%070000d\"}", 0), "over the limit"},
    };
    Workload workload;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = format_text("{\n\"op\":\"a\",\"shape\":\"\"}\n\n%s\n", cases[i][0]);
        assert_refused(workload_parse("w", text, strlen(text), &workload), SEGOPS_ERR_ARGUMENT,
                       cases[i][1]);
        assert_contains(segops_last_error(), "w:4: ");
        workload_free(&workload);
    }
    assert_refused(workload_parse("w", "[]\n", 3, &workload), SEGOPS_ERR_ARGUMENT,
                   "w lists no launch");
    workload_free(&workload);
}

int main(int argc, char **argv) {
    if (argc > 1)
        return launch_sizes(argv + 1);
    use_double("");
    const struct CMUnitTest tests[] = {
        project_test(costliest_go_first_and_a_rerun_has_no_misses),
        project_test(exact_shape_precedes_its_bucket),
        project_test(spaces_are_found_by_the_log_the_option_or_the_cache),
        project_test(shape_over_the_memory_cap_is_skipped),
        project_test(bad_shape_is_refused_with_its_line_before_any_work),
        cmocka_unit_test(forms_that_people_write_read_alike),
        project_test(a_torn_line_costs_only_itself),
        cmocka_unit_test(unclear_text_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
