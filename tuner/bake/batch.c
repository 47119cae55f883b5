#include "tuner/bake/batch.h"

#include "base/hash.h"
#include "runtime/serve/choose.h"
#include "tuner/bake/reach.h"
#include "tuner/eval/fitting.h"
#include "tuner/process/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COMPILE_DEADLINE_SECONDS = 600, EXPECTED_UNITS = 1 << 12 };

typedef struct {
    BakeBatch *batch;
    segops_op *op;
    const Expr *filter;
    Table *table;
    uint32_t unbounded_axes;
    Plan plan;
    Plan *samples; /* one for each kernel that a step must have, to check its arguments */
    size_t sample_count;
    Map sampled;
} OpBake;

int batch_open(BakeBatch *batch) {
    batch->workers.program = OWN_EXECUTABLE;
    TRY(compiler_pool_create(&batch->workers, 0, COMPILE_DEADLINE_SECONDS, &batch->pool));
    return map_init(&batch->by_key, EXPECTED_UNITS);
}

void batch_close(BakeBatch *batch) {
    compiler_pool_free(batch->pool);
    map_free(&batch->by_key, NULL);
    arena_free(&batch->memory);
    free((void *)batch->units);
    free(batch->gpus.all);
}

static int add_step(BakeBatch *batch, Plan *plan, const Step *step, bool is_required) {
    UnitKey key;
    TRY(unit_key(plan, step, &key));
    BakedUnit *unit = map_find(&batch->by_key, key.binary);
    if (!unit) {
        unit = arena_alloc(&batch->memory, 1, sizeof *unit);
        if (!unit)
            return FAIL_MEMORY();
        TRY(compiler_pool_submit_step(batch->pool, plan, step, &unit->binary));
        map_insert(&batch->by_key, &unit->node, key.binary);
        TRY(PUSH(batch->units, batch->count, unit));
    }
    unit->is_required |= is_required;
    return SEGOPS_OK;
}

static int add_plan(BakeBatch *batch, Plan *plan, bool is_required) {
    for (int i = 0; i < plan->step_count; i++)
        if (plan->steps[i].step->kind != STEP_ZERO)
            TRY(add_step(batch, plan, plan->steps[i].step, is_required));
    return SEGOPS_OK;
}

static int keep_sample(OpBake *bake) {
    Plan *plan = &bake->plan;
    uint64_t hash = 0;
    for (int i = 0; i < plan->op->call_arg_count; i++)
        hash = hash_word(hash, plan->args[i].type);
    for (int i = 0; i < plan->step_count; i++) {
        UnitKey key = {0};
        if (plan->steps[i].step->kind != STEP_ZERO)
            TRY(unit_key(plan, plan->steps[i].step, &key));
        hash = hash_word(hash_word(hash, key.kernel), (uintptr_t)plan->steps[i].step);
    }
    if (map_find(&bake->sampled, hash))
        return SEGOPS_OK;
    MapNode *node = arena_alloc(&bake->batch->memory, 1, sizeof *node);
    if (!node)
        return FAIL_MEMORY();
    map_insert(&bake->sampled, node, hash);
    return PUSH(bake->samples, bake->sample_count, *plan);
}

/* Queues what the library would serve for the shape, and the defaults to fall back on: the first
 * that is legal, and the last, which asks least of a GPU. */
static int add_shape(OpBake *bake, const Shape *shape, bool is_tuning_point) {
    const Op *op = bake->op->op;
    Choice choice;
    if (choose(bake->op, &(Chooser){.gpu = &bake->table->gpu}, shape->at,
               (size_t)op->call_axis_count, &choice, &bake->plan))
        return SEGOPS_OK;
    const Entry *entry = choice.advice.entry;
    bool is_own = !entry || (choice.advice.match <= SEGOPS_MATCH_BUCKET && !entry->stale);
    TRY(add_plan(bake->batch, &bake->plan, is_tuning_point && is_own));
    if (is_tuning_point && is_own)
        TRY(keep_sample(bake));
    if (entry && plan_preset(op->defaults, op->default_count, &bake->plan, &choice.config))
        TRY(add_plan(bake->batch, &bake->plan, false));
    for (int i = op->default_count - 1; i > 0; i--)
        if (plan_preset(&op->defaults[i], 1, &bake->plan, &choice.config))
            return add_plan(bake->batch, &bake->plan, false);
    return SEGOPS_OK;
}

/* A shape whose expressions fail here would fail in a call too. */
static bool visit_shape(const Shape *shape, void *user) {
    OpBake *bake = user;
    size_t before = bake->batch->count;
    add_shape(bake, shape, false);
    return bake->batch->count > before;
}

static void note_unbounded_axes(OpBake *bake, const Site *site) {
    uint32_t found = reach_unbounded_axes(site) & ~bake->unbounded_axes;
    for (int i = 0; i < site->op->axis_count; i++)
        if (found >> i & 1) {
            char message[ERROR_MESSAGE_BYTES];
            snprintf(message, sizeof message,
                     "%s is compiled for each value of %s, so only the shapes that it is tuned at "
                     "are baked; tune others with --workload",
                     site->op->name, site->op->axes[i].name);
            bake->batch->notice(NULL, message);
        }
    bake->unbounded_axes |= found;
}

static int add_site(OpBake *bake, const Site *site) {
    bool is_wanted;
    TRY(site_bind(site, &site->shape, &bake->plan));
    TRY(expr_holds(bake->filter, &bake->plan.env, &is_wanted));
    if (!is_wanted)
        return SEGOPS_OK;
    TRY(add_shape(bake, &site->shape, true));
    note_unbounded_axes(bake, site);
    reach_visit(&bake->table->buckets, site, bake->unbounded_axes, visit_shape, bake);
    return SEGOPS_OK;
}

/* Buckets that are not tuned need their binaries too, for the winners that they borrow. */
static int add_sites(OpBake *bake, const Gpu *gpu) {
    const Table *table = bake->table;
    Site site;
    for (size_t index = 0; index < table->buckets.count; index++)
        if (!site_of_any_bucket(&table->buckets, gpu, index, &site))
            TRY(add_site(bake, &site));
    for (size_t i = 0; i < table->entry_count; i++) {
        const Record *record = table->entries[i].record;
        Env env = {.gpu = gpu};
        if (!shape_parse(bake->op->op, record->exact ? record->bucket : record->tuned_at, &env) &&
            !site_of_shape(&table->buckets, &env, &site))
            TRY(add_site(bake, &site));
    }
    return SEGOPS_OK;
}

/* A launch that does not fit falls back on another; arguments that do not match are a fault. */
static int check_samples(const OpBake *bake) {
    for (size_t i = 0; i < bake->sample_count; i++) {
        int error = fitting_check(bake->batch->pool, &bake->samples[i], NULL);
        if (error != SEGOPS_ERR_RESOURCES)
            TRY(error);
    }
    return SEGOPS_OK;
}

static int add_op_on(BakeBatch *batch, segops_op *op, const Gpu *gpu, const Expr *filter) {
    OpBake bake = {.batch = batch, .op = op, .filter = filter};
    TRY(table_find(op, gpu, &bake.table));
    TRY(map_init(&bake.sampled, EXPECTED_UNITS));
    int error = add_sites(&bake, gpu);
    if (!error)
        error = check_samples(&bake);
    map_free(&bake.sampled, NULL);
    free(bake.samples);
    return error;
}

static int add_op(BakeBatch *batch, segops *handle, const NamedSpace *named, const Op *declared) {
    const Expr *filter = NULL;
    if (batch->only) {
        int error = op_parse_filter(named->space, declared, batch->only, "--only", &filter);
        batch->is_only_understood |= !error;
        if (error)
            return error == SEGOPS_ERR_NOT_FOUND ? SEGOPS_OK : error;
    }
    segops_op *op;
    TRY(space_name_is_shipped(named->name) ? handle_find_shipped(handle, declared->name, &op)
                                           : segops_find(handle, declared->name, &op));
    for (int i = 0; i < batch->gpus.count; i++)
        TRY(add_op_on(batch, op, &batch->gpus.all[i], filter));
    return SEGOPS_OK;
}

/* The library itself says what it would serve. */
int batch_add_space(BakeBatch *batch, const NamedSpace *named, const char *const *caches,
                    bool (*wants)(const Op *op, const void *user), const void *user) {
    bool is_file =
        !space_name_is_shipped(named->name) && strcmp(named->name, BAKED_SPACE_NAME) != 0;
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){is_file ? named->name : NULL, NULL};
    options.caches = caches;
    segops *handle;
    int error = segops_open(&options, &handle);
    for (int i = 0; i < named->space->op_count && !error; i++)
        if (!wants || wants(&named->space->ops[i], user))
            error = add_op(batch, handle, named, &named->space->ops[i]);
    segops_close(handle);
    return error;
}

/* A borrowed winner or a rare shape may not compile; the library passes over those too. */
static int wait_for_units(BakeBatch *batch) {
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        BakedUnit *unit = batch->units[i];
        int error = compiler_pool_wait(batch->pool, unit->binary);
        if (error &&
            (unit->is_required || (error != SEGOPS_ERR_COMPILE && error != SEGOPS_ERR_RESOURCES) ||
             unit->binary->timed_out))
            return error;
        if (error)
            continue;
        batch->units[kept++] = unit;
        batch->bytes += unit->binary->bytes.length;
    }
    batch->count = kept;
    return SEGOPS_OK;
}

int batch_finish(BakeBatch *batch) {
    if (batch->only && !batch->is_only_understood)
        return SEGOPS_ERR_ARGUMENT; /* the message names the axis that no op has */
    if (batch->only && !batch->count)
        return FAIL(SEGOPS_ERR_ARGUMENT, "--only '%s' is true of no bucket", batch->only);
    char message[64];
    snprintf(message, sizeof message, "binaries to compile or reuse: %zu", batch->count);
    batch->notice(NULL, message);
    return wait_for_units(batch);
}
