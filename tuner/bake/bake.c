#include "tuner/bake/bake.h"

#include "base/hash.h"
#include "runtime/serve/code.h"
#include "runtime/serve/spaces.h"
#include "tuner/process/system.h"
#include "tuner/store/freshness.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void bake_close(Bake *bake) {
    batch_close(&bake->batch);
    thinning_close(&bake->thinning);
    spaces_free(&bake->spaces);
    listing_close(&bake->listing);
    arena_free(&bake->memory);
    free(bake->blobs);
}

static int read_cache(Bake *bake) {
    int error = listing_open(bake->path, &bake->listing);
    bool needs_no_records = bake->spaces.count && bake->extra_gpu;
    if (error && !(error == SEGOPS_ERR_NOT_FOUND && needs_no_records))
        return error;
    if (!bake->listing.count && !needs_no_records)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s has no records: tune first, or name a space and --gpu",
                    bake->path);
    return SEGOPS_OK;
}

/* A copy replaces only an earlier copy, never a cache that was tuned or imported into. */
static int check_target(const char *target) {
    Cache *cache;
    const Blob *blobs;
    int error = cache_open(target, &cache);
    if (error)
        return error == SEGOPS_ERR_NOT_FOUND ? SEGOPS_OK : error;
    bool is_copy =
        cache_blobs(cache, "binary/", &blobs) && !cache_blobs(cache, ORIGIN_PREFIX, &blobs);
    cache_close(cache);
    return is_copy ? SEGOPS_OK
                   : FAIL(SEGOPS_ERR_ARGUMENT,
                          "-o would replace the records of %s: name a new file, or bake that cache "
                          "with --cache",
                          target);
}

static bool declares(const Space *space, const char *op) {
    for (int i = 0; i < space->op_count; i++)
        if (strcmp(space->ops[i].name, op) == 0)
            return true;
    return false;
}

static int add_baked_space(Bake *bake, const char *op) {
    const Blob *entries;
    size_t count = cache_blobs(bake->listing.cache, "space/", &entries);
    for (size_t i = 0; i < count && !spaces_have_op(&bake->spaces, op); i++) {
        Space *space;
        TRY(space_read_baked(bake->listing.cache, &entries[i], false, &bake->memory, &space));
        if (declares(space, op))
            TRY(spaces_take(&bake->spaces, BAKED_SPACE_NAME, space));
        else
            space_free(space);
    }
    return SEGOPS_OK;
}

static int add_shipped_space(Bake *bake, const char *op) {
    TRY(spaces_add_shipped(&bake->spaces, bake->listing.cache, op));
    if (spaces_have_op(&bake->spaces, op))
        return SEGOPS_OK;
    const char *origin = origin_of(bake->listing.cache, op);
    return FAIL(SEGOPS_ERR_NOT_FOUND,
                "%s has records of %s, whose space was not found%s%s: name it, as in "
                "segtune bake %s.yaml --cache %s",
                bake->path, op, origin ? " at " : "", origin ? origin : "", op, bake->path);
}

static int add_origin_space(Bake *bake, const char *op) {
    return spaces_add_origin(&bake->spaces, bake->listing.cache, bake->path, op);
}

/* Each source in turn, since a space that is added hides the ops of later ones. */
static int find_spaces(Bake *bake) {
    static int (*const sources[])(Bake *, const char *) = {add_origin_space, add_baked_space,
                                                           add_shipped_space};
    const Record *records = bake->listing.records;
    for (size_t source = 0; source < COUNT_OF(sources); source++)
        for (size_t i = 0; i < bake->listing.count; i++)
            if (i == 0 || strcmp(records[i].op, records[i - 1].op) != 0)
                TRY(sources[source](bake, records[i].op));
    return SEGOPS_OK;
}

/* Another project's op of the same name has no place in the bake. */
static bool belongs(const Bake *bake, const Projects *projects, const Record *record) {
    for (const Project *project = projects->all; project < projects->all + projects->count;
         project++)
        if (project_may_own(project, bake->listing.cache, record))
            return true;
    return freshness_of(projects, record) != FRESHNESS_UNKNOWN;
}

static int keep_own_records(Bake *bake) {
    Listing *listing = &bake->listing;
    Projects projects;
    size_t kept = 0;
    int error = projects_find(&bake->spaces, listing->cache, bake->path, &projects);
    for (size_t i = 0; i < listing->count && !error; i++)
        if (belongs(bake, &projects, &listing->records[i]))
            listing->records[kept++] = listing->records[i];
    listing->count = kept;
    projects_free(&projects);
    return error;
}

static int survey_records(Bake *bake) {
    TRY(keep_own_records(bake));
    for (size_t i = 0; i < bake->listing.count; i++) {
        const Record *record = &bake->listing.records[i];
        int space, op;
        TRY(gpu_list_add_record(&bake->batch.gpus, record));
        spaces_find_op(&bake->spaces, record->op, &space, &op);
        bake->stale_count +=
            freshness_for(&bake->spaces.all[space].space->ops[op], record) == FRESHNESS_STALE;
    }
    if (!bake->batch.gpus.count && !bake->extra_gpu)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "%s has only other projects' records: tune first, or name a --gpu", bake->path);
    return bake->extra_gpu ? gpu_list_add(&bake->batch.gpus, bake->extra_gpu) : SEGOPS_OK;
}

static bool has_records(const Op *op, const void *user) {
    const Bake *bake = user;
    for (size_t i = 0; i < bake->listing.count; i++)
        if (strcmp(bake->listing.records[i].op, op->name) == 0)
            return true;
    return false;
}

/* A shipped space is large, so unless it was named, only its tuned ops are baked. */
static int queue_space(Bake *bake, int position) {
    const NamedSpace *named = &bake->spaces.all[position];
    bool is_whole = position < bake->named_count || !space_name_is_shipped(named->name);
    const char *caches[] = {bake->most_loss > 0 ? bake->thinning.path : bake->path, NULL};
    return batch_add_space(&bake->batch, named, caches, is_whole ? NULL : has_records, bake);
}

static int add_blob(Bake *bake, const char *name, const void *data, size_t length) {
    Blob blob = {arena_string(&bake->memory, name), data, length};
    return blob.name ? PUSH(bake->blobs, bake->blob_count, blob) : FAIL_MEMORY();
}

/* The id has a hash of the files, so that a merge never mixes those of two versions. It starts
 * with the position, as the library reads baked spaces in the order of their ids. */
static int add_space_files(Bake *bake, int position) {
    const Bundle *bundle = &bake->spaces.all[position].space->files;
    uint64_t hash = 0;
    for (const MemoryFile *file = bundle->files; file < bundle->files + bundle->count; file++)
        hash = hash_bytes(hash_string(hash, file->path), file->text, file->length);
    char id[32];
    snprintf(id, sizeof id, "%04d-%016" PRIx64, position, hash);
    char name[2 * PATH_MAX];
    snprintf(name, sizeof name, "space/%s", id);
    TRY(add_blob(bake, name, bundle->files[0].path, strlen(bundle->files[0].path)));
    for (const MemoryFile *file = bundle->files; file < bundle->files + bundle->count; file++) {
        snprintf(name, sizeof name, "file/%s/%s", id, file->path);
        TRY(add_blob(bake, name, file->text, file->length));
    }
    return SEGOPS_OK;
}

static int add_binaries(Bake *bake) {
    for (size_t i = 0; i < bake->batch.count; i++) {
        const BakedUnit *unit = bake->batch.units[i];
        char name[BINARY_NAME_BYTES];
        code_binary_name(unit->node.key, name);
        TRY(add_blob(bake, name, unit->binary->bytes.data, unit->binary->bytes.length));
    }
    return SEGOPS_OK;
}

static void tell_of_guesses(const Bake *bake) {
    char message[GPU_NAME_BYTES + 160];
    for (int i = 0; i < bake->batch.gpus.count; i++) {
        snprintf(message, sizeof message,
                 "the records of %s lack its limits, so gpu.l2_bytes is a guess: run segtune "
                 "--refresh on that GPU, and bake again",
                 bake->batch.gpus.all[i].name);
        if (bake->batch.gpus.all[i].is_guessed)
            bake->batch.notice(NULL, message);
    }
}

static int compile_spaces(Bake *bake) {
    tell_of_guesses(bake);
    TRY(batch_open(&bake->batch));
    for (int i = 0; i < bake->spaces.count; i++) {
        TRY(queue_space(bake, i));
        if (!space_name_is_shipped(bake->spaces.all[i].name)) /* the library holds those */
            TRY(add_space_files(bake, i));
    }
    TRY(batch_finish(&bake->batch));
    return add_binaries(bake);
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* What an earlier bake added gives way, stale binaries included. */
static bool is_not_baked(const Blob *blob, void *unused) {
    (void)unused;
    return !starts_with(blob->name, "binary/") && !starts_with(blob->name, "space/") &&
           !starts_with(blob->name, "file/");
}

static bool keep_none(const Record *record, void *unused) {
    (void)record, (void)unused;
    return false;
}

int bake_run(Bake *bake) {
    bake->named_count = bake->spaces.count;
    TRY(read_cache(bake));
    if (bake->target)
        TRY(check_target(bake->target));
    TRY(find_spaces(bake));
    TRY(survey_records(bake));
    if (bake->most_loss > 0)
        TRY(thinning_run(bake->path, &bake->spaces, bake->most_loss, &bake->listing,
                         &bake->thinning));
    TRY(compile_spaces(bake));
    CacheChange change = {
        .blobs = bake->blobs, .blob_count = bake->blob_count, .keep_blob = is_not_baked};
    if (!bake->target)
        return cache_update(bake->path, &change);
    change.records = bake->listing.records;
    change.record_count = bake->listing.count;
    change.keep_record = keep_none;
    return cache_update(bake->target, &change);
}
