/* What a run writes to its cache beside its own winners. */
#include "tuner/run/run.h"

#include "tuner/process/system.h"

#include <string.h>

typedef struct {
    Arena memory;
    Blob *blobs;
    size_t blob_count;
    Record *records;
    size_t record_count;
    bool has_news; /* a space has moved, or a winner is copied */
} Notes;

static void notes_free(Notes *notes) {
    arena_free(&notes->memory);
    free(notes->blobs);
    free(notes->records);
}

static int note_origins(const Run *run, const JobList *list, Notes *notes) {
    FOR_EACH_JOB (job, list) {
        if (job > list->jobs && job->project == job[-1].project)
            continue;
        Blob blob;
        TRY(project_note(job->project, &notes->memory, &blob));
        const char *noted = origin_noted(run->history.home, job->site.op->name, job->project->id);
        notes->has_news |= !noted || strcmp(noted, blob.data) != 0;
        TRY(PUSH(notes->blobs, notes->blob_count, blob));
    }
    return SEGOPS_OK;
}

/* A winner that is fresh because another project has the same code is copied, so that it outlives
 * an edit there. */
static int note_shared_winners(const JobList *list, Notes *notes) {
    FOR_EACH_JOB (job, list) {
        Record *record = &job->outcome.record;
        uint64_t theirs = record->project, ours = job->project->id;
        if (job->state != JOB_FRESH || theirs == ours || !theirs || project_is_shipped(theirs) ||
            project_is_shipped(ours))
            continue;
        record->project = ours;
        notes->has_news = true;
        TRY(PUSH(notes->records, notes->record_count, *record));
    }
    return SEGOPS_OK;
}

/* A shard's file holds its whole share, with the winners that were fresh already. */
static int note_shard(const Run *run, const Model *model, bool is_done, Notes *notes) {
    if (!model->shard_run.name[0])
        return SEGOPS_OK;
    Blob mark;
    TRY(shard_mark(&run->settings.shard, &model->shard_run, is_done, &notes->memory, &mark));
    FOR_EACH_JOB (job, &model->list) {
        if (job->state == JOB_FRESH && !is_done)
            TRY(PUSH(notes->records, notes->record_count, job->outcome.record));
    }
    return PUSH(notes->blobs, notes->blob_count, mark);
}

static bool outlives_start(const Blob *blob, void *user) {
    Run *run = user;
    FOR_EACH_MODEL (model, run) {
        if (shard_mark_is_superseded(&run->settings.shard, &model->shard_run, blob->name))
            return false;
    }
    return true;
}

static int write_opening(Run *run, Notes *notes) {
    FOR_EACH_MODEL (model, run) {
        TRY(note_origins(run, &model->list, notes));
        TRY(note_shared_winners(&model->list, notes));
        TRY(note_shard(run, model, false, notes));
    }
    CacheChange change = {.records = notes->records,
                          .record_count = notes->record_count,
                          .blobs = notes->blobs,
                          .blob_count = notes->blob_count,
                          .keep_blob = outlives_start,
                          .user = run};
    bool is_needed = run->settings.given.shard || run_has_waiting_jobs(run);
    int error =
        is_needed || notes->has_news ? cache_update(run->settings.cache.data, &change) : SEGOPS_OK;
    return is_needed ? error : SEGOPS_OK;
}

int notes_write_opening(Run *run) {
    Notes notes = {0};
    int error = write_opening(run, &notes);
    notes_free(&notes);
    return error;
}

int notes_mark_shard_done(Run *run) {
    Notes notes = {0};
    int error = SEGOPS_OK;
    for (int i = 0; i < run->model_count && !error; i++)
        error = note_shard(run, &run->models[i], true, &notes);
    if (!error)
        error = cache_update(run->settings.cache.data,
                             &(CacheChange){.blobs = notes.blobs, .blob_count = notes.blob_count});
    notes_free(&notes);
    return error;
}
