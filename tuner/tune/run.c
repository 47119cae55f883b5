/* Sets a run up: reads its spaces, starts its workers, and decides which jobs are to be done. */
#include "tuner/tune/run.h"

#include "cache/cache.h"
#include "runtime/serve/handle.h"
#include "tuner/process/system.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static int add_space(Run *run, const char *name) {
    for (int i = 0; i < run->space_count; i++)
        if (strcmp(run->spaces[i].name, name) == 0)
            return SEGOPS_OK;
    Space *space;
    TRY(cli_read_space(name, false, &space));
    *PUSH(run->spaces, run->space_count) = (RunSpace){must_copy(name), space};
    return SEGOPS_OK;
}

static bool find_op(const Run *run, const char *name, int *space, int *op) {
    return spaces_find_op(run->spaces, run->space_count, name, space, op);
}

static int add_shipped_spaces(Run *run) {
    int error = SEGOPS_OK;
    for (size_t i = 0; i < shipped_files.count && !error; i++) {
        Buffer name = {0};
        if (shipped_space_name(&shipped_files.files[i], &name))
            error = add_space(run, buffer_text(&name));
        buffer_free(&name);
    }
    return error;
}

static int at_workload_line(const Run *run, const WorkloadEntry *entry, int error) {
    return FAIL(error, "%s:%zu: %s", run->settings.cli->workload, entry->line, segops_last_error());
}

/* --space comes first, so it can stand in for a logged space that has moved. */
static int add_workload_space(Run *run, const WorkloadEntry *entry) {
    int space, op;
    if (find_op(run, entry->op, &space, &op))
        return SEGOPS_OK;
    TRY(entry->space[0] ? add_space(run, entry->space) : add_shipped_spaces(run));
    if (!find_op(run, entry->op, &space, &op))
        return FAIL(SEGOPS_ERR_NOT_FOUND, "no space has the op '%s': name one with --space",
                    entry->op);
    return SEGOPS_OK;
}

static int read_spaces(Run *run) {
    const Cli *cli = run->settings.cli;
    if (!cli->space && !cli->workload && !cli->refresh)
        return FAIL(SEGOPS_ERR_ARGUMENT, "name a space with --space; see segtune --help");
    if (cli->refresh && (cli->workload || cli->replay || cli->force))
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "--refresh cannot go with --workload, --replay or --force");
    if (cli->space)
        TRY(add_space(run, cli->space));
    if (!cli->workload)
        return cli->space ? SEGOPS_OK : add_shipped_spaces(run);
    TRY(workload_read(cli->workload, &run->workload));
    for (size_t i = 0; i < run->workload.count; i++) {
        int error = add_workload_space(run, &run->workload.entries[i]);
        if (error)
            return at_workload_line(run, &run->workload.entries[i], error);
    }
    return SEGOPS_OK;
}

static int read_past(Run *run) {
    static const char suffix[] = ".trials";
    const Cli *cli = run->settings.cli;
    const char *cache = run->settings.cache.data;
    if (!cli->replay)
        return past_read(cache, cli->force || cli->refresh ? NULL : cache, &run->past);
    size_t length = strlen(cli->replay), stem = length - strlen(suffix);
    if (length <= strlen(suffix) || strcmp(cli->replay + stem, suffix) != 0)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "with --space, --replay takes a trial log: a file that ends in %s", suffix);
    char *logged_cache = must(strndup(cli->replay, stem));
    int error = past_read(cache, logged_cache, &run->past);
    free(logged_cache);
    if (!error && run->past.trial_count == 0)
        return FAIL(SEGOPS_ERR_NOT_FOUND, "%s is missing, or holds no trial", cli->replay);
    return error;
}

static Model *model_of(Run *run, const Gpu *gpu) {
    for (Model *model = run->models; model < run->models + run->model_count; model++)
        if (model->list.gpu.sms == gpu->sms && strcmp(model->list.gpu.name, gpu->name) == 0)
            return model;
    Model *model = &run->models[run->model_count++];
    jobs_open(gpu, run->spaces, run->space_count, &model->list);
    return model;
}

static int spawn_device(Run *run, int number, bool wrap) {
    const char **names = must_alloc((size_t)run->space_count, sizeof *names);
    for (int i = 0; i < run->space_count; i++)
        names[i] = run->spaces[i].name;
    WorkerStart start = {number, run->space_count, wrap, run->settings.method};
    int error =
        device_spawn(&start, names, run->settings.timeout, &run->devices[run->device_count++]);
    free((void *)names);
    return error;
}

static int open_devices(Run *run) {
    const Settings *settings = &run->settings;
    bool by_rank = !settings->cli->devices && settings->shard.local_rank >= 0;
    TRY(spawn_device(run, by_rank ? settings->shard.local_rank : settings->devices[0], by_rank));
    TRY(device_greet(&run->devices[0]));
    const WorkerHello *first = &run->devices[0].hello;
    int count = settings->device_count ? settings->device_count : first->device_count;
    for (int i = 1; i < count && i < MAX_DEVICES; i++)
        TRY(spawn_device(run, settings->device_count ? settings->devices[i] : i, false));
    for (int i = 0; i < run->device_count; i++) {
        if (i > 0)
            TRY(device_greet(&run->devices[i]));
        Model *model = model_of(run, &run->devices[i].hello.gpu);
        model->devices[model->device_count++] = &run->devices[i];
    }
    run->pool =
        compiler_pool_create(first->cuda_version / 1000, settings_compile_deadline(settings));
    return SEGOPS_OK;
}

static int open_logged_gpu(Run *run) {
    const Trial *first = &run->past.trials[0];
    Gpu gpu;
    TRY(gpu_by_identity(first->gpu, first->cc, first->sms, &gpu));
    model_of(run, &gpu);
    return SEGOPS_OK;
}

static int add_workload_jobs(Run *run, JobList *list) {
    for (size_t i = 0; i < run->workload.count; i++) {
        const WorkloadEntry *entry = &run->workload.entries[i];
        int space, op;
        find_op(run, entry->op, &space, &op);
        int error = jobs_add_shape(list, space, op, entry->shape, entry->count);
        if (error)
            return at_workload_line(run, entry, error);
    }
    jobs_sort_costliest(list);
    return SEGOPS_OK;
}

/* Without --cache, a refresh also covers the shipped winners. */
static bool has_record(const Job *job, void *user) {
    const Run *run = user;
    return past_record(&run->past, job, !run->settings.cli->cache);
}

static bool has_trials(const Job *job, void *user) {
    const Trial *const *trials;
    return past_trials(&((const Run *)user)->past, job, &trials);
}

/* A shape that the space now refuses is left as it is. */
static void add_stored_shapes(Run *run, JobList *list) {
    for (const Record *record = run->past.records;
         record && record < run->past.records + run->past.record_count; record++) {
        int space, op;
        if (record->exact && find_op(run, record->op, &space, &op))
            jobs_add_shape(list, space, op, record->bucket, 0);
    }
}

static int list_jobs(Run *run, JobList *list) {
    const Cli *cli = run->settings.cli;
    TRY(cli->workload ? add_workload_jobs(run, list) : jobs_add_buckets(list));
    if (cli->refresh)
        add_stored_shapes(run, list);
    if (cli->only)
        TRY(jobs_filter(list, cli->only));
    if (cli->refresh || cli->replay)
        jobs_keep(list, cli->refresh ? has_record : has_trials, run);
    if (list->count == 0)
        return FAIL(SEGOPS_ERR_NOT_FOUND, "%s nothing for these buckets on %s",
                    cli->refresh ? "the cache holds" : "the trial log holds", list->gpu.name);
    if (cli->shard)
        run->shard_run = jobs_keep_shard(list, &run->settings.shard);
    past_learn(&run->past, list);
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

/* Ends the jobs whose records are fresh, and returns whether any is left. */
static bool keep_fresh(Run *run, Model *model) {
    const Settings *settings = &run->settings;
    Venue venue = {.settings = settings, .device = model->devices[0]};
    bool any_left = false;
    for (Job *job = model->list.jobs; job < model->list.jobs + model->list.count; job++) {
        const Record *record = past_record(&run->past, job, false);
        job->budget = settings_budget(settings, job->site.op);
        if (!settings->cli->force && !settings->cli->refresh &&
            contest_is_settled(&venue, job, record))
            keep_stored(job, record);
        else
            any_left = true;
    }
    return any_left;
}

static void skip_oversized(const Run *run, Model *model) {
    /* A scene holds up to three copies of its arguments. */
    int64_t cap = run->settings.memory_cap ? run->settings.memory_cap
                  : model->device_count    ? model->devices[0]->hello.scene_budget / 3
                                           : INT64_MAX;
    for (Job *job = model->list.jobs; job < model->list.jobs + model->list.count; job++)
        if (job->state == JOB_WAITING && job->site.bytes > cap) {
            error_set("its arguments take %.0f MiB, over the cap of %.0f MiB (see --memory)",
                      (double)job->site.bytes / 0x1p20, (double)cap / 0x1p20);
            job_end(job, JOB_SKIPPED, segops_last_error());
        }
}

static int start_timers(Run *run, Model *model) {
    for (int i = 0; i < model->device_count; i++) {
        const WorkerHello *hello = &model->devices[i]->hello;
        TRY(device_start_timer(model->devices[i], run->pool));
        if (hello->message[0])
            fprintf(stderr, "segtune: timing with events, which add several microseconds: %s\n",
                    hello->message);
    }
    return SEGOPS_OK;
}

/* Being the run's first write, this also shows a cache that cannot be written before any work. */
static int note_origins(const Run *run) {
    Arena arena = {0};
    Blob *blobs = NULL;
    size_t count = 0;
    for (const RunSpace *space = run->spaces; space < run->spaces + run->space_count; space++) {
        char path[PATH_MAX];
        const char *origin =
            run_space_is_shipped(space) || !realpath(space->name, path) ? space->name : path;
        for (int i = 0; i < space->space->op_count; i++) {
            char name[sizeof ORIGIN_PREFIX + MAX_NAME_BYTES];
            snprintf(name, sizeof name, ORIGIN_PREFIX "%s", space->space->ops[i].name);
            *PUSH(blobs, count) = (Blob){must(arena_string(&arena, name)),
                                         must(arena_string(&arena, origin)), strlen(origin)};
        }
    }
    int error =
        cache_update(run->settings.cache.data, &(CacheChange){.blobs = blobs, .blob_count = count});
    free(blobs);
    arena_free(&arena);
    return error;
}

int run_open(const Cli *cli, Run *run) {
    run->started = now_seconds();
    TRY(settings_read(cli, &run->settings));
    TRY(read_spaces(run));
    TRY(settings_find_cache(&run->settings));
    TRY(read_past(run));
    TRY(cli->replay ? open_logged_gpu(run) : open_devices(run));
    for (int i = 0; i < run->model_count; i++)
        TRY(list_jobs(run, &run->models[i].list));
    for (int i = 0; i < run->model_count; i++)
        if (keep_fresh(run, &run->models[i])) {
            TRY(note_origins(run));
            TRY(start_timers(run, &run->models[i]));
            skip_oversized(run, &run->models[i]);
        }
    run->starting_seconds = now_seconds() - run->started;
    return SEGOPS_OK;
}

void run_close(Run *run) {
    for (int i = 0; i < run->device_count; i++)
        device_close(&run->devices[i]);
    compiler_pool_free(run->pool);
    for (int i = 0; i < run->model_count; i++)
        jobs_free(&run->models[i].list);
    past_free(&run->past);
    workload_free(&run->workload);
    for (int i = 0; i < run->space_count; i++) {
        space_free(run->spaces[i].space);
        free((void *)run->spaces[i].name);
    }
    free(run->spaces);
    buffer_free(&run->settings.cache);
}
