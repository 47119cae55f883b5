/* Follows docs/tutorial.md, and compares what happens with what the page says. */
#include "tests/support/double.h"
#include "tests/support/testing.h"

#include <string.h>

#define PAGE "docs/tutorial.md"
/* Hides what depends on the machine: the GPU, the home folder, numbers and their padding. */
#define BLUR                                                                                       \
    "sed -E 's/NVIDIA H100 80GB HBM3|Test Double/GPU/; s|/[^ ]*/[.]cache/|~/.cache/|; "            \
    "s/[0-9]+([.][0-9]+)?(e-[0-9]+)?/0/g; s/ +/ /g; s/^ //'"
#define UNINDENT "sed 's/^ *//'"

/* The lines of the page's code blocks in one language, but for those that stand for a gap. */
static const char *shown(const char *language, const char *filter) {
    return run_shell("sed -n '/^```%s$/,/^```$/p' " PAGE " | grep -v '^```\\|^[.][.][.]$' | %s",
                     language, filter)
        .out;
}

static void assert_lines_in_order(const char *lines, const char *text) {
    assert_non_null(strchr(lines, '\n'));
    const char *rest = format_text("\n%s", text);
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        const char *line = format_text("\n%.*s\n", (int)(end - lines), lines);
        assert_contains(rest, line);
        rest = strstr(rest, line) + strlen(line) - 1;
    }
}

static void the_commands_work_and_print_what_is_shown(void **state) {
    (void)state;
    require_tool("nvcc");
    use_double("");
    const char *home = temp_path("home");
    Ran ran = run_shell("sh tests/install/follow.sh " PAGE " '%s' '%s'", build_path("."), home);
    const char *output = temp_file("output", ran.out);
    if (ran.status)
        fail_msg("%s%s", run_shell("tail -n 8 '%s'", output).out, ran.err);
    assert_lines_in_order(shown("console", BLUR), run_shell(BLUR " '%s'", output).out);
    assert_lines_in_order(shown("yaml", "cat"),
                          run_shell("cat '%s/tutorial/as-written.yaml'", home).out);
}

static void the_code_is_that_of_the_examples(void **state) {
    (void)state;
    assert_lines_in_order(shown("cuda", "cat"), run_shell("cat examples/saxpy.cu").out);
    assert_lines_in_order(shown("c", UNINDENT),
                          run_shell(UNINDENT " examples/tutorial/main.c").out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_commands_work_and_print_what_is_shown),
        cmocka_unit_test(the_code_is_that_of_the_examples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
