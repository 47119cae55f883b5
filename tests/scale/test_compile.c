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

/* Compiles a kernel k<N>, whose blocks have at most N threads. */
static int64_t binaries_of(const char *options, const char *space) {
    use_double("");
    temp_file("k.cu", "template <int N> __global__ void __launch_bounds__(N) k(int *y) {}\n");
    const char *path = temp_file(
        "k.yaml", format_text("op: k\nsource: k.cu\nargs: {y: {out: i32, count: 1}}\n%s", space));
    return json_integer_value(
        json_at(run_json("segtune compile %s --json %s", path, options), "binaries"));
}

static void code_that_takes_two_unusual_sizes_is_found(void **state) {
    (void)state;
    assert_int_equal(binaries_of("",
                                 "shape: {m: {at: 100}, n: {at: 100}}\n"
                                 "let: {most: '64 if m > 5000 and n < 3 else 32'}\n"
                                 "launch: [{kernel: 'k<{most}>', args: [y], block: 32, grid: 1}]"),
                     2);
}

static void what_replaces_a_kernel_that_does_not_fit_is_found(void **state) {
    (void)state;
    assert_int_equal(binaries_of("",
                                 "shape: {n: {at: 100}}\nparams: {most: [32, 64, 128, 256]}\n"
                                 "defaults: [{most: 32}, {most: 64}, {most: 128}, {most: 256}]\n"
                                 "launch: [{kernel: 'k<{most}>', args: [y], block: 64, grid: 1}]"),
                     3); /* the first, what replaces it, and the last */
}

static void only_can_name_a_symbol(void **state) {
    (void)state;
    assert_int_equal(binaries_of("--only \"size == 'big'\"",
                                 "shape: {size: [small, big]}\n"
                                 "let: {most: \"64 if size == 'big' else 32\"}\n"
                                 "launch: [{kernel: 'k<{most}>', args: [y], block: 32, grid: 1}]"),
                     1);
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
        cmocka_unit_test(code_that_takes_two_unusual_sizes_is_found),
        cmocka_unit_test(what_replaces_a_kernel_that_does_not_fit_is_found),
        cmocka_unit_test(only_can_name_a_symbol),
        project_test(failures_name_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
