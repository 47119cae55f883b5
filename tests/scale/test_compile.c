/* segtune compile. */
#include "tests/support/double.h"
#include "tests/support/project.h"

static int64_t compiled_by(const char *options) {
    return json_integer_value(
        json_at(project_json(0, "segtune compile twice.yaml --json %s", options), "compiled"));
}

static void the_winner_and_the_default_are_compiled_once(void **state) {
    (void)state;
    use_double("");
    project_run(0, "echo '__device__ int way = TUNE_WAY;' >>twice.cu && "
                   "echo 'defaults: [{way: 0}]' >>twice.yaml && "
                   "XDG_CACHE_HOME=$PWD/elsewhere segtune --space twice.yaml --cache c && "
                   "segtune export c | sed 's/\"way\":[01]/\"way\":1/' >lines && "
                   "segtune import lines --cache ones");
    assert_int_equal(compiled_by(""), 1);
    assert_int_equal(compiled_by("--cache ones"), 1);
    assert_int_equal(compiled_by("--cache ones"), 0);
    assert_int_equal(compiled_by("--gpu a100"), 1);
}

static void failures_name_their_cause(void **state) {
    (void)state;
    use_double("");
    assert_contains(project_run(1, "XDG_CACHE_HOME=/dev/null segtune compile twice.yaml").err,
                    "/dev/null/segops");
    assert_contains(project_run(2, "segtune compile twice.yaml --cache absent").err, "absent");
    assert_contains(project_run(1, "echo oops >>twice.cu && segtune compile twice.yaml").err,
                    "oops");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        project_test(the_winner_and_the_default_are_compiled_once),
        project_test(failures_name_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
