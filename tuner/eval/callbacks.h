/* Calls into a program that tunes its own function. */
#ifndef TUNER_EVAL_CALLBACKS_H
#define TUNER_EVAL_CALLBACKS_H

#include "runtime/space/space.h"
#include "tuner/segtune.h"

struct segtune_config {
    const Op *op;
    Config config;
};

static inline bool callbacks_have_arrays(const segtune_callbacks *callbacks) {
    return callbacks->array_count || callbacks->results;
}

/* segtune_fail() */
int callback_fail(int error, const char *reason);
/* The error for a callback's result: what it gave to callback_fail(), else `otherwise`. */
int callback_error(const char *name, int result, int otherwise);

/* Each gives that error, and does nothing where the callback is not set. */
int callback_enqueue(const segtune_callbacks *callbacks, const segtune_config *config);
int callback_reset(const segtune_callbacks *callbacks);

#endif
