/* Several projects in one cache, and what prune, import and a later run keep. See twice.cu. */
#include "tests/support/double.h"
#include "tests/support/project.h"

#include <stdlib.h>
#include <string.h>

#define TUNE "segtune --cache c --timeout 120 --only 'n <= 256' --json --space "
#define TO_FORMAT_1 "sed 's/\"format\":3/\"format\":1/; s/,\"project.*/}/'"

static int count_records(void) {
    return (int)strtol(project_run(0, "segtune export c | wc -l").out, NULL, 10);
}

static void copy_project(const char *folder) {
    project_run(0, "mkdir %s && cp twice.* %s", folder, folder);
}

static void edit_kernel(const char *folder) {
    project_run(0, "echo '__device__ int edited_in_%s;' >>%s/twice.cu", folder, folder);
}

/* Way 1 is right in a, and wrong in b. */
static void tune_two_projects(void) {
    copy_project("a");
    copy_project("b");
    project_edit("b/twice.cu", "FLAW false", "FLAW true");
    project_json(0, TUNE "a/twice.yaml");
    assert_string_equal(project_served("b/twice.yaml", "n=100"), "way=0 default");
    project_json(0, TUNE "b/twice.yaml");
}

static void projects_neither_replace_nor_borrow(void **state) {
    (void)state;
    tune_two_projects();
    assert_string_equal(project_served("a/twice.yaml", "n=100"), "way=1 bucket");
    assert_string_equal(project_served("b/twice.yaml", "n=100"), "way=0 bucket");
    assert_json_int(project_json(0, TUNE "a/twice.yaml"), "fresh", 1);
    edit_kernel("a");
    project_json(0, TUNE "a/twice.yaml");
    assert_int_equal(count_records(), 2);
    assert_json_int(project_json(0, "segtune --refresh --cache c --timeout 120 --json"), "tuned",
                    2);
    project_run(0, "segtune export c >text && rm c && segtune import text --cache c");
    assert_string_equal(project_served("a/twice.yaml", "n=100"), "way=1 bucket");
    assert_string_equal(project_served("b/twice.yaml", "n=100"), "way=0 bucket");
}

static void a_project_prunes_only_its_own(void **state) {
    (void)state;
    tune_two_projects();
    edit_kernel("a");
    edit_kernel("b");
    assert_json_int(project_json(0, "segtune prune --cache c --json"), "kept", 2);
    assert_json_int(project_json(0, "segtune prune a/twice.yaml --cache c --json"), "kept", 1);
    assert_string_equal(project_served("a/twice.yaml", "n=100"), "way=0 default");
    assert_string_equal(project_served("b/twice.yaml", "n=100"), "way=0 default, stale");
}

static void a_bake_holds_one_project(void **state) {
    (void)state;
    tune_two_projects();
    assert_null(strstr(project_run(0, "segtune bake a/twice.yaml --cache c -o copy").err, "stale"));
    assert_contains(project_run(0, "segtune export copy | grep -o '\"way\":...' | tr -d '\n'").out,
                    "\"way\":\"1\"");
    assert_string_equal(project_run(0, "segtune export copy | wc -l").out, "1\n");
    assert_int_equal(count_records(), 2);
}

static void the_same_code_under_other_checks_is_not_borrowed(void **state) {
    (void)state;
    copy_project("a");
    copy_project("b");
    project_run(0, "echo 'tolerance: {rel: 0}' >>b/twice.yaml");
    project_json(0, TUNE "a/twice.yaml");
    assert_string_equal(project_served("b/twice.yaml", "n=100"), "way=0 default");
}

static void a_project_that_moves_keeps_its_records(void **state) {
    (void)state;
    project_run(0, "mkdir a && mv twice.* a");
    project_json(0, TUNE "a/twice.yaml");
    project_run(0, "mv a b");
    assert_string_equal(project_served("b/twice.yaml", "n=100"), "way=1 bucket");
    assert_json_int(project_json(0, TUNE "b/twice.yaml"), "fresh", 1);
    project_run(0, "cp -R b spare");
    edit_kernel("b");
    project_json(0, TUNE "b/twice.yaml");
    assert_int_equal(count_records(), 1);

    /* A newcomer at the old path is another project. */
    project_run(0, "mv spare a");
    project_json(0, TUNE "a/twice.yaml");
    assert_string_equal(project_served("b/twice.yaml", "n=100"), "way=1 bucket");
}

static void a_copy_keeps_its_winners_when_the_original_changes(void **state) {
    (void)state;
    copy_project("a");
    copy_project("b");
    project_json(0, TUNE "a/twice.yaml");
    assert_json_int(project_json(0, TUNE "b/twice.yaml"), "fresh", 1);
    edit_kernel("a");
    project_json(0, TUNE "a/twice.yaml");
    assert_string_equal(project_served("b/twice.yaml", "n=100"), "way=1 bucket");
}

static void a_bare_prune_keeps_an_op_with_a_shipped_name(void **state) {
    (void)state;
    project_edit("twice.yaml", "op: twice", "op: concat");
    project_json(0, TUNE "twice.yaml");
    assert_json_int(project_json(0, "segtune prune --cache c --json"), "kept", 1);
    project_run(0, "segtune export c | " TO_FORMAT_1 " | segtune import - --cache old");
    assert_json_int(project_json(0, "segtune prune --cache old --json"), "kept", 1);
}

static void prune_clears_only_dead_trials(void **state) {
    (void)state;
    tune_two_projects();
    const char *lines = project_run(0, "wc -l <c.trials").out;
    edit_kernel("a");
    project_json(0, TUNE "a/twice.yaml");
    project_run(0, "cp c.trials all.trials");
    json_t *plan = project_json(0, "segtune prune --cache c --dry-run --json");
    assert_true(json_integer_value(json_at(plan, "trials")) >= 2);
    project_run(0, "cmp c.trials all.trials && echo '{\"v\":99}' >>c.trials");
    project_run(0, "segtune prune --cache c && grep -q '\"v\":99' c.trials");
    assert_string_equal(project_run(0, "grep -vc '\"v\":99' c.trials").out, lines);

    /* What is left still spares both projects their trials. */
    project_run(0, "rm c");
    assert_json_int(project_json(0, TUNE "a/twice.yaml"), "trials", 0);
    assert_json_int(project_json(0, TUNE "b/twice.yaml"), "trials", 0);
}

static void import_says_what_it_replaced(void **state) {
    (void)state;
    project_json(0, TUNE "twice.yaml");
    project_run(0, "segtune export c >same && sed 's/\"way\":\"1\"/\"way\":\"0\"/' same >other");
    assert_null(strstr(project_run(0, "segtune import same --cache c").out, "replac"));
    Ran ran = project_run(0, "segtune import other --cache c");
    assert_contains(ran.out, "was way=1, of 20");
    assert_contains(ran.out, "now way=0, of 20");
    json_t *report = project_json(0, TO_FORMAT_1 " same | segtune import - --cache c --json");
    assert_json_text(report, "replaced.0.was.params.way", "0");
    assert_int_equal(count_records(), 1);
}

static void another_timer_means_timing_again(void **state) {
    (void)state;
    project_json(0, TUNE "twice.yaml");
    assert_json_int(project_json(0, TUNE "twice.yaml --timer events"), "trials", 2);
    assert_json_int(project_json(0, TUNE "twice.yaml --timer events"), "fresh", 1);
    assert_json_int(project_json(0, "SEGOPS_DOUBLE=cupti_refused " TUNE "twice.yaml"), "fresh", 1);
    assert_json_text(project_json(0, TUNE "twice.yaml"), "buckets.0.record.timer", "cupti");
}

static void what_had_no_memory_is_tried_again(void **state) {
    (void)state;
    project_edit("twice.yaml", "launch:",
                 "scratch: {room: {type: u8, count: way * 2**26 + 1}}\nlaunch:\n  - zero: room");
    project_edit("twice.cu", "50000", "500000");
    json_t *short_of_memory = project_json(0, "SEGOPS_DOUBLE=memory_mb=48 " TUNE "twice.yaml");
    assert_json_text(short_of_memory, "buckets.0.winner", "way=0");
    json_t *again = project_json(0, TUNE "twice.yaml");
    assert_json_int(again, "trials", 1);
    assert_json_text(again, "buckets.0.winner", "way=1");
    assert_json_int(project_json(0, TUNE "twice.yaml"), "fresh", 1);
}

int main(void) {
    use_double("");
    const struct CMUnitTest tests[] = {
        project_test(projects_neither_replace_nor_borrow),
        project_test(a_project_prunes_only_its_own),
        project_test(a_bake_holds_one_project),
        project_test(the_same_code_under_other_checks_is_not_borrowed),
        project_test(a_project_that_moves_keeps_its_records),
        project_test(a_copy_keeps_its_winners_when_the_original_changes),
        project_test(a_bare_prune_keeps_an_op_with_a_shipped_name),
        project_test(prune_clears_only_dead_trials),
        project_test(import_says_what_it_replaced),
        project_test(another_timer_means_timing_again),
        project_test(what_had_no_memory_is_tried_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
