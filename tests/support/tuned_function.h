/* A function for segtune_function(): y = 2x + 1, in the time and with the flaw that its parameters
 * name. */
#ifndef TESTS_SUPPORT_TUNED_FUNCTION_H
#define TESTS_SUPPORT_TUNED_FUNCTION_H

#include "tests/support/module.h"
#include "tuner/segtune.h"

/* Its flaws are none, wrong, idle, refuses and faults. */
#define FUNCTION_SPACE(flaws)                                                                      \
    "op: affine\ncode: first\nshape: {n: {up_to: [64, 4096]}}\n"                                   \
    "params: {us: [300, 100, 200], flaw: [none" flaws "]}\n"                                       \
    "constraints: [\"flaw == 'none' or us == 100\"]\n"

typedef struct {
    segtune_options options;
    segtune_callbacks callbacks;
    int64_t n;
    float *x, *y;
    int launches;
} TunedFunction;

/* Needs a device. The cache is a file of that name in the test's folder. */
void function_open(const char *space_text, const char *cache, TunedFunction *function);
/* The result of a call that must succeed. */
json_t *function_tune(const TunedFunction *function);

#endif
