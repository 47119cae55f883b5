#include "tuner/report/summary.h"

#include "tuner/report/effects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_TRIALS_FOR_EFFECTS = 6, MAX_REASON_SHOWN = 240 };

static json_t *values_json(const Setting *settings, size_t count, const NameList *params) {
    json_t *values = json_array();
    for (int i = 0; i < params->count; i++) {
        const char *value = setting_value(settings, count, params->names[i]);
        json_array_append_new(values, value ? json_string(value) : json_null());
    }
    return values;
}

static json_t *winner_json(const Record *record, const NameList *params) {
    return json_pack("{sf so sf sf sf sf sf sI si ss s[sssssss] ss}", "flops", record->flops,
                     "values", values_json(record->params, record->param_count, params), "us",
                     record->time_us, "defaultUs", record->default_us, "baselineUs",
                     record->baseline_us, "noise", record->noise, "joules", record->joules, "bytes",
                     (json_int_t)record->bytes, "trials", record->trials, "tunedAt",
                     record->tuned_at, "method", record->objective, record->timer, record->l2,
                     record_is_for_graphs(record) ? "graph" : "eager", record->checked,
                     record->compiler, record->date, "warning", record->warning);
}

static int by_slowdown(const void *left, const void *right) {
    const Scored *a = left, *b = right;
    if (a->slowdown != b->slowdown)
        return a->slowdown < b->slowdown ? -1 : 1;
    return (a->trial > b->trial) - (a->trial < b->trial);
}

static bool is_winner(const Study *study, const Trial *trial) {
    const Record *record = study->winner;
    bool same = record && record->param_count == trial->param_count;
    for (size_t i = 0; same && i < trial->param_count; i++) {
        const char *value =
            setting_value(record->params, record->param_count, trial->params[i].name);
        same = value && strcmp(value, trial->params[i].value) == 0;
    }
    return same;
}

static bool is_whole(const Trial *trial) { return trial->verdict == VERDICT_OK && !trial->partial; }

/* Evenly by rank, from the first to the last. A trial that was cut short is negative. */
static json_t *dots_json(const Scored *scored, size_t count, size_t limit) {
    json_t *dots = json_array();
    for (size_t i = 0; i < count && i < limit; i++) {
        const Scored *dot = &scored[count <= limit ? i : i * (count - 1) / (limit - 1)];
        json_array_append_new(dots,
                              json_real(is_whole(dot->trial) ? dot->slowdown : -dot->slowdown));
    }
    return dots;
}

static json_t *resources_json(const Resources *used) {
    return used->threads ? json_pack("[iiif]", used->registers, used->local_bytes,
                                     used->shared_bytes, used->occupancy)
                         : json_null();
}

/* The best whole trials, and the winner, the default and the baseline wherever they rank. */
static json_t *leaders_json(const Study *study, const Scored *scored, size_t count,
                            const NameList *params, size_t limit) {
    static const char *const role_names[] = {"winner", "default", "baseline"};
    json_t *leaders = json_array();
    bool shown[COUNT_OF(role_names)] = {0};
    for (size_t i = 0, whole = 0; i < count; i++) {
        const Trial *trial = scored[i].trial;
        bool has[] = {is_winner(study, trial), trial->is_default, trial->is_baseline};
        json_t *roles = json_array();
        for (size_t role = 0; role < COUNT_OF(has); role++)
            if (has[role] && !shown[role])
                shown[role] = json_array_append_new(roles, json_string(role_names[role])) == 0;
        if ((is_whole(trial) && whole++ < limit) || json_array_size(roles) > 0)
            json_array_append_new(leaders,
                                  json_pack("[ffbOoo]", scored[i].slowdown,
                                            study_time_us(study, trial), is_whole(trial), roles,
                                            values_json(trial->params, trial->param_count, params),
                                            resources_json(&trial->resources)));
        json_decref(roles);
    }
    return leaders;
}

static bool has_value(const Trial *trial, const char *name, const char *value) {
    const char *own = setting_value(trial->params, trial->param_count, name);
    return strcmp(own ? own : "", value) == 0;
}

/* The winner, or else the best trial. */
static const Scored *find_leader(const Study *study, const Scored *scored, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (is_winner(study, scored[i].trial))
            return &scored[i];
    return scored;
}

/* The share, then each value with the slowdown of its best trial, and whether the leader has it.
 * Values that are each best on average may be illegal together, so all this is of real trials. */
static json_t *effect_json(const Effect *effect, const char *name, const Scored *scored,
                           const Scored *leader, int value_limit) {
    json_t *entry = json_pack("[f]", round(effect->share * 1e3) / 1e3);
    int count = effect->values.count;
    for (int i = 0; count > 1 && count <= value_limit && i < count; i++) {
        const char *value = effect->values.names[i];
        const Scored *best = scored;
        while (!has_value(best->trial, name, value))
            best++;
        json_array_append_new(entry, json_pack("[sfb]", value,
                                               round(best->slowdown / scored->slowdown * 1e2) / 1e2,
                                               has_value(leader->trial, name, value)));
    }
    return entry;
}

static json_t *effects_json(const Study *study, const Scored *scored, size_t count,
                            const NameList *params, int value_limit) {
    if (count < MIN_TRIALS_FOR_EFFECTS)
        return json_array();
    const Scored *leader = find_leader(study, scored, count);
    Effect *effects = malloc(((size_t)params->count + 1) * sizeof *effects);
    json_t *list = effects && !effects_fit(scored, count, params, effects) ? json_array() : NULL;
    for (int i = 0; list && i < params->count; i++)
        json_array_append_new(
            list, effect_json(&effects[i], params->names[i], scored, leader, value_limit));
    free(effects);
    return list;
}

static json_t *reason_json(const char *reason) {
    size_t length = strnlen(reason, MAX_REASON_SHOWN);
    while (length > 0 && (reason[length] & 0xc0) == 0x80) /* within a character */
        length--;
    return json_sprintf("%.*s%s", (int)length, reason, reason[length] ? "\u2026" : "");
}

/* Each kind with its count, and some of its distinct reasons with a configuration for each. */
static json_t *rejections_json(const Study *study, const NameList *params, size_t example_limit) {
    json_t *rejections = json_array();
    for (Verdict verdict = VERDICT_CONSTRAINT; verdict < VERDICT_COUNT; verdict++) {
        json_t *examples = json_array();
        NameList reasons = {0};
        int count = 0;
        for (size_t i = 0; i < study->trial_count; i++) {
            const Trial *trial = study->trials[i];
            int known = reasons.count;
            count += trial->verdict == verdict;
            if (trial->verdict == verdict && (size_t)known < example_limit &&
                name_list_add(&reasons, trial->reason) == known)
                json_array_append_new(
                    examples, json_pack("[oo]", reason_json(trial->reason),
                                        values_json(trial->params, trial->param_count, params)));
        }
        if (count > 0)
            json_array_append_new(rejections,
                                  json_pack("[siO]", verdict_name(verdict), count, examples));
        json_decref(examples);
    }
    return rejections;
}

json_t *summarize(const Study *study, const NameList *params, const Detail *detail) {
    Scored *scored = malloc((study->trial_count + 1) * sizeof *scored);
    if (!scored)
        return NULL;
    size_t count = 0;
    for (size_t i = 0; i < study->trial_count; i++) {
        scored[count] = (Scored){study->trials[i], study_slowdown(study, study->trials[i])};
        count += scored[count].slowdown > 0;
    }
    qsort(scored, count, sizeof *scored, by_slowdown);
    json_t *summary =
        json_pack("{ss so sI sI so so so so}", "name", study->bucket, "winner",
                  study->winner ? winner_json(study->winner, params) : json_null(), "trials",
                  (json_int_t)study->trial_count, "timed", (json_int_t)count, "dots",
                  dots_json(scored, count, detail->dots), "leaders",
                  leaders_json(study, scored, count, params, detail->leaders), "effects",
                  effects_json(study, scored, count, params, detail->values), "rejections",
                  rejections_json(study, params, detail->examples));
    free(scored);
    return summary;
}
