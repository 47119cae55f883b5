#include "tuner/manage/bakery.h"

#include "base/hash.h"
#include "runtime/serve/code.h"
#include "runtime/serve/spaces.h"
#include "tuner/manage/freshness.h"
#include "tuner/process/system.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void bakery_close(Bakery *bakery) {
    batch_close(&bakery->batch);
    spaces_free(&bakery->spaces);
    listing_close(&bakery->listing);
    arena_free(&bakery->memory);
    free(bakery->gpus);
    free(bakery->blobs);
}

static int read_cache(Bakery *bakery) {
    int error = listing_open(bakery->path, &bakery->listing);
    bool needs_no_records = bakery->spaces.count && bakery->extra_gpu;
    if (error && !(error == SEGOPS_ERR_NOT_FOUND && needs_no_records))
        return error;
    if (!bakery->listing.count && !needs_no_records)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s has no records: tune first, or name a space and --gpu",
                    bakery->path);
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

static int add_baked_space(Bakery *bakery, const char *op) {
    const Blob *entries;
    size_t count = cache_blobs(bakery->listing.cache, "space/", &entries);
    for (size_t i = 0; i < count && !spaces_have_op(&bakery->spaces, op); i++) {
        Space *space;
        TRY(space_read_baked(bakery->listing.cache, &entries[i], false, &bakery->memory, &space));
        if (declares(space, op))
            *PUSH(bakery->spaces.all, bakery->spaces.count) =
                (NamedSpace){must_copy(BAKED_SPACE_NAME), space};
        else
            space_free(space);
    }
    return SEGOPS_OK;
}

static int add_shipped_space(Bakery *bakery, const char *op) {
    TRY(spaces_add_shipped(&bakery->spaces, bakery->listing.cache, op));
    if (spaces_have_op(&bakery->spaces, op))
        return SEGOPS_OK;
    const char *origin = origin_of(bakery->listing.cache, op);
    return FAIL(SEGOPS_ERR_NOT_FOUND,
                "%s has records of %s, whose space was not found%s%s: name it, as in "
                "segtune bake %s.yaml --cache %s",
                bakery->path, op, origin ? " at " : "", origin ? origin : "", op, bakery->path);
}

static int add_origin_space(Bakery *bakery, const char *op) {
    return spaces_add_origin(&bakery->spaces, bakery->listing.cache, bakery->path, op);
}

/* Each source in turn, since a space that is added hides the ops of later ones. */
static int find_spaces(Bakery *bakery) {
    static int (*const sources[])(Bakery *, const char *) = {add_origin_space, add_baked_space,
                                                             add_shipped_space};
    const Record *records = bakery->listing.records;
    for (size_t source = 0; source < COUNT_OF(sources); source++)
        for (size_t i = 0; i < bakery->listing.count; i++)
            if (i == 0 || strcmp(records[i].op, records[i - 1].op) != 0)
                TRY(sources[source](bakery, records[i].op));
    return SEGOPS_OK;
}

static void add_gpu(Bakery *bakery, const Gpu *gpu) {
    for (int i = 0; i < bakery->gpu_count; i++)
        if (bakery->gpus[i].sms == gpu->sms && strcmp(bakery->gpus[i].name, gpu->name) == 0)
            return;
    *PUSH(bakery->gpus, bakery->gpu_count) = *gpu;
}

/* Another project's op of the same name has no place in the bake. */
static bool belongs(const Bakery *bakery, const Projects *projects, const Record *record) {
    for (const Project *project = projects->all; project < projects->all + projects->count;
         project++)
        if (project_may_own(project, bakery->listing.cache, record))
            return true;
    return freshness_of(projects, record) != FRESHNESS_UNKNOWN;
}

static void keep_own_records(Bakery *bakery) {
    Listing *listing = &bakery->listing;
    Projects projects;
    size_t kept = 0;
    projects_find(&bakery->spaces, listing->cache, bakery->path, &projects);
    for (size_t i = 0; i < listing->count; i++)
        if (belongs(bakery, &projects, &listing->records[i]))
            listing->records[kept++] = listing->records[i];
    listing->count = kept;
    projects_free(&projects);
}

static int survey_records(Bakery *bakery) {
    keep_own_records(bakery);
    for (size_t i = 0; i < bakery->listing.count; i++) {
        const Record *record = &bakery->listing.records[i];
        int space, op;
        Gpu gpu;
        TRY(gpu_by_identity(record->gpu, record->cc, record->sms, &gpu));
        add_gpu(bakery, &gpu);
        spaces_find_op(&bakery->spaces, record->op, &space, &op);
        bakery->stale_count +=
            freshness_for(&bakery->spaces.all[space].space->ops[op], record) == FRESHNESS_STALE;
    }
    if (!bakery->gpu_count && !bakery->extra_gpu)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "%s has only other projects' records: tune first, or name a --gpu",
                    bakery->path);
    if (bakery->extra_gpu)
        add_gpu(bakery, bakery->extra_gpu);
    return SEGOPS_OK;
}

static int queue_op(Bakery *bakery, segops *handle, const NamedSpace *named, const Op *declared) {
    const Expr *filter = NULL;
    if (bakery->only) {
        int error = op_parse_filter(named->space, declared, bakery->only, "--only", &filter);
        bakery->is_only_understood |= !error;
        if (error)
            return error == SEGOPS_ERR_NOT_FOUND ? SEGOPS_OK : error;
    }
    segops_op *op;
    TRY(space_name_is_shipped(named->name) ? handle_find_shipped(handle, declared->name, &op)
                                           : segops_find(handle, declared->name, &op));
    for (int i = 0; i < bakery->gpu_count; i++)
        TRY(batch_add_op(&bakery->batch, op, &bakery->gpus[i], filter));
    return SEGOPS_OK;
}

static bool has_records(const Bakery *bakery, const Op *op) {
    for (size_t i = 0; i < bakery->listing.count; i++)
        if (strcmp(bakery->listing.records[i].op, op->name) == 0)
            return true;
    return false;
}

/* The library itself says what it would serve. A shipped space is large, so unless it was named,
 * only its tuned ops are baked. */
static int queue_space(Bakery *bakery, int position) {
    const NamedSpace *named = &bakery->spaces.all[position];
    bool is_whole = position < bakery->named_count || !space_name_is_shipped(named->name);
    bool is_file =
        !space_name_is_shipped(named->name) && strcmp(named->name, BAKED_SPACE_NAME) != 0;
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){is_file ? named->name : NULL, NULL};
    options.caches = (const char *[]){bakery->path, NULL};
    segops *handle;
    int error = segops_open(&options, &handle);
    for (int i = 0; i < named->space->op_count && !error; i++)
        if (is_whole || has_records(bakery, &named->space->ops[i]))
            error = queue_op(bakery, handle, named, &named->space->ops[i]);
    segops_close(handle);
    return error;
}

static void add_blob(Bakery *bakery, Buffer *name, const void *data, size_t length) {
    *PUSH(bakery->blobs, bakery->blob_count) =
        (Blob){must(arena_string(&bakery->memory, buffer_text(name))), data, length};
    buffer_free(name);
}

/* The id has a hash of the files, so that a merge never mixes those of two versions. It starts
 * with the position, as the library reads baked spaces in the order of their ids. */
static void add_space_files(Bakery *bakery, int position) {
    const Bundle *bundle = &bakery->spaces.all[position].space->files;
    uint64_t hash = 0;
    for (const MemoryFile *file = bundle->files; file < bundle->files + bundle->count; file++)
        hash = hash_bytes(hash_string(hash, file->path), file->text, file->length);
    char id[32];
    snprintf(id, sizeof id, "%04d-%016" PRIx64, position, hash);
    Buffer name = {0};
    buffer_printf(&name, "space/%s", id);
    add_blob(bakery, &name, bundle->files[0].path, strlen(bundle->files[0].path));
    for (const MemoryFile *file = bundle->files; file < bundle->files + bundle->count; file++) {
        buffer_printf(&name, "file/%s/%s", id, file->path);
        add_blob(bakery, &name, file->text, file->length);
    }
}

/* A borrowed winner or a rare shape may not compile; the library passes over those too. */
static int add_binaries(Bakery *bakery) {
    for (size_t i = 0; i < bakery->batch.count; i++) {
        const BakedUnit *unit = bakery->batch.units[i];
        int error = compiler_pool_wait(bakery->batch.pool, unit->binary);
        if (error && (unit->is_required || error != SEGOPS_ERR_COMPILE || unit->binary->timed_out))
            return error;
        if (error)
            continue;
        Buffer name = {0};
        code_binary_name(unit->node.key, must(buffer_extend(&name, BINARY_NAME_BYTES)));
        add_blob(bakery, &name, unit->binary->bytes.data, unit->binary->bytes.length);
        bakery->binary_count++;
        bakery->binary_bytes += unit->binary->bytes.length;
    }
    return SEGOPS_OK;
}

static int compile_spaces(Bakery *bakery) {
    TRY(batch_open(&bakery->batch));
    for (int i = 0; i < bakery->spaces.count; i++) {
        TRY(queue_space(bakery, i));
        if (!space_name_is_shipped(bakery->spaces.all[i].name)) /* the library holds those */
            add_space_files(bakery, i);
    }
    if (bakery->only && !bakery->is_only_understood)
        return SEGOPS_ERR_ARGUMENT; /* the message names the axis that no op has */
    if (bakery->only && !bakery->batch.count)
        return FAIL(SEGOPS_ERR_ARGUMENT, "--only '%s' is true of no bucket", bakery->only);
    fprintf(stderr, "Binaries to compile or reuse: %zu\n", bakery->batch.count);
    return add_binaries(bakery);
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

int bakery_bake(Bakery *bakery) {
    bakery->named_count = bakery->spaces.count;
    TRY(read_cache(bakery));
    if (bakery->target)
        TRY(check_target(bakery->target));
    TRY(find_spaces(bakery));
    TRY(survey_records(bakery));
    TRY(compile_spaces(bakery));
    CacheChange change = {
        .blobs = bakery->blobs, .blob_count = bakery->blob_count, .keep_blob = is_not_baked};
    if (!bakery->target)
        return cache_update(bakery->path, &change);
    change.records = bakery->listing.records;
    change.record_count = bakery->listing.count;
    change.keep_record = keep_none;
    return cache_update(bakery->target, &change);
}
