/* Decides what a run is to do: which spaces it needs, and which of their sites get a tuning. */
#include "tuner/run/run.h"

#include "tuner/process/system.h"
#include "tuner/store/listing.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int at_workload_line(const Run *run, const WorkloadEntry *entry, int error) {
    return FAIL(error, "%s:%zu: %s", run->settings.cli->workload, entry->line, segops_last_error());
}

/* A relative path is looked for beside the workload first. */
static int add_logged_space(Run *run, const char *name) {
    char beside[PATH_MAX];
    path_beside(run->settings.cli->workload, name, beside);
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
        TRY(spaces_add_origin(&run->spaces, run->past.home, run->settings.home.data, entry->op));
        TRY(spaces_add_shipped(&run->spaces, run->past.home, entry->op));
    }
    if (!spaces_have_op(&run->spaces, entry->op))
        return FAIL(SEGOPS_ERR_NOT_FOUND, "no space has the op '%s': name one with --space",
                    entry->op);
    return SEGOPS_OK;
}

/* Without --cache, a refresh also covers the other layers. */
static size_t count_refreshable(const Run *run) {
    return run->settings.cli->cache ? run->past.own_count : run->past.record_count;
}

static bool share_project(const Record *a, const Record *b) {
    return a->project == b->project && strcmp(a->op, b->op) == 0;
}

/* Whether the project has a record before this one. A cache's records are in the order of their
 * ops. */
static bool repeats_project(const Past *past, const Record *record) {
    for (const Record *other = record;
         other > past->records && strcmp(other[-1].op, record->op) == 0; other--)
        if (share_project(&other[-1], record))
            return true;
    return false;
}

static int add_stored_spaces(Run *run) {
    const Past *past = &run->past;
    for (size_t i = 0; i < count_refreshable(run); i++)
        if (!repeats_project(past, &past->records[i]))
            TRY(spaces_add_owner(&run->spaces, past->home, run->settings.home.data,
                                 &past->records[i]));
    return SEGOPS_OK;
}

int agenda_add_spaces(Run *run) {
    const Cli *cli = run->settings.cli;
    for (size_t i = 0; i < run->workload.count; i++) {
        int error = add_workload_space(run, &run->workload.entries[i]);
        if (error)
            return at_workload_line(run, &run->workload.entries[i], error);
    }
    run->past.takes_strays = cli->refresh && cli->space;
    return cli->refresh && !cli->space ? add_stored_spaces(run) : SEGOPS_OK;
}

static int add_workload_jobs(const Run *run, JobList *list) {
    for (size_t i = 0; i < run->workload.count; i++) {
        const WorkloadEntry *entry = &run->workload.entries[i];
        int space, op;
        spaces_find_op(&run->spaces, entry->op, &space, &op);
        int error = jobs_add_shape(list, space, op, entry->shape, entry->count);
        if (error)
            return at_workload_line(run, entry, error);
    }
    jobs_sort_costliest(list);
    return SEGOPS_OK;
}

/* A refresh must not bring back what the space has retired. */
static bool is_refreshable(const Job *job, void *user) {
    const Run *run = user;
    const Record *record = past_record(&run->past, job, !run->settings.cli->cache);
    return record && record->space_version == job->site.op->version;
}

static bool is_of_gpu(const Record *record, const Gpu *gpu) {
    return record->sms == gpu->sms && strcmp(record->gpu, gpu->name) == 0;
}

/* Finds the op that the record is of, or else could be of. */
static bool find_owner(const Run *run, const JobList *list, const Record *record, int *space,
                       int *op) {
    const Past *past = &run->past;
    for (int strays = 0; strays <= past->takes_strays; strays++)
        for (*space = 0; *space < run->spaces.count; ++*space)
            for (*op = 0; *op < run->spaces.all[*space].space->op_count; ++*op) {
                const Project *project = &list->projects[*space][*op];
                if (strays ? project_may_own(project, past->home, record)
                           : project_owns(project, record))
                    return true;
            }
    return false;
}

static void name_unrefreshed(const Run *run, const JobList *list, const Record *record,
                             size_t count) {
    int space, op;
    bool has_space = find_owner(run, list, record, &space, &op);
    if (run->settings.cli->space && !has_space)
        return;
    const char *origin = origin_noted(run->past.home, record->op, record->project);
    fprintf(stderr, "segtune: not refreshing %zu record%s of %s: ", count, plural(count),
            record->op);
    if (has_space)
        fprintf(stderr, "its space has another version now, or other buckets\n");
    else
        fprintf(stderr, "name its space with --space%s%s\n", origin ? "; it was " : "",
                origin ? origin : "");
}

/* Says which of the cache's records for this GPU no job stands for. */
static void tell_unrefreshed(const Run *run, const JobList *list) {
    const Past *past = &run->past;
    bool *is_told = must_alloc(past->record_count, sizeof *is_told);
    FOR_EACH_JOB (job, list) {
        is_told[past_record(past, job, true) - past->records] = true;
    }
    for (size_t first = 0; first < past->first_count; first++) {
        const Record *record = &past->records[first];
        if (is_told[first] || !is_of_gpu(record, &list->gpu))
            continue;
        size_t count = 0;
        for (size_t i = first; i < past->first_count; i++)
            if (!is_told[i] && is_of_gpu(&past->records[i], &list->gpu) &&
                share_project(&past->records[i], record)) {
                is_told[i] = true;
                count++;
            }
        name_unrefreshed(run, list, record, count);
    }
    free(is_told);
}

static int add_stored_jobs(Run *run, JobList *list) {
    TRY(jobs_add_buckets(list));
    for (size_t i = 0; i < count_refreshable(run); i++) {
        const Record *record = &run->past.records[i];
        int space, op;
        if (record->exact && is_of_gpu(record, &list->gpu) &&
            find_owner(run, list, record, &space, &op))
            jobs_add_shape(list, space, op, record->bucket, 0); /* a refusal is told below */
    }
    jobs_keep(list, is_refreshable, run);
    if (!run->settings.cli->shard)
        tell_unrefreshed(run, list);
    return SEGOPS_OK;
}

static bool has_trials(const Job *job, void *user) {
    const Trial *const *trials;
    return past_trials(&((const Run *)user)->past, job, &trials);
}

static int list_jobs(Run *run, JobList *list) {
    const Cli *cli = run->settings.cli;
    TRY(cli->workload  ? add_workload_jobs(run, list)
        : cli->refresh ? add_stored_jobs(run, list)
                       : jobs_add_buckets(list));
    if (cli->only && list->count)
        TRY(jobs_filter(list, cli->only));
    if (cli->replay)
        jobs_keep(list, has_trials, run);
    return SEGOPS_OK;
}

static void keep_stored(Job *job, const Record *record) {
    job->state = JOB_FRESH;
    job->record = *record;
    Buffer text = {0};
    Plan plan;
    if (!config_from_settings(job->site.op, record->params, record->param_count, &job->winner) &&
        !site_bind(&job->site, &job->site.shape, &plan) &&
        !config_bind(plan.op, &job->winner, &plan.env))
        config_print(plan.op, &job->winner, &plan.env, &text);
    job->winner_text = job_keep_text(job, buffer_text(&text));
    buffer_free(&text);
}

void agenda_keep_fresh(Run *run, Model *model) {
    const Settings *settings = &run->settings;
    Venue venue = {.settings = settings, .device = model->devices[0]};
    FOR_EACH_JOB (job, &model->list) {
        const Record *record = past_record(&run->past, job, false);
        job->budget = settings_budget(settings, job->site.op);
        if (job->state == JOB_WAITING && tuning_is_settled(&venue, job, record))
            keep_stored(job, record);
    }
}

int agenda_list_jobs(Run *run) {
    const Cli *cli = run->settings.cli;
    size_t count = 0;
    FOR_EACH_MODEL (model, run) {
        TRY(list_jobs(run, &model->list));
        count += model->list.count;
    }
    if (count == 0)
        return FAIL(SEGOPS_ERR_NOT_FOUND, "%s holds nothing to %s on %s",
                    cli->refresh ? run->settings.home.data : cli->replay,
                    cli->refresh ? "refresh" : "replay for these buckets",
                    run->models[0].list.gpu.name);
    FOR_EACH_MODEL (model, run) {
        if (cli->shard && model->list.count)
            shard_keep_share(&run->settings, &model->list, &model->shard_run);
        past_learn(&run->past, &model->list);
        agenda_keep_fresh(run, model);
    }
    return SEGOPS_OK;
}
