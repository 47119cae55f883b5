#include "tuner/eval/callbacks.h"

#include <stdio.h>

/* Apart from the thread's last message, which the callback's later calls may replace. */
static _Thread_local int stated_error;
static _Thread_local char stated_reason[ERROR_MESSAGE_BYTES];

int callback_fail(int error, const char *reason) {
    snprintf(stated_reason, sizeof stated_reason, "%s", reason ? reason : segops_strerror(error));
    return stated_error = error;
}

int callback_error(const char *name, int result, int otherwise) {
    bool is_stated = result == stated_error;
    stated_error = SEGOPS_OK;
    if (!result)
        return SEGOPS_OK;
    return is_stated ? FAIL(result, "%s", stated_reason)
                     : FAIL(otherwise, "%s returned %d", name, result);
}

int callback_enqueue(const segtune_callbacks *callbacks, const segtune_config *config) {
    return callback_error("enqueue", callbacks->enqueue(callbacks->user, config, callbacks->stream),
                          SEGOPS_ERR_RESOURCES);
}

int callback_reset(const segtune_callbacks *callbacks) {
    int result = callbacks->reset ? callbacks->reset(callbacks->user, callbacks->stream) : 0;
    return callback_error("reset", result, SEGOPS_ERR_ARGUMENT);
}
