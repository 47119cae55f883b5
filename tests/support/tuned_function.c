#include "tests/support/tuned_function.h"

#include <string.h>

#define SOURCE "tests/tuner/data/function.cu"

enum { ELEMENTS = 50 };

static int enqueue(void *user, const segtune_config *config, void *stream) {
    TunedFunction *function = user;
    int64_t wide_us;
    const char *flaw;
    assert_ok(segtune_config_int(config, "us", &wide_us));
    assert_ok(segtune_config_text(config, "flaw", &flaw));
    function->launches++;
    if (strcmp(flaw, "refuses") == 0)
        return 7;
    if (strcmp(flaw, "idle") == 0)
        return 0;
    if (strcmp(flaw, "faults") == 0)
        return launch_1d(module_function(SOURCE, "store_at"), 1, 1, 0, stream,
                         PARAMS(&function->y, &(long long){1LL << 40}));
    bool is_wrong = strcmp(flaw, "wrong") == 0;
    int n = ELEMENTS, us = is_wrong ? 1 : (int)wide_us;
    return launch_1d(module_function(SOURCE, "affine"), 1, 64, 0, stream,
                     PARAMS(&n, &function->x, &function->y, &us, &(float){is_wrong}));
}

static int reset(void *user, void *stream) {
    const TunedFunction *function = user;
    return cu.MemsetD8Async((CUdeviceptr)function->y, 0xff, ELEMENTS * sizeof(float), stream);
}

static const char *check(void *user) {
    const TunedFunction *function = user;
    float y[ELEMENTS];
    device_read(y, function->y, sizeof y);
    for (int i = 0; i < ELEMENTS; i++)
        if (y[i] != (float)(2 * i + 1))
            return "y is not 2x + 1";
    return NULL;
}

void function_open(const char *space_text, const char *cache, TunedFunction *function) {
    require_device();
    float x[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++)
        x[i] = (float)i;
    *function = (TunedFunction){.options = {.size = sizeof(segtune_options),
                                            .space_text = space_text,
                                            .cache = temp_path(cache),
                                            .user = function},
                                .callbacks = {.size = sizeof(segtune_callbacks),
                                              .shape = &function->n,
                                              .axes = 1,
                                              .enqueue = enqueue,
                                              .reset = reset,
                                              .check = check,
                                              .user = function,
                                              .stream = new_stream()},
                                .n = ELEMENTS,
                                .x = device_upload(x, sizeof x, 0),
                                .y = device_alloc(sizeof x, 0)};
}

json_t *function_tune(const TunedFunction *function) {
    static json_t *kept;
    char *text;
    assert_ok(segtune_function(&function->options, &function->callbacks, &text));
    json_t *result = json_loads(text, 0, NULL);
    segtune_free(text);
    assert_non_null(result);
    kept = kept ? kept : json_array();
    json_array_append_new(kept, result);
    return result;
}
