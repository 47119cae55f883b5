/* A run from start to end. */
#include "tuner/run/run.h"

#include "tuner/process/system.h"

#include <stdio.h>
#include <string.h>

static int read_history(Run *run) {
    static const char suffix[] = ".trials";
    const segtune_options *given = &run->settings.given;
    const char *cache = run->settings.cache.data, *home = run->settings.home.data;
    if (!given->replay)
        return history_read(home, cache, given->force || given->refresh ? NULL : cache,
                            &run->history);
    size_t length = strlen(given->replay), stem = length - strlen(suffix);
    if (length <= strlen(suffix) || length >= PATH_MAX || strcmp(given->replay + stem, suffix) != 0)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "with --space, --replay takes a trial log: a file that ends in %s", suffix);
    char logged_cache[PATH_MAX];
    snprintf(logged_cache, sizeof logged_cache, "%.*s", (int)stem, given->replay);
    TRY(history_read(home, cache, logged_cache, &run->history));
    if (run->history.trial_count == 0)
        return FAIL(SEGOPS_ERR_NOT_FOUND, "%s is missing, or holds no trial", given->replay);
    return SEGOPS_OK;
}

bool run_has_waiting_jobs(Run *run) {
    FOR_EACH_MODEL (model, run) {
        if (jobs_count(&model->list, JOB_WAITING))
            return true;
    }
    return false;
}

int run_open(const segtune_options *options, const segtune_callbacks *callbacks, Run *run) {
    const segtune_options *given = &run->settings.given;
    run->started = now_seconds();
    run->callbacks = callbacks;
    run->warm_start = (WarmStart){.lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(settings_read(options, &run->settings));
    if (run_is_for_one_call(run) && (given->only || given->workload || given->replay ||
                                     given->devices || given->shard || given->refresh))
        return FAIL(
            SEGOPS_ERR_ARGUMENT,
            "a function or a call is tuned at one shape on the current device, so only, workload, "
            "replay, devices, shard and refresh do not apply");
    if (given->space || given->space_text)
        TRY(spaces_append(&run->spaces, given->space ? given->space : "space_text",
                          &(SpaceOptions){.text = given->space_text}));
    if (run->spaces.count && !given->refresh)
        TRY(space_check_params(run->spaces.all[0].space));
    Options *search = &run->settings.options;
    if (run->spaces.count && !search->trials && search->seconds == 0)
        search->seconds = run->spaces.all[0].space->seconds;
    if (given->workload)
        TRY(workload_read(given->workload, &run->workload));
    if (run->workload.torn_count)
        settings_notify(&run->settings, "damaged entries were skipped: %zu. The first is at %s",
                        run->workload.torn_count, run->workload.first_torn.data);
    TRY(settings_find_cache(&run->settings));
    if (run_is_for_one_call(run))
        TRY(one_call_open(run));
    TRY(read_history(run));
    TRY(select_spaces(run));
    TRY(gpus_open(run));
    TRY(select_jobs(run));
    return notes_write_opening(run);
}

static int start_evaluator(Run *run, Evaluator *evaluator) {
    Buffer notice = {0};
    int error = evaluator->start ? evaluator->start(evaluator->self, &notice) : SEGOPS_OK;
    if (!error && notice.length)
        settings_notify(&run->settings, "%s", notice.data);
    buffer_free(&notice);
    return error;
}

/* These compiles hide behind the GPU's start. */
static void prepare_first_job(Model *model) {
    FOR_EACH_JOB (job, &model->list)
        if (job->state == JOB_WAITING && model->evaluators[0]->pool) {
            job_prepare(job, model->evaluators[0]);
            return;
        }
}

/* An evaluator knows its timer and its free memory once it has started. */
static int start_model(Run *run, Model *model) {
    prepare_first_job(model);
    for (int i = 0; i < model->evaluator_count; i++)
        TRY(start_evaluator(run, model->evaluators[i]));
    select_keep_fresh(run, model);
    int64_t cap = options_memory_cap(&run->settings.options, model->evaluators[0]);
    FOR_EACH_JOB (job, &model->list)
        if (job->state == JOB_WAITING && job->site.bytes > cap) {
            char note[128];
            snprintf(note, sizeof note,
                     "its arguments take %.0f MiB, over the cap of %.0f MiB (see --memory)",
                     (double)job->site.bytes / 0x1p20, (double)cap / 0x1p20);
            job_skip(job, note);
        }
    return SEGOPS_OK;
}

static int run_waiting_jobs(Run *run) {
    FOR_EACH_MODEL (model, run) {
        if (jobs_count(&model->list, JOB_WAITING))
            TRY(start_model(run, model));
    }
    if (run->starting_seconds == 0)
        run->starting_seconds = now_seconds() - run->started;
    return scheduler_run(run);
}

/* Defers the jobs whose winners were tuned by another method, and recalls the others. */
static void choose_round(Run *run, Method method) {
    FOR_EACH_MODEL (model, run) {
        FOR_EACH_JOB (job, &model->list) {
            if (job->state != JOB_WAITING && job->state != JOB_DEFERRED)
                continue;
            const Record *record = run_record(run, job, true);
            bool energy = strcmp(record->objective, "energy") == 0;
            bool warm_l2 = energy || strcmp(record->l2, "warm") == 0;
            bool is_same = energy == method.energy && warm_l2 == method.warm_l2 &&
                           record_is_for_graphs(record) == method.in_graph;
            job->state = is_same ? JOB_WAITING : JOB_DEFERRED;
        }
    }
}

/* Each winner is measured as it was tuned. A worker has one method, so there is a round for each.
 */
static int refresh(Run *run) {
    static const Method methods[] = {
        {.warm_l2 = false}, {.warm_l2 = true}, {.warm_l2 = true, .energy = true}};
    for (size_t i = 0; i < 2 * COUNT_OF(methods); i++) {
        Method method = methods[i / 2];
        method.in_graph = i % 2;
        method.use_events = run->settings.options.method.use_events;
        choose_round(run, method);
        if (!run_has_waiting_jobs(run))
            continue;
        run->settings.options.method = method;
        if (i > 0)
            TRY(gpus_restart(run));
        TRY(run_waiting_jobs(run));
    }
    return SEGOPS_OK;
}

int run_tune(Run *run) {
    const Blob *baked;
    bool changes_winners = run_has_waiting_jobs(run);
    TRY(run->settings.given.refresh ? refresh(run) : run_waiting_jobs(run));
    if (changes_winners && run->history.home && cache_blobs(run->history.home, "binary/", &baked))
        settings_notify(&run->settings, "%s was baked before this run: bake it again",
                        run->settings.home.data);
    return run->settings.given.shard && !result_check(run) ? notes_mark_shard_done(run) : SEGOPS_OK;
}

void run_close(Run *run) {
    gpus_close(run);
    one_call_close(run);
    free(run->warm_start.hints);
    history_free(&run->history);
    workload_free(&run->workload);
    spaces_free(&run->spaces);
    settings_free(&run->settings);
}
