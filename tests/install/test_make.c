/* What make prints while it builds. */
#include "tests/support/testing.h"

static const char *output_of_make(const char *options) {
    Ran ran = run_shell("unset MAKEFLAGS MAKELEVEL V; B='%s'; rm -rf \"$B\"; "
                        "ready=$(ls '%s'/*deps/ready | head -n 1); "
                        "make %s BUILD=\"$B\" DEPS=\"${ready%%/*}\" \"$B/obj/base/arena.o\"",
                        temp_path("build"), build_path("."), options);
    assert_int_equal(ran.status, 0);
    return ran.out;
}

static void a_file_gets_a_short_line_or_its_command_or_nothing(void **state) {
    (void)state;
    assert_string_equal(output_of_make(""), "compile base/arena.c\n");
    assert_contains(output_of_make("V=1"), " -c base/arena.c -o ");
    assert_string_equal(output_of_make("-s"), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_gets_a_short_line_or_its_command_or_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
