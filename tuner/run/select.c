/* Decides what a run is to do: which spaces it needs, and which of their sites to tune. */
#include "tuner/run/run.h"

#include "tuner/process/system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int at_workload_line(const Run *run, const WorkloadEntry *entry, int error) {
    return FAIL(error, "%s:%zu: %s", run->settings.given.workload, entry->line,
                segops_last_error());
}

/* A relative path is looked for beside the workload first. */
static int add_logged_space(Run *run, const char *name) {
    char beside[PATH_MAX];
    path_beside(run->settings.given.workload, name, beside);
    bool is_beside = name[0] != '/' && !space_name_is_shipped(name) && access(beside, F_OK) == 0;
    int error = spaces_add(&run->spaces, is_beside ? beside : name);
    if (error && !is_beside && access(name, F_OK) != 0)
        return FAIL(error, "%s; if it has moved, name it with --space", segops_last_error());
    return error;
}

/* --space comes first, so it can stand in for a logged space that has moved. */
static int add_workload_space(Run *run, const WorkloadEntry *entry) {
    if (spaces_have_op(&run->spaces, entry->op))
        return SEGOPS_OK;
    if (entry->space[0])
        TRY(add_logged_space(run, entry->space));
    else {
        TRY(spaces_add_origin(&run->spaces, run->history.home, run->settings.home.data, entry->op));
        TRY(spaces_add_shipped(&run->spaces, run->history.home, entry->op));
    }
    if (!spaces_have_op(&run->spaces, entry->op))
        return FAIL(SEGOPS_ERR_NOT_FOUND, "no space has the op '%s': name one with --space",
                    entry->op);
    return SEGOPS_OK;
}

/* Without --cache, a refresh also covers the other layers. */
static size_t count_refreshable(const Run *run) {
    return run->settings.given.cache ? run->history.own_count : run->history.record_count;
}

static bool share_project(const Record *a, const Record *b) {
    return a->project == b->project && strcmp(a->op, b->op) == 0;
}

/* Whether the project has a record before this one. A cache's records are in the order of their
 * ops. */
static bool repeats_project(const History *history, const Record *record) {
    for (const Record *other = record;
         other > history->records && strcmp(other[-1].op, record->op) == 0; other--)
        if (share_project(&other[-1], record))
            return true;
    return false;
}

static int add_stored_spaces(Run *run) {
    const History *history = &run->history;
    for (size_t i = 0; i < count_refreshable(run); i++)
        if (!repeats_project(history, &history->records[i]))
            TRY(spaces_add_owner(&run->spaces, history->home, run->settings.home.data,
                                 &history->records[i]));
    return SEGOPS_OK;
}

static bool has_named_space(const Run *run) {
    return run->settings.given.space || run->settings.given.space_text;
}

static int check_has_kernels(const Space *space) {
    for (int i = 0; i < space->op_count; i++)
        if (!op_is_function(&space->ops[i]))
            return SEGOPS_OK;
    return FAIL(SEGOPS_ERR_ARGUMENT,
                "%s has `code` and no source: its program tunes it, with segtune_function()",
                space->path);
}

int select_spaces(Run *run) {
    const segtune_options *given = &run->settings.given;
    if (has_named_space(run) && !run->callbacks)
        TRY(check_has_kernels(run->spaces.all[0].space));
    for (size_t i = 0; i < run->workload.count; i++) {
        int error = add_workload_space(run, &run->workload.entries[i]);
        if (error)
            return at_workload_line(run, &run->workload.entries[i], error);
    }
    run->history.takes_strays = given->refresh && has_named_space(run);
    return given->refresh && !has_named_space(run) ? add_stored_spaces(run) : SEGOPS_OK;
}

/* The folder lies beside the workload's real file. A reference of files knows nothing of it. */
static int add_recording(const Run *run, const WorkloadEntry *entry, JobList *list) {
    int space, op;
    spaces_find_op(&run->spaces, entry->op, &space, &op);
    if (run->spaces.all[space].space->ops[op].reference.kind == REFERENCE_FILES) {
        settings_notify(&run->settings, "%s has files as its reference, so %s is not used",
                        entry->op, entry->data);
        return SEGOPS_OK;
    }
    char workload[PATH_MAX], beside[PATH_MAX], folder[PATH_MAX];
    bool is_relative = *entry->data != '/' && realpath(run->settings.given.workload, workload);
    path_beside(is_relative ? workload : "", entry->data, beside);
    int error = realpath(beside, folder)
                    ? jobs_add_recording(list, space, op, entry->shape, folder)
                    : FAIL(SEGOPS_ERR_ARGUMENT, "cannot read %s: %s", beside, strerror(errno));
    if (error == SEGOPS_ERR_ARGUMENT)
        error_set("%s; record the data again, or delete the lines that have \"data\"",
                  segops_last_error());
    return error;
}

static int add_workload_jobs(const Run *run, JobList *list) {
    for (size_t i = 0; i < run->workload.count; i++) {
        const WorkloadEntry *entry = &run->workload.entries[i];
        int space, op;
        spaces_find_op(&run->spaces, entry->op, &space, &op);
        int error = jobs_add_shape_text(list, space, op, entry->shape, entry->count);
        if (error)
            return at_workload_line(run, entry, error);
    }
    for (size_t i = run->workload.count; i-- > 0;) { /* the latest recording counts */
        const WorkloadEntry *entry = &run->workload.entries[i];
        int error = *entry->data ? add_recording(run, entry, list) : SEGOPS_OK;
        if (error)
            return at_workload_line(run, entry, error);
    }
    jobs_sort_costliest(list);
    return SEGOPS_OK;
}

/* A refresh must not bring back what the space has retired. */
static bool is_refreshable(const Job *job, void *user) {
    const Run *run = user;
    const Record *record = run_record(run, job, !run->settings.given.cache);
    return record && record->space_version == job->site.op->version;
}

/* Finds the op that the record is of, or else could be of. */
static bool find_owner(const Run *run, const JobList *list, const Record *record, int *space,
                       int *op) {
    const History *history = &run->history;
    for (int strays = 0; strays <= history->takes_strays; strays++)
        for (*space = 0; *space < run->spaces.count; ++*space)
            for (*op = 0; *op < run->spaces.all[*space].space->op_count; ++*op) {
                const Project *project = &list->projects[*space][*op];
                if (strays ? project_may_own(project, history->home, record)
                           : project_owns(project, record))
                    return true;
            }
    return false;
}

static void name_unrefreshed(const Run *run, const JobList *list, const Record *record,
                             size_t count) {
    int space, op;
    bool has_space = find_owner(run, list, record, &space, &op);
    if (has_named_space(run) && !has_space)
        return;
    const char *origin = origin_noted(run->history.home, record->op, record->project);
    bool is_text = origin && strncmp(origin, ORIGIN_OF_TEXT, strlen(ORIGIN_OF_TEXT)) == 0;
    const char *cause = has_space ? "its space has another version now, or other buckets"
                        : is_text ? "only the program that tuned it can run it"
                                  : "name its space with --space";
    bool tells_origin = origin && !has_space;
    settings_notify(&run->settings, "not refreshing %zu record%s of %s: %s%s%s", count,
                    plural(count), record->op, cause, tells_origin ? "; it was " : "",
                    tells_origin ? origin : "");
}

/* Says which of the cache's records for this GPU no job stands for. */
static int tell_unrefreshed(const Run *run, const JobList *list) {
    const History *history = &run->history;
    bool *is_told;
    TRY(ALLOCATE(is_told, history->record_count));
    FOR_EACH_JOB (job, list) {
        is_told[run_record(run, job, true) - history->records] = true;
    }
    for (size_t first = 0; first < history->first_count; first++) {
        const Record *record = &history->records[first];
        if (is_told[first] || !record_is_of_gpu(record, &list->gpu))
            continue;
        size_t count = 0;
        for (size_t i = first; i < history->first_count; i++)
            if (!is_told[i] && record_is_of_gpu(&history->records[i], &list->gpu) &&
                share_project(&history->records[i], record)) {
                is_told[i] = true;
                count++;
            }
        name_unrefreshed(run, list, record, count);
    }
    free(is_told);
    return SEGOPS_OK;
}

static int add_stored_jobs(Run *run, JobList *list) {
    TRY(jobs_add_buckets(list));
    for (size_t i = 0; i < count_refreshable(run); i++) {
        const Record *record = &run->history.records[i];
        int space, op;
        if (record->exact && record_is_of_gpu(record, &list->gpu) &&
            find_owner(run, list, record, &space, &op))
            jobs_add_shape_text(list, space, op, record->bucket, 0); /* a refusal is told below */
    }
    jobs_keep(list, is_refreshable, run);
    return run->settings.given.shard ? SEGOPS_OK : tell_unrefreshed(run, list);
}

static bool has_trials(const Job *job, void *user) {
    const Trial *const *trials;
    return history_trials(&((const Run *)user)->history, &job->site, &trials);
}

static int list_jobs(Run *run, JobList *list) {
    const segtune_options *given = &run->settings.given;
    if (run_is_for_one_call(run))
        return one_call_add_job(run, list);
    TRY(given->workload  ? add_workload_jobs(run, list)
        : given->refresh ? add_stored_jobs(run, list)
                         : jobs_add_buckets(list));
    if (given->only && list->count)
        TRY(jobs_filter(list, given->only));
    if (given->replay)
        jobs_keep(list, has_trials, run);
    return SEGOPS_OK;
}

static void keep_stored(Job *job, const Record *record) {
    job->state = JOB_FRESH;
    Outcome *outcome = &job->outcome;
    outcome->record = *record;
    Buffer text = {0};
    Plan plan;
    if (!config_from_settings(job->site.op, record->params, record->param_count,
                              &outcome->winner) &&
        !site_bind(&job->site, &job->site.shape, &plan) &&
        !config_bind(plan.op, &outcome->winner, &plan.env))
        config_print(plan.op, &outcome->winner, &plan.env, &text);
    outcome->winner_text = outcome_take(outcome, &text);
}

void select_keep_fresh(Run *run, Model *model) {
    FOR_EACH_JOB (job, &model->list) {
        const Record *record = run_record(run, job, false);
        if (job->state == JOB_WAITING &&
            record_is_settled(&run->settings.options, model->evaluators[0], &job->site, record))
            keep_stored(job, record);
    }
}

int select_jobs(Run *run) {
    const segtune_options *given = &run->settings.given;
    size_t count = 0;
    FOR_EACH_MODEL (model, run) {
        TRY(list_jobs(run, &model->list));
        count += model->list.count;
    }
    if (count == 0)
        return FAIL(SEGOPS_ERR_NOT_FOUND, "%s holds nothing to %s on %s",
                    given->refresh ? run->settings.home.data : given->replay,
                    given->refresh ? "refresh" : "replay for these buckets",
                    run->models[0].list.gpu.name);
    FOR_EACH_MODEL (model, run) {
        if (given->shard && model->list.count)
            TRY(shard_keep_share(&run->settings, &model->list, &model->shard_run));
        FOR_EACH_JOB (job, &model->list) {
            if (op_is_function(job->site.op) && !run->callbacks)
                job_skip(job, "it is a program's own function, which that program tunes");
        }
        TRY(jobs_note_buckets(&model->list));
        TRY(warm_start_learn(&run->warm_start, &run->history, &run->spaces, &model->list.gpu));
        select_keep_fresh(run, model);
    }
    return SEGOPS_OK;
}
