#include "base/text.h"
#include "tuner/report/export.h"
#include "tuner/report/json_text.h"

static const char *const invalidities[VERDICT_COUNT] = {
    [VERDICT_OK] = "correct",
    [VERDICT_SCREENED] = "correct",
    [VERDICT_CONSTRAINT] = "constraints",
    [VERDICT_COMPILE_ERROR] = "compile",
    [VERDICT_OUT_OF_RESOURCES] = "runtime",
    [VERDICT_WRONG_RESULT] = "correctness",
    [VERDICT_FAULT] = "runtime",
    [VERDICT_TIMEOUT] = "timeout",
    [VERDICT_MACHINE] = "runtime",
};

enum { DIGITS = 15 };

static json_t *configuration_json(const Trial *trial) {
    json_t *configuration = json_object();
    for (size_t i = 0; i < trial->param_count; i++) {
        const char *text = trial->params[i].value;
        int64_t integer;
        double real;
        json_object_set_new(configuration, trial->params[i].name,
                            text_to_int(text, &integer) ? json_integer(integer)
                            : text_to_real(text, &real) ? json_real(real)
                                                        : json_string(text));
    }
    return configuration;
}

static void add_measurement(json_t *list, json_t *name, double value, const char *unit) {
    json_array_append_new(list,
                          json_pack("{so sf ss}", "name", name, "value", value, "unit", unit));
}

static json_t *measurements_json(const Study *study, const Trial *trial) {
    json_t *list = json_array();
    const Timing *slowest = trial_slowest(trial);
    if (!slowest)
        return list;
    add_measurement(list, json_string("time"), study_time_us(study, trial) / 1e3, "ms");
    if (slowest->joules > 0)
        add_measurement(list, json_string("energy"), slowest->joules, "J");
    for (size_t i = 0; i < trial->timing_count; i++)
        add_measurement(list, json_sprintf("time.%s", trial->timings[i].data_set),
                        trial->timings[i].us / 1e3, "ms");
    return list;
}

static json_t *result_json(const Study *study, const Trial *trial) {
    const Timing *slowest = trial_slowest(trial);
    bool right = trial->verdict == VERDICT_OK || trial->verdict == VERDICT_SCREENED;
    json_t *notes = json_pack("{ss ss ss ss ss* ss* sb sb}", "op", trial->op, "gpu", trial->gpu,
                              "bucket", trial->bucket, "verdict", verdict_name(trial->verdict),
                              "time_is", slowest ? time_basis(trial) : NULL, "reason",
                              *trial->reason ? trial->reason : NULL, "default", trial->is_default,
                              "baseline", trial->is_baseline);
    return json_pack("{ss so s[s] s{sf} ss si so so}", "timestamp", trial->date, "configuration",
                     configuration_json(trial), "objectives",
                     slowest && slowest->joules > 0 ? "energy" : "time", "times",
                     "compilation_time", trial->compile_ms, "invalidity",
                     right && !slowest ? "runtime" : invalidities[trial->verdict], "correctness",
                     right, "measurements", measurements_json(study, trial), "trial", notes);
}

int export_t4(const Study *studies, size_t count, Buffer *text) {
    buffer_printf(text,
                  "{\"schema_version\":\"1.0.0\",\"metadata\":{\"timeunit\":\"milliseconds\"},"
                  "\"results\":[");
    const char *separator = "\n";
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < studies[i].trial_count; j++, separator = ",\n") {
            buffer_printf(text, "%s", separator);
            json_text_append(text, result_json(&studies[i], studies[i].trials[j]), DIGITS);
        }
    buffer_printf(text, "\n]}\n");
    return buffer_check(text);
}
