/* For tests that need a process of their own: a cold start, or a fault that sticks. */
#ifndef TESTS_SUPPORT_FORKED_H
#define TESTS_SUPPORT_FORKED_H

#include "tests/support/testing.h"

/* Runs `body` in a forked child, which then exits normally, and returns its standard error.
 * A failed assertion or a crash in the child fails the test. */
const char *run_forked(void (*body)(void));

/* A cmocka test that is a function without arguments, run that way. */
void forked_test_entry(void **state);
#define forked_test(body)                                                                          \
    { #body, forked_test_entry, NULL, NULL, (void *)(body) }

#endif
