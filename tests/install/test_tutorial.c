/* Follows docs/tutorial.md, and compares what happens with what the page says. */
#include "tests/support/device.h"
#include "tests/support/double.h"
#include "tests/support/testing.h"

#include <string.h>

#define PAGE "docs/tutorial.md"
/* Hides what depends on the machine: the GPU, the home folder, which bucket ends first, numbers
 * and their padding. */
#define BLUR                                                                                       \
    "sed -E 's/(NVIDIA|Tesla)( [A-Z0-9][A-Za-z0-9-]*)+|Test Double/GPU/; "                         \
    "s|/[^ ]*/[.]cache/|~/.cache/|; /^[[]/s/ n=[0-9.]+:/:/; "                                      \
    "s|/[^ ]*/tutorial/||; s/ compiler[.][a-z_]+=[0-9]+| [(]GPU was shared[)]//g; "                \
    "s/[0-9]+([.][0-9]+)?(e-[0-9]+)?/0/g; s/ +/ /g; s/^ //'"
#define UNINDENT "sed 's/^ *//'"

/* The lines of the page's code blocks in one language, but for those that stand for a gap. */
static const char *shown(const char *page, const char *language, const char *filter) {
    return run_shell("sed -n '/^```%s$/,/^```$/p' '%s' | grep -v '^```\\|^[.][.][.]$' | %s",
                     language, page, filter)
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

/* Follows the page without the lines that sed's `range` names. Returns the reader's home. */
static const char *follow_without(const char *range) {
    const char *page = temp_file("page", run_shell("sed '%sd' " PAGE, range).out);
    const char *home = run_shell("mktemp -d '%s' | tr -d '\\n'", temp_path("home-XXXXXX")).out;
    Ran ran = run_shell("sh tests/install/follow.sh '%s' '%s' '%s'", page, build_path("."), home);
    const char *output = temp_file("output", ran.out);
    if (ran.status)
        fail_msg("%s%s", run_shell("tail -n 8 '%s'", output).out, ran.err);
    assert_lines_in_order(shown(page, "console", BLUR), run_shell(BLUR " '%s'", output).out);
    return home;
}

/* The double cannot run a kernel that nvcc has built into a program. */
static void capturing_prints_what_is_shown(void **state) {
    (void)state;
    require_tool("nvcc");
    require_driver();
    follow_without("/^## 2/,$");
}

static void the_rest_prints_what_is_shown(void **state) {
    (void)state;
    require_tool("nvcc");
    use_double("");
    const char *home = follow_without("/^## 1/,/^## 2/");
    assert_lines_in_order(shown(PAGE, "yaml", "cat"),
                          run_shell("cat '%s/tutorial/as-written.yaml'", home).out);
}

static void the_code_is_that_of_the_examples(void **state) {
    (void)state;
    assert_lines_in_order(shown(PAGE, "cuda", "cat"), run_shell("cat examples/saxpy.cu").out);
    assert_lines_in_order(shown(PAGE, "c", UNINDENT),
                          run_shell(UNINDENT " examples/tutorial/main.c").out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(capturing_prints_what_is_shown),
        cmocka_unit_test(the_rest_prints_what_is_shown),
        cmocka_unit_test(the_code_is_that_of_the_examples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
