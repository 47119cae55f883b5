#include "tests/support/forked.h"

#include "base/file.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void be_child(void (*body)(void), const char *log) {
    /* cmocka would otherwise go on to the next test in the child. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    const int caught[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        signal(caught[i], SIG_DFL);
    if (!freopen(log, "w", stderr))
        abort();
    setbuf(stderr, NULL);
    body();
    exit(0);
}

const char *run_forked(void (*body)(void)) {
    const char *log = temp_path(format_text("forked-by-%d", getpid()));
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        be_child(body, log);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    Buffer printed = {0};
    assert_ok(file_read(log, SIZE_MAX, &printed));
    const char *text = format_text("%s", buffer_text(&printed));
    buffer_free(&printed);
    if (status) {
        fputs(text, stderr);
        fail_msg("the child ended with status %#x", status);
    }
    return text;
}

void forked_test_entry(void **state) { run_forked((void (*)(void)) * state); }
