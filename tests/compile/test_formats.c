/* Samples of each stored form of a binary, all of one space with a pre-included header and a macro
 * that is named by pasting. untyped.lmdb and the .v1 file come from release 0.1.0. */
#include "runtime/compile/compile.h"
#include "tests/support/double.h"
#include "tests/support/sample_ops.h"

#include <stdlib.h>

#define SAMPLES "tests/compile/data/formats/"

/* Its second argument is float(n) in the untyped sample, and n in the typed one. */
static void a_baked_cache_launches_without_a_compiler(void **state) {
    require_device();
    segops *handle;
    segops_op *op;
    segops_options options = {sizeof options, .caches = (const char *[]){*state, NULL}};
    assert_ok(segops_open(&options, &handle));
    assert_ok(segops_find(handle, "scale", &op));
    assert_ok(segops_launch(op, SHAPE(2), ARGS((void *)0x10000), NULL, NULL));
    assert_int_equal(double_last_launch().params[0], 2);
    assert_int_equal(double_last_launch().params[1], 0x40000000);
    assert_int_equal(double_counters().compiles, 0);
    segops_close(handle);
}

static void cached_binaries_of_an_older_format_are_pruned(void **state) {
    (void)state;
    size_t count, bytes;
    setenv("XDG_CACHE_HOME", temp_path("xdg"), 1);
    assert_int_equal(run_shell("f='%s' && mkdir -p \"$f\" && install -m 600 " SAMPLES "*.v? \"$f\"",
                               temp_path("xdg/segops/binaries"))
                         .status,
                     0);
    assert_ok(binaries_prune(false, &count, &bytes));
    assert_int_equal(count, 1);
}

int main(void) {
    use_double("record");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(a_baked_cache_launches_without_a_compiler,
                                  SAMPLES "untyped.lmdb"),
        cmocka_unit_test_prestate(a_baked_cache_launches_without_a_compiler, SAMPLES "typed.lmdb"),
        cmocka_unit_test(cached_binaries_of_an_older_format_are_pruned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
