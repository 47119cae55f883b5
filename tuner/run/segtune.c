/* The calls of segtune.h. */
#include "tuner/run/run.h"

#include "base/sized.h"
#include "tuner/process/system.h"

static int tune(const segtune_options *options, const segtune_callbacks *callbacks, char **json) {
    Run *run;
    TRY(ALLOCATE(run, 1));
    int error = run_open(options, callbacks, run);
    if (!error)
        error = run_tune(run);
    if (!error && json)
        error = result_to_json(run, json);
    if (!error)
        error = result_check(run);
    char cause[ERROR_MESSAGE_BYTES]; /* closing may meet failures of its own */
    snprintf(cause, sizeof cause, "%s", segops_last_error());
    run_close(run);
    free(run);
    return error ? FAIL(error, "%s", cause) : SEGOPS_OK;
}

int segtune_space(const segtune_options *options, char **json) {
    if (json)
        *json = NULL;
    return tune(options, NULL, json);
}

int segtune_function(const segtune_options *options, const segtune_callbacks *callbacks,
                     char **json) {
    if (json)
        *json = NULL;
    if (!callbacks)
        return FAIL(SEGOPS_ERR_ARGUMENT, "callbacks is a null pointer");
    TRY(CHECK_SIZE(callbacks, segtune_callbacks));
    segtune_callbacks own = SEGOPS_INIT(segtune_callbacks);
    COPY_SIZED(&own, callbacks);
    const char *missing = !own.enqueue                  ? "enqueue"
                          : callbacks_have_arrays(&own) ? NULL
                          : !own.reset                  ? "reset"
                          : !own.check                  ? "check"
                                                        : NULL;
    if (missing)
        return FAIL(SEGOPS_ERR_ARGUMENT, "the %s callback is not set", missing);
    if (own.reference && !callbacks_have_arrays(&own))
        return FAIL(SEGOPS_ERR_ARGUMENT, "a reference needs arrays or results to compare");
    return tune(options, &own, json);
}

void segtune_free(void *json) { free(json); }

const char *segtune_last_error(void) { return segops_last_error(); }

int segtune_config_int(const segtune_config *config, const char *param, int64_t *value) {
    if (!config || !param || !value)
        return FAIL(SEGOPS_ERR_ARGUMENT, "segtune_config_int: an argument is a null pointer");
    return config_get_int(config->op, &config->config, param, value);
}

int segtune_config_text(const segtune_config *config, const char *param, const char **text) {
    if (!config || !param || !text)
        return FAIL(SEGOPS_ERR_ARGUMENT, "segtune_config_text: an argument is a null pointer");
    return config_get_text(config->op, &config->config, param, text);
}

int segtune_config_positions(const segtune_config *config, uint16_t *positions, size_t count) {
    if (!config || (!positions && count))
        return FAIL(SEGOPS_ERR_ARGUMENT, "segtune_config_positions: an argument is a null pointer");
    if (count > (size_t)config->op->param_count)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s has %d parameters, not %zu", config->op->name,
                    config->op->param_count, count);
    for (size_t i = 0; i < count; i++)
        positions[i] = config->config.at[i];
    return SEGOPS_OK;
}

int segtune_fail(int error, const char *reason) { return callback_fail(error, reason); }
