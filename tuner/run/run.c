/* A run from start to end: it reads the past, starts the workers, and keeps the cache's notes. */
#include "tuner/run/run.h"

#include "tuner/process/system.h"

#include <stdlib.h>
#include <string.h>

static int read_past(Run *run) {
    static const char suffix[] = ".trials";
    const Cli *cli = run->settings.cli;
    const char *cache = run->settings.cache.data, *home = run->settings.home.data;
    if (!cli->replay)
        return past_read(home, cache, cli->force || cli->refresh ? NULL : cache, &run->past);
    size_t length = strlen(cli->replay), stem = length - strlen(suffix);
    if (length <= strlen(suffix) || strcmp(cli->replay + stem, suffix) != 0)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "with --space, --replay takes a trial log: a file that ends in %s", suffix);
    char *logged_cache = must_copy(cli->replay);
    logged_cache[stem] = '\0';
    int error = past_read(home, cache, logged_cache, &run->past);
    free(logged_cache);
    if (!error && run->past.trial_count == 0)
        return FAIL(SEGOPS_ERR_NOT_FOUND, "%s is missing, or holds no trial", cli->replay);
    return error;
}

static Model *find_model(Run *run, const char *name, int sms) {
    FOR_EACH_MODEL (model, run) {
        if (model->list.gpu.sms == sms && strcmp(model->list.gpu.name, name) == 0)
            return model;
    }
    return NULL;
}

static Model *model_of(Run *run, const Gpu *gpu) {
    Model *model = find_model(run, gpu->name, gpu->sms);
    if (!model) {
        model = &run->models[run->model_count++];
        jobs_open(gpu, &run->spaces, &model->list);
        jobs_find_projects(&model->list, run->past.home, run->settings.home.data);
    }
    return model;
}

static int spawn_worker(Run *run, int index) {
    const char **names = must_alloc((size_t)run->spaces.count, sizeof *names);
    for (int i = 0; i < run->spaces.count; i++)
        names[i] = run->spaces.all[i].name;
    run->starts[index].method = run->settings.method;
    int error =
        device_spawn(&run->starts[index], names, run->settings.timeout, &run->devices[index]);
    free((void *)names);
    return error;
}

static int add_device(Run *run, int number, bool wrap) {
    run->starts[run->device_count] =
        (WorkerStart){.device = number, .space_count = run->spaces.count, .wrap_device = wrap};
    return spawn_worker(run, run->device_count++);
}

static int open_devices(Run *run) {
    const Settings *settings = &run->settings;
    bool by_rank = !settings->cli->devices && settings->shard.local_rank >= 0;
    TRY(add_device(run, by_rank ? settings->shard.local_rank : settings->devices[0], by_rank));
    TRY(device_greet(&run->devices[0]));
    const WorkerHello *first = &run->devices[0].hello;
    int count = settings->device_count ? settings->device_count : first->device_count;
    for (int i = 1; i < count && i < MAX_DEVICES; i++)
        TRY(add_device(run, settings->device_count ? settings->devices[i] : i, false));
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

static int open_logged_gpus(Run *run) {
    for (size_t i = 0; i < run->past.trial_count && run->model_count < MAX_DEVICES; i++) {
        const Trial *trial = &run->past.trials[i];
        Gpu gpu;
        if (find_model(run, trial->gpu, trial->sms))
            continue;
        TRY(gpu_by_identity(trial->gpu, trial->cc, trial->sms, &gpu));
        model_of(run, &gpu);
    }
    return SEGOPS_OK;
}

static bool any_job_waits(Run *run) {
    FOR_EACH_MODEL (model, run) {
        if (jobs_count(&model->list, JOB_WAITING))
            return true;
    }
    return false;
}

/* What a run writes beside its winners. */
typedef struct {
    Arena memory;
    Blob *blobs;
    size_t blob_count;
    Record *records;
    size_t record_count;
} Notes;

static void notes_free(Notes *notes) {
    arena_free(&notes->memory);
    free(notes->blobs);
    free(notes->records);
}

/* Returns whether any differs from what the cache has. */
static bool note_origins(const Run *run, const JobList *list, Notes *notes) {
    bool differs = false;
    FOR_EACH_JOB (job, list) {
        if (job > list->jobs && job->site.op == job[-1].site.op)
            continue;
        Blob blob = project_note(job->project, &notes->memory);
        const char *noted = origin_noted(run->past.home, job->site.op->name, job->project->id);
        differs |= !noted || strcmp(noted, blob.data) != 0;
        *PUSH(notes->blobs, notes->blob_count) = blob;
    }
    return differs;
}

/* A winner that is fresh because another project has the same code is copied, so that it outlives
 * an edit there. Returns whether any is. */
static bool note_shared_winners(const JobList *list, Notes *notes) {
    size_t before = notes->record_count;
    FOR_EACH_JOB (job, list) {
        uint64_t theirs = job->record.project, ours = job->project->id;
        if (job->state != JOB_FRESH || theirs == ours || !theirs || project_is_shipped(theirs) ||
            project_is_shipped(ours))
            continue;
        job->record.project = ours;
        *PUSH(notes->records, notes->record_count) = job->record;
    }
    return notes->record_count > before;
}

/* A shard's file holds its whole share, with the winners that were fresh already. */
static void note_shard(const Run *run, const Model *model, bool is_done, Notes *notes) {
    if (!model->shard_run.name[0])
        return;
    *PUSH(notes->blobs, notes->blob_count) =
        shard_mark(&run->settings.shard, &model->shard_run, is_done, &notes->memory);
    FOR_EACH_JOB (job, &model->list) {
        if (job->state == JOB_FRESH && !is_done)
            *PUSH(notes->records, notes->record_count) = job->record;
    }
}

static bool outlives_start(const Blob *blob, void *user) {
    Run *run = user;
    FOR_EACH_MODEL (model, run) {
        if (shard_mark_is_superseded(&run->settings.shard, &model->shard_run, blob->name))
            return false;
    }
    return true;
}

/* Being the run's first write, this also shows a cache that cannot be written before any work. */
static int write_opening_notes(Run *run) {
    Notes notes = {0};
    bool is_needed = run->settings.cli->shard || any_job_waits(run), has_moved = false;
    FOR_EACH_MODEL (model, run) {
        has_moved |= note_origins(run, &model->list, &notes);
        has_moved |= note_shared_winners(&model->list, &notes);
        note_shard(run, model, false, &notes);
    }
    CacheChange change = {.records = notes.records,
                          .record_count = notes.record_count,
                          .blobs = notes.blobs,
                          .blob_count = notes.blob_count,
                          .keep_blob = outlives_start,
                          .user = run};
    int error =
        is_needed || has_moved ? cache_update(run->settings.cache.data, &change) : SEGOPS_OK;
    notes_free(&notes);
    return is_needed ? error : SEGOPS_OK;
}

static int mark_shard_done(Run *run) {
    Notes notes = {0};
    FOR_EACH_MODEL (model, run) {
        note_shard(run, model, true, &notes);
    }
    int error = cache_update(run->settings.cache.data,
                             &(CacheChange){.blobs = notes.blobs, .blob_count = notes.blob_count});
    notes_free(&notes);
    return error;
}

int run_open(const Cli *cli, Run *run) {
    run->started = now_seconds();
    TRY(settings_read(cli, &run->settings));
    if (cli->space)
        TRY(spaces_add(&run->spaces, cli->space));
    if (cli->space && !cli->refresh)
        TRY(space_check_params(run->spaces.all[0].space));
    if (cli->workload)
        TRY(workload_read(cli->workload, &run->workload));
    TRY(settings_find_cache(&run->settings));
    TRY(read_past(run));
    TRY(agenda_add_spaces(run));
    TRY(cli->replay ? open_logged_gpus(run) : open_devices(run));
    TRY(agenda_list_jobs(run));
    return write_opening_notes(run);
}

static int start_timers(Run *run, Model *model) {
    for (int i = 0; i < model->device_count; i++) {
        const WorkerHello *hello = &model->devices[i]->hello;
        TRY(device_start_timer(model->devices[i], run->pool));
        if (hello->message[0])
            fprintf(stderr, "segtune: timing with events, which add several microseconds: %s\n",
                    hello->message);
    }
    if (model->device_count && model->devices[0]->hello.uses_events)
        agenda_keep_fresh(run, model);
    return SEGOPS_OK;
}

/* A worker knows its free memory once its timer has started. */
static void skip_oversized(const Run *run, Model *model) {
    int64_t cap =
        tuning_memory_cap(&(Venue){.settings = &run->settings, .device = model->devices[0]});
    FOR_EACH_JOB (job, &model->list)
        if (job->state == JOB_WAITING && job->site.bytes > cap) {
            error_set("its arguments take %.0f MiB, over the cap of %.0f MiB (see --memory)",
                      (double)job->site.bytes / 0x1p20, (double)cap / 0x1p20);
            job_end(job, JOB_SKIPPED, segops_last_error());
        }
}

static int run_waiting_jobs(Run *run) {
    FOR_EACH_MODEL (model, run) {
        if (jobs_count(&model->list, JOB_WAITING))
            TRY(start_timers(run, model));
        skip_oversized(run, model);
    }
    if (run->starting_seconds == 0)
        run->starting_seconds = now_seconds() - run->started;
    return lanes_run(run);
}

static int restart_workers(Run *run) {
    for (int i = 0; i < run->device_count; i++) {
        double busy_seconds = run->devices[i].busy_seconds;
        device_close(&run->devices[i]);
        TRY(spawn_worker(run, i));
        run->devices[i].busy_seconds = busy_seconds;
    }
    for (int i = 0; i < run->device_count; i++)
        TRY(device_greet(&run->devices[i]));
    return SEGOPS_OK;
}

/* Defers the jobs whose winners were tuned by another method, and recalls the others. */
static void call_up_jobs(Run *run, Method method) {
    FOR_EACH_MODEL (model, run) {
        FOR_EACH_JOB (job, &model->list) {
            if (job->state != JOB_WAITING && job->state != JOB_DEFERRED)
                continue;
            const Record *record = past_record(&run->past, job, true);
            bool energy = strcmp(record->objective, "energy") == 0;
            bool warm_l2 = energy || strcmp(record->l2, "warm") == 0;
            job->state =
                energy == method.energy && warm_l2 == method.warm_l2 ? JOB_WAITING : JOB_DEFERRED;
        }
    }
}

/* Each winner is measured as it was tuned. A worker has one method, so there is a round for each.
 */
static int refresh(Run *run) {
    static const Method methods[] = {
        {.warm_l2 = false}, {.warm_l2 = true}, {.warm_l2 = true, .energy = true}};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        call_up_jobs(run, methods[i]);
        if (!any_job_waits(run))
            continue;
        run->settings.method.warm_l2 = methods[i].warm_l2;
        run->settings.method.energy = methods[i].energy;
        if (i > 0)
            TRY(restart_workers(run));
        TRY(run_waiting_jobs(run));
    }
    return SEGOPS_OK;
}

int run_tune(Run *run) {
    const Cli *cli = run->settings.cli;
    const Blob *baked;
    bool changes_winners = any_job_waits(run);
    TRY(cli->refresh ? refresh(run) : run_waiting_jobs(run));
    if (changes_winners && run->past.home && cache_blobs(run->past.home, "binary/", &baked))
        fprintf(stderr, "segtune: %s was baked before this run: bake it again\n",
                run->settings.home.data);
    return cli->shard && !summary_has_failures(run) ? mark_shard_done(run) : SEGOPS_OK;
}

void run_close(Run *run) {
    for (int i = 0; i < run->device_count; i++)
        device_close(&run->devices[i]);
    compiler_pool_free(run->pool);
    FOR_EACH_MODEL (model, run) {
        jobs_free(&model->list);
    }
    past_free(&run->past);
    workload_free(&run->workload);
    spaces_free(&run->spaces);
    settings_free(&run->settings);
}
