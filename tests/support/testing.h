/* cmocka, and what most tests need. Tests run from the checkout's root. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include "base/buffer.h"

#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

/* Fails with segops_last_error() unless `call` returns 0. */
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if (call)                                                                                  \
            fail_msg("%s: %s", #call, segops_last_error());                                        \
    } while (0)

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

/* Skips the test for want of `what`. CI fails on any skip that lacks the word GPU. */
#define skip_without(what)                                                                         \
    do {                                                                                           \
        print_message("needs %s\n", what);                                                         \
        skip();                                                                                    \
    } while (0)

/* Skips the test unless this program is on PATH. */
void require_tool(const char *name);
/* Skips the test unless this file or folder of published data exists (see CONTRIBUTING.md). */
void require_data(const char *path);

/* Strings that these return live until the process ends. */

const char *format_text(const char *format, ...) PRINTF_LIKE(1);
/* A path in the build folder that this test belongs to. */
const char *build_path(const char *name);
/* A path in this process's own folder, which is removed at exit. */
const char *temp_path(const char *name);
/* Writes a file there, and returns its path. */
const char *temp_file(const char *name, const char *text);

typedef struct {
    int status; /* 128 + N after signal N */
    const char *out, *err;
} Ran;

/* Runs a shell command, with the build folder first on PATH and a private XDG_CACHE_HOME. */
Ran run_shell(const char *format, ...) PRINTF_LIKE(1);
/* The same, for a command that must succeed and print JSON. The result lives until exit. */
json_t *run_json(const char *format, ...) PRINTF_LIKE(1);

#endif
