/* open_serving() and was_served() of device.h. */
#include "cache/cache.h"
#include "runtime/cuda/driver.h"
#include "runtime/serve/handle.h"
#include "tests/support/device.h"

#include <string.h>

static void apply_setting(const Op *op, char *item, Setting *params) {
    char *value = strchr(item, '=');
    assert_non_null(value);
    *value++ = '\0';
    for (int i = 0; i < op->param_count; i++) {
        if (strcmp(params[i].name, item) != 0)
            continue;
        params[i].value = value;
        for (int v = 0; v < op->params[i].value_count; v++)
            if (!strcmp(op->params[i].texts[v], value))
                return;
    }
    fail_msg("%s has no %s=%s", op->name, item, value);
}

segops *open_serving_bucket(const char *op_name, const char *bucket, const char *settings) {
    static int opened;
    segops_op *found;
    assert_ok(segops_find(NULL, op_name, &found));
    const Op *op = found->op;
    const Config *fallback = &op->defaults[op->default_count - 1].config;
    Setting params[MAX_PARAMS];
    for (int i = 0; i < op->param_count; i++)
        params[i] = (Setting){op->params[i].name, op->params[i].texts[fallback->at[i]]};
    char *rest = (char *)format_text("%s", settings);
    for (char *item; (item = strsep(&rest, ", "));)
        if (*item)
            apply_setting(op, item, params);

    Gpu gpu;
    assert_ok(gpu_query(0, &gpu));
    Record record = {.op = op->name,
                     .gpu = gpu.name,
                     .cc = gpu.cc,
                     .sms = gpu.sms,
                     .bucket = bucket,
                     .params = params,
                     .param_count = op->param_count,
                     .fingerprint = op->fingerprint,
                     .space_version = op->version};
    const char *caches[] = {temp_path(format_text("serving-%d.lmdb", opened++)), NULL};
    assert_ok(cache_update(caches[0], &(CacheChange){.records = &record, .record_count = 1}));
    segops *handle;
    assert_ok(segops_open(&(segops_options){sizeof(segops_options), .caches = caches}, &handle));
    return handle;
}

segops *open_serving(const char *op_name, const char *settings) {
    return open_serving_bucket(op_name, "", settings);
}

bool was_served(char *explanation) {
    json_t *json = json_loads(explanation, 0, NULL);
    const char *match = json_string_value(json_object_get(json, "match"));
    assert_non_null(match);
    bool served = strcmp(match, "default") != 0;
    json_decref(json);
    segops_free(explanation);
    return served;
}
