#include "tuner/manage/bakery.h"

#include "runtime/serve/choose.h"
#include "runtime/serve/code.h"
#include "tuner/process/system.h"

#include <stdlib.h>
#include <string.h>

enum { COMPILE_DEADLINE_SECONDS = 600 };

int bakery_open(const char *cache, Bakery *bakery) {
    bakery->path = cache;
    return listing_open(cache, &bakery->listing);
}

void bakery_close(Bakery *bakery) {
    compiler_pool_free(bakery->pool);
    for (int i = 0; i < bakery->space_count; i++)
        space_free(bakery->spaces[i].space);
    listing_close(&bakery->listing);
    arena_free(&bakery->memory);
    free(bakery->spaces);
    free(bakery->gpus);
    free(bakery->blobs);
    free((void *)bakery->required.items);
    free((void *)bakery->optional.items);
}

int bakery_add_space(Bakery *bakery, const char *name) {
    Space *space;
    TRY(cli_read_space(name, false, &space));
    *PUSH(bakery->spaces, bakery->space_count) =
        (RunSpace){must(arena_string(&bakery->memory, name)), space};
    return SEGOPS_OK;
}

static bool has_op(const Bakery *bakery, const char *name) {
    int space, op;
    return spaces_find_op(bakery->spaces, bakery->space_count, name, &space, &op);
}

/* From where the op was tuned, else among the shipped spaces. */
static int find_space_of(Bakery *bakery, const char *name) {
    char key[sizeof ORIGIN_PREFIX + MAX_NAME_BYTES];
    snprintf(key, sizeof key, ORIGIN_PREFIX "%s", name);
    const Blob *origin;
    segops_op *shipped;
    if (cache_blobs(bakery->listing.cache, key, &origin) && strcmp(origin->name, key) == 0)
        bakery_add_space(bakery, origin->data);
    if (!has_op(bakery, name) && !handle_find_shipped(NULL, name, &shipped))
        TRY(bakery_add_space(bakery, shipped->origin));
    if (!has_op(bakery, name))
        return FAIL(SEGOPS_ERR_NOT_FOUND,
                    "%s has records of %s, whose space was not found: name it, as in "
                    "segtune bake %s.yaml --cache %s",
                    bakery->path, name, name, bakery->path);
    return SEGOPS_OK;
}

static void add_gpu(Bakery *bakery, const Gpu *gpu) {
    for (int i = 0; i < bakery->gpu_count; i++)
        if (bakery->gpus[i].sms == gpu->sms && strcmp(bakery->gpus[i].name, gpu->name) == 0)
            return;
    *PUSH(bakery->gpus, bakery->gpu_count) = *gpu;
}

static int gather(Bakery *bakery, const Gpu *extra) {
    for (size_t i = 0; i < bakery->listing.count; i++) {
        const Record *record = &bakery->listing.records[i];
        Gpu gpu;
        if (!has_op(bakery, record->op))
            TRY(find_space_of(bakery, record->op));
        TRY(gpu_by_identity(record->gpu, record->cc, record->sms, &gpu));
        add_gpu(bakery, &gpu);
    }
    if (extra)
        add_gpu(bakery, extra);
    if (!bakery->gpu_count || !bakery->space_count)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s has no records: tune first, or name a space and --gpu",
                    bakery->path);
    return SEGOPS_OK;
}

/* Queues what the library would serve for the shape from this cache, and every default behind it.
 */
static int bake_shape(Bakery *bakery, segops_op *op, const Site *site, const Shape *shape,
                      Plan *plan) {
    Choice choice;
    if (choose(op, &(Chooser){.gpu = site->gpu}, shape->at, (size_t)op->op->call_axis_count,
               &choice, plan))
        return SEGOPS_OK;
    bool is_tuned_here = choice.advice.match <= SEGOPS_MATCH_BUCKET && !choice.advice.entry->stale;
    TRY(fitting_submit(bakery->pool, plan,
                       is_tuned_here || !choice.advice.entry ? &bakery->required
                                                             : &bakery->optional));
    for (int i = 0; i < op->op->default_count; i++)
        if (preset_first_legal(&op->op->defaults[i], 1, plan, &choice.config))
            TRY(fitting_submit(bakery->pool, plan, &bakery->optional));
    return SEGOPS_OK;
}

static int bake_site(Bakery *bakery, segops_op *op, const Buckets *buckets, const Site *site) {
    Plan plan;
    Probes probes;
    TRY(bake_shape(bakery, op, site, &site->shape, &plan));
    site_probes(buckets, site, &probes);
    for (int i = 0; i < probes.count; i++)
        TRY(bake_shape(bakery, op, site, &probes.all[i].shape, &plan));
    return SEGOPS_OK;
}

/* Buckets that are not tuned need their binaries too, for the winners that they borrow. */
static int bake_op(Bakery *bakery, segops_op *op, const Gpu *gpu) {
    Table *table;
    Site site;
    TRY(table_find(op, gpu, &table));
    for (size_t index = 0; index < table->buckets.count; index++)
        if (!site_of_any_bucket(&table->buckets, gpu, index, &site))
            TRY(bake_site(bakery, op, &table->buckets, &site));
    for (const Entry *entry = table->entries; entry < table->entries + table->entry_count;
         entry++) {
        Env env = {.gpu = gpu};
        if (entry->record->exact && !shape_parse(op->op, entry->record->bucket, &env) &&
            !site_of_shape(&table->buckets, &env, &site))
            TRY(bake_site(bakery, op, &table->buckets, &site));
    }
    return SEGOPS_OK;
}

static int bake_space(Bakery *bakery, const RunSpace *space) {
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){run_space_is_shipped(space) ? NULL : space->name, NULL};
    options.caches = (const char *[]){bakery->path, NULL};
    segops *handle;
    int error = segops_open(&options, &handle);
    for (int i = 0; i < space->space->op_count * bakery->gpu_count && !error; i++) {
        segops_op *op;
        const char *name = space->space->ops[i / bakery->gpu_count].name;
        error = run_space_is_shipped(space) ? handle_find_shipped(handle, name, &op)
                                            : segops_find(handle, name, &op);
        if (!error)
            error = bake_op(bakery, op, &bakery->gpus[i % bakery->gpu_count]);
    }
    segops_close(handle);
    return error;
}

static void add_blob(Bakery *bakery, Buffer *name, const void *data, size_t length) {
    *PUSH(bakery->blobs, bakery->blob_count) =
        (Blob){must(arena_string(&bakery->memory, buffer_text(name))), data, length};
    buffer_free(name);
}

/* The library holds the shipped spaces itself. */
static void add_space_files(Bakery *bakery, const Space *space) {
    const Bundle *bundle = &space->files;
    const char *id = space->ops[0].name;
    Buffer name = {0};
    buffer_printf(&name, "space/%s", id);
    add_blob(bakery, &name, bundle->files[0].path, strlen(bundle->files[0].path));
    for (const MemoryFile *file = bundle->files; file < bundle->files + bundle->count; file++) {
        buffer_printf(&name, "file/%s/%s", id, file->path);
        add_blob(bakery, &name, file->text, file->length);
    }
}

static bool lists(const BinaryList *list, const Binary *binary) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == binary)
            return true;
    return false;
}

static int add_binaries(Bakery *bakery, const BinaryList *list, size_t *count) {
    for (size_t i = 0; i < list->count; i++) {
        const Binary *binary = list->items[i];
        bool is_required = list == &bakery->required;
        int error = compiler_pool_wait(bakery->pool, binary);
        if (error && (is_required || error != SEGOPS_ERR_COMPILE))
            return error;
        if (error || (!is_required && lists(&bakery->required, binary)))
            continue;
        Buffer name = {0};
        code_binary_name(binary->node.key, must(buffer_extend(&name, BINARY_NAME_BYTES)));
        add_blob(bakery, &name, binary->bytes.data, binary->bytes.length);
        ++*count;
    }
    return SEGOPS_OK;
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

int bakery_bake(Bakery *bakery, const Gpu *extra, const char *target, BakeTotals *totals) {
    TRY(gather(bakery, extra));
    *totals = (BakeTotals){.records = bakery->listing.count, .spaces = (size_t)bakery->space_count};
    bakery->pool = compiler_pool_create(0, COMPILE_DEADLINE_SECONDS);
    for (const RunSpace *space = bakery->spaces; space < bakery->spaces + bakery->space_count;
         space++) {
        TRY(bake_space(bakery, space));
        if (!run_space_is_shipped(space))
            add_space_files(bakery, space->space);
    }
    TRY(add_binaries(bakery, &bakery->required, &totals->binaries));
    TRY(add_binaries(bakery, &bakery->optional, &totals->binaries));
    bool in_place = strcmp(target, bakery->path) == 0;
    return cache_update(target, &(CacheChange){.records = bakery->listing.records,
                                               .record_count = in_place ? 0 : bakery->listing.count,
                                               .blobs = bakery->blobs,
                                               .blob_count = bakery->blob_count,
                                               .keep_blob = is_not_baked});
}
