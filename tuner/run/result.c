/* What came of a run, as the JSON that docs/tuning.md describes. */
#include "tuner/run/run.h"

#include "base/json.h"
#include "tuner/process/system.h"

#include <string.h>

static const char *const state_names[] = {[JOB_TUNED] = "tuned",
                                          [JOB_FRESH] = "fresh",
                                          [JOB_SKIPPED] = "skipped",
                                          [JOB_FAILED] = "failed"};

static bool has_regressed(const Job *job) {
    return job->state == JOB_TUNED && *outcome_note(&job->outcome);
}

int result_check(Run *run) {
    FOR_EACH_MODEL (model, run)
        FOR_EACH_JOB (job, &model->list) {
            if (job->state == JOB_FAILED || has_regressed(job))
                return FAIL(job->error ? job->error : SEGOPS_ERR_DATA, "%s%s%s: %s",
                            job->site.op->name, job->site.key[0] ? " " : "", job->site.key,
                            outcome_note(&job->outcome));
        }
    return SEGOPS_OK;
}

static double speed_up(const Record *record, double other_us) {
    return record->time_us > 0 ? other_us / record->time_us : 0;
}

static json_t *positive_or_null(double value) { return value > 0 ? json_real(value) : json_null(); }

/* A record from before errors were stored, or from a replay, has none. */
static bool has_error(const Record *record) {
    return record->verified && record->verified[0] && strcmp(record->checked, "replay") != 0;
}

static json_t *winner_to_json(const Outcome *outcome) {
    const Record *record = &outcome->record;
    json_t *stored;
    if (record_to_json(record, &stored))
        return NULL;
    return json_pack("{ss,sf,sf,so,so,so,so,so}", "winner", outcome->winner_text, "time_us",
                     record->time_us, "gb_per_s", speed_up(record, (double)record->bytes / 1e3),
                     "gflop_per_s", positive_or_null(speed_up(record, record->flops / 1e3)),
                     "over_default", positive_or_null(speed_up(record, record->default_us)),
                     "over_baseline", positive_or_null(speed_up(record, record->baseline_us)),
                     "largest_error", has_error(record) ? json_real(record->error) : json_null(),
                     "record", stored);
}

static json_t *job_to_json(const Job *job) {
    const Site *site = &job->site;
    json_t *json =
        json_pack("{ss,ss,ss,sb,ss,sI,so,sb}", "op", site->op->name, "gpu", site->gpu->name,
                  "bucket", site->key, "exact", site->exact, "status",
                  has_regressed(job) ? "regressed" : state_names[job->state], "trials_run",
                  (json_int_t)job->trials_run, "note", json_of_bytes(outcome_note(&job->outcome)),
                  "has_reference", site->op->reference.kind != REFERENCE_DEFAULT);
    bool has_winner = job->state == JOB_TUNED || job->state == JOB_FRESH;
    if (!has_winner || json_object_update_new(json, winner_to_json(&job->outcome)) == 0)
        return json;
    json_decref(json);
    return NULL;
}

static int add_to(json_t *counts, const char *key, json_int_t more) {
    return json_object_set_new(
        counts, key, json_integer(json_integer_value(json_object_get(counts, key)) + more));
}

int rejections_to_json(const JobList *list, json_t *document) {
    int failed =
        json_object_update_missing_new(document, json_pack("{s{},s[]}", "rejections", "rejected"));
    FOR_EACH_JOB (job, list)
        for (size_t i = 0; i < job->outcome.rejection_count; i++) {
            const Rejection *rejection = &job->outcome.rejections[i];
            const char *kind = verdict_name(rejection->verdict);
            failed |= add_to(json_object_get(document, "rejections"), kind, 1);
            failed |= json_array_append_new(
                json_object_get(document, "rejected"),
                json_pack("{ss,ss,ss,ss,ss,so}", "op", job->site.op->name, "gpu", list->gpu.name,
                          "bucket", job->site.key, "params", rejection->params, "kind", kind,
                          "reason", json_of_bytes(rejection->reason)));
        }
    return failed;
}

static json_t *totals_to_json(Run *run) {
    CompileTotals compiles = run->pool ? compiler_pool_totals(run->pool) : (CompileTotals){0};
    const char *timer = run->models[0].evaluators[0]->timer;
    double measuring_seconds = 0;
    for (int i = 0; i < run->device_count; i++) {
        measuring_seconds += run->devices[i].device.busy_seconds;
        timer = run->devices[i].device.hello.uses_events ? timer_name(true) : timer;
    }
    const Shard *shard = &run->settings.shard;
    return json_pack(
        "{so,ss,s[],si,sf,sf,sf,si,sf,si,si,si,si,si,si,so*}", "cache",
        json_of_bytes(run->settings.cache.data), "timer", timer, "buckets", "trials", 0, "seconds",
        now_seconds() - run->started, "starting_seconds", run->starting_seconds,
        "measuring_seconds", measuring_seconds, "compiles", compiles.compiled, "compile_seconds",
        compiles.seconds, "binaries_reused", compiles.reused, "regressed", 0, "tuned", 0, "fresh",
        0, "skipped", 0, "failed", 0, "shard",
        run->settings.given.shard ? json_sprintf("%d/%d", shard->index, shard->count) : NULL);
}

int result_to_json(Run *run, char **json) {
    json_t *document = totals_to_json(run);
    int failed = 0;
    FOR_EACH_MODEL (model, run) {
        FOR_EACH_JOB (job, &model->list) {
            failed |= json_array_append_new(json_object_get(document, "buckets"), job_to_json(job));
            failed |= add_to(document, state_names[job->state], 1);
            failed |= add_to(document, "regressed", has_regressed(job));
            failed |= add_to(document, "trials", job->trials_run);
        }
        failed |= rejections_to_json(&model->list, document);
    }
    *json = failed ? NULL : json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    json_decref(document);
    return *json ? SEGOPS_OK : FAIL_MEMORY();
}
