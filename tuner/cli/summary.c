/* What a run prints at its end: a table of winners, or the same as JSON. */
#include "tuner/run/run.h"

#include "tuner/process/system.h"
#include "tuner/store/listing.h"

#include <math.h>
#include <string.h>

static const char *const state_names[] = {[JOB_TUNED] = "tuned",
                                          [JOB_FRESH] = "fresh",
                                          [JOB_SKIPPED] = "skipped",
                                          [JOB_FAILED] = "failed"};

static bool has_winner(const Job *job) {
    return job->state == JOB_TUNED || job->state == JOB_FRESH;
}
static bool has_regressed(const Job *job) { return job->state == JOB_TUNED && job->note[0]; }

static double speed_up(const Record *record, double other_us) {
    return record->time_us > 0 ? other_us / record->time_us : 0;
}

static double gigabytes_per_second(const Record *record) {
    return speed_up(record, (double)record->bytes / 1e3);
}

bool summary_has_failures(Run *run) {
    for (int i = 0; i < run->model_count; i++)
        FOR_EACH_JOB (job, &run->models[i].list) {
            if (job->state == JOB_FAILED || has_regressed(job))
                return true;
        }
    return false;
}

static void print_ratio(double ratio) {
    if (ratio > 0)
        printf(" %8.2fx", ratio);
    else
        printf(" %9s", "-");
}

/* A record from before errors were stored, or from a replay, has none. */
static bool has_error(const Record *record) {
    return record->verified && record->verified[0] && strcmp(record->checked, "replay") != 0;
}

static void print_row(const Job *job, int width, bool energy) {
    const Record *record = &job->record;
    printf("%-*s", width, job->key[0] ? job->key : "(all)");
    if (!has_winner(job)) {
        printf(" %s: %s\n", state_names[job->state], job->note);
        return;
    }
    printf(" %9.1f %7.0f", record->time_us, gigabytes_per_second(record));
    if (energy)
        printf(" %9.3f", 1e3 * record->joules);
    print_ratio(speed_up(record, record->default_us));
    print_ratio(speed_up(record, record->baseline_us));
    printf("  %s%s", job->winner_text, job->state == JOB_FRESH ? " (fresh)" : "");
    if (record->error > 0)
        printf(" (error %.2g)", record->error);
    if (record->warning[0]) {
        printf(" (GPU was ");
        print_inert(record->warning);
        printf(")");
    }
    printf("%s%s\n", has_regressed(job) ? "\n  regression: " : "", job->note);
}

static void print_op(const JobList *list, const Op *op) {
    int width = 0;
    bool energy = false;
    double error = -1;
    FOR_EACH_JOB (job, list) {
        if (job->site.op != op)
            continue;
        width = (int)fmax(fmax(width, (double)strlen(job->key)), strlen("bucket"));
        energy |= job->record.joules > 0;
        if (has_winner(job) && has_error(&job->record))
            error = fmax(error, job->record.error);
    }
    if (!width)
        return;
    printf("\n%s on %s\n%-*s %9s %7s%s %9s %9s  winner\n", op->name, list->gpu.name, width,
           "bucket", "us", "GB/s", energy ? "        mJ" : "", "/default", "/baseline");
    FOR_EACH_JOB (job, list) {
        if (job->site.op == op)
            print_row(job, width, energy);
    }
    if (error >= 0)
        printf("Largest error of a winner, relative to the output's scale: %.2g\n", error);
    if (op->reference.kind == REFERENCE_DEFAULT)
        printf("%s has no reference: candidates were checked against its default configuration.\n",
               op->name);
}

typedef struct {
    int64_t jobs[JOB_FAILED + 1], regressed, flagged, trials;
    double seconds, gpu_seconds;
    CompileTotals compiles;
    const char *timer;
} Totals;

static Totals add_up(Run *run) {
    Totals totals = {.seconds = now_seconds() - run->started,
                     .timer = run->pool ? "cupti" : "replay"};
    for (int i = 0; i < run->model_count; i++)
        FOR_EACH_JOB (job, &run->models[i].list) {
            totals.jobs[job->state]++;
            totals.regressed += has_regressed(job);
            totals.flagged += has_winner(job) && job->record.warning[0];
            totals.trials += job->trials_run;
        }
    for (int i = 0; i < run->device_count; i++) {
        totals.gpu_seconds += run->devices[i].busy_seconds;
        if (run->devices[i].hello.uses_events)
            totals.timer = "events";
    }
    if (run->pool)
        totals.compiles = compiler_pool_totals(run->pool);
    return totals;
}

void summary_print(Run *run) {
    for (int i = 0; i < run->model_count; i++) {
        const JobList *list = &run->models[i].list;
        for (int space = 0; space < run->spaces.count; space++)
            for (int op = 0; op < run->spaces.all[space].space->op_count; op++)
                print_op(list, &run->spaces.all[space].space->ops[op]);
        rejections_print(list);
    }
    Totals totals = add_up(run);
    printf("\nBuckets:");
    for (int state = JOB_TUNED; state <= JOB_FAILED; state++)
        printf(" %lld %s%s", (long long)totals.jobs[state], state_names[state],
               state < JOB_FAILED ? "," : ".");
    if (totals.regressed)
        printf(" Regressions: %lld.", (long long)totals.regressed);
    printf(" %lld trials in %.1f s", (long long)totals.trials, totals.seconds);
    if (run->pool && totals.trials)
        printf(", timed by %s with L2 %s.\nMeasuring took %.1f s, beside %d compiles of %.1f s in "
               "all; %d "
               "binaries came from the disk",
               totals.timer,
               run->settings.cli->refresh     ? "as it was"
               : run->settings.method.warm_l2 ? "warm"
                                              : "cold",
               totals.gpu_seconds, totals.compiles.compiled, totals.compiles.seconds,
               totals.compiles.reused);
    printf("%s.\nCache: %s\n", run->pool ? "" : ", replayed from a log", run->settings.cache.data);
    if (totals.flagged)
        printf(
            "The GPU was disturbed for %lld bucket%s: when it is idle, tune again with --force.\n",
            (long long)totals.flagged, plural((size_t)totals.flagged));
    if (run->settings.cli->shard)
        printf("This is shard %d/%d; segtune merge joins the shards.\n", run->settings.shard.index,
               run->settings.shard.count);
}

static json_t *positive_or_null(double value) { return value > 0 ? json_real(value) : json_null(); }

static json_t *job_to_json(const Job *job) {
    json_t *json =
        json_pack("{ss,ss,ss,sb,ss,sI,so}", "op", job->site.op->name, "gpu", job->site.gpu->name,
                  "bucket", job->key, "exact", job->site.exact, "status",
                  has_regressed(job) ? "regressed" : state_names[job->state], "trials_run",
                  (json_int_t)job->trials_run, "note", json_of_bytes(job->note));
    const Record *record = &job->record;
    json_t *stored;
    if (has_winner(job) && !record_to_json(record, &stored))
        json_object_update_new(
            json,
            json_pack("{ss,sf,sf,so,so,so,so}", "winner", job->winner_text, "time_us",
                      record->time_us, "gb_per_s", gigabytes_per_second(record), "over_default",
                      positive_or_null(speed_up(record, record->default_us)), "over_baseline",
                      positive_or_null(speed_up(record, record->baseline_us)), "largest_error",
                      has_error(record) ? json_real(record->error) : json_null(), "record",
                      stored));
    return json;
}

json_t *summary_to_json(Run *run) {
    Totals totals = add_up(run);
    json_t *buckets = json_array();
    json_t *document = json_pack(
        "{so,ss,so,sI,sf,sf,sf,si,sf,si}", "cache", json_of_bytes(run->settings.cache.data),
        "timer", totals.timer, "buckets", buckets, "trials", (json_int_t)totals.trials, "seconds",
        totals.seconds, "starting_seconds", run->starting_seconds, "measuring_seconds",
        totals.gpu_seconds, "compiles", totals.compiles.compiled, "compile_seconds",
        totals.compiles.seconds, "binaries_reused", totals.compiles.reused);
    json_object_set_new(document, "regressed", json_integer(totals.regressed));
    for (int state = JOB_TUNED; state <= JOB_FAILED; state++)
        json_object_set_new(document, state_names[state], json_integer(totals.jobs[state]));
    for (int i = 0; i < run->model_count; i++) {
        FOR_EACH_JOB (job, &run->models[i].list) {
            json_array_append_new(buckets, job_to_json(job));
        }
        rejections_to_json(&run->models[i].list, document);
    }
    return document;
}
