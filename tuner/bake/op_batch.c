#include "tuner/bake/op_batch.h"

#include "base/hash.h"
#include "runtime/serve/choose.h"
#include "tuner/eval/fitting.h"
#include "tuner/process/system.h"

#include <stdio.h>
#include <stdlib.h>

enum { EXPECTED_KEYS = 1 << 14 };
enum { SEEN_BINARY, SEEN_LAUNCH, SEEN_SAMPLE };

static int note_seen(OpBatch *part, int kind, uint64_t hash, bool *is_new) {
    uint64_t key = hash_word(hash, (uint64_t)kind);
    if (map_find(&part->seen, key))
        return SEGOPS_OK;
    MapNode *node = arena_alloc(&part->memory, 1, sizeof *node);
    if (!node)
        return FAIL_MEMORY();
    map_insert(&part->seen, node, key);
    *is_new = true;
    return SEGOPS_OK;
}

/* What the plans of one shape came to. */
typedef struct {
    bool is_novel;
    uint64_t kernels, blocks; /* hashes */
} Added;

static int add_plan(OpBatch *part, bool is_required, Added *added) {
    Plan *plan = &part->plan;
    for (PlannedStep *planned = plan->steps; planned < plan->steps + plan->step_count; planned++) {
        UnitKey key;
        if (planned->step->kind == STEP_ZERO)
            continue;
        TRY(unit_key(plan, planned->step, &key));
        TRY(batch_add_unit(part->batch, plan, planned->step, key.binary, is_required));
        TRY(note_seen(part, SEEN_BINARY, key.binary, &added->is_novel));
        added->kernels = hash_word(hash_word(added->kernels, key.kernel), (uintptr_t)planned->step);
        added->blocks = hash_word(added->blocks, (uint64_t)geometry_threads(&planned->geometry));
    }
    return SEGOPS_OK;
}

static int keep_sample(OpBatch *part, uint64_t kernels) {
    bool is_new = false;
    for (int i = 0; i < part->plan.op->call_arg_count; i++)
        kernels = hash_word(kernels, part->plan.args[i].type);
    TRY(note_seen(part, SEEN_SAMPLE, kernels, &is_new));
    return is_new ? PUSH(part->samples, part->sample_count, part->plan) : SEGOPS_OK;
}

static int keep_launch(OpBatch *part, const Shape *shape, const Added *added) {
    bool is_new = false;
    size_t bucket = buckets_locate(&part->table->buckets, &part->plan.env);
    TRY(note_seen(part, SEEN_LAUNCH, hash_word(hash_word(added->kernels, added->blocks), bucket),
                  &is_new));
    return is_new ? PUSH(part->launches.all, part->launches.count, *shape) : SEGOPS_OK;
}

/* The first that is legal, and the last, which asks least of a GPU. */
static int add_defaults(OpBatch *part, bool has_first, Added *added) {
    const Op *op = part->op->op;
    Config config;
    if (!has_first && plan_preset(op->defaults, op->default_count, &part->plan, &config))
        TRY(add_plan(part, false, added));
    for (int i = op->default_count - 1; i > 0; i--)
        if (plan_preset(&op->defaults[i], 1, &part->plan, &config))
            return add_plan(part, false, added);
    return SEGOPS_OK;
}

static int choose_for(OpBatch *part, const Shape *shape, int (*check)(Plan *, void *),
                      Choice *choice) {
    Chooser chooser = {.gpu = &part->table->gpu, .check = check, .user = part};
    return choose(part->op, &chooser, shape->at, (size_t)part->op->op->call_axis_count, choice,
                  &part->plan);
}

static bool passes_filters(OpBatch *part, const Shape *shape, bool by_bucket) {
    const Op *op = part->op->op;
    Env *env = &part->plan.env;
    bool holds;
    if (!part->call_filter && !(by_bucket && part->bucket_filter))
        return true;
    env->gpu = &part->table->gpu;
    return !shape_bind(op, shape->at, (size_t)op->call_axis_count, env) &&
           !(by_bucket && part->left_out[buckets_locate(&part->table->buckets, env)]) &&
           !expr_holds(part->call_filter, env, &holds) && holds;
}

/* Queues what the library would serve for the shape. */
static int add_shape(OpBatch *part, const Shape *shape, bool is_tuning_point) {
    Choice choice;
    Added added = {0};
    if (choose_for(part, shape, NULL, &choice))
        return SEGOPS_OK;
    const Entry *entry = choice.advice.entry;
    bool is_own = !entry || (choice.advice.match <= SEGOPS_MATCH_BUCKET && !entry->stale);
    TRY(add_plan(part, is_tuning_point && is_own, &added));
    if (is_tuning_point && is_own)
        TRY(keep_sample(part, added.kernels));
    TRY(keep_launch(part, shape, &added));
    if (!part->batch->is_only_served)
        TRY(add_defaults(part, !entry, &added));
    return added.is_novel ? PUSH(part->novel.all, part->novel.count, *shape) : SEGOPS_OK;
}

/* A shape whose expressions fail here would fail in a call too. */
static bool visit(OpBatch *part, const Shape *shape, bool by_bucket) {
    size_t before = part->novel.count;
    if (passes_filters(part, shape, by_bucket) &&
        add_shape(part, shape, false) == SEGOPS_ERR_MEMORY)
        part->error = SEGOPS_ERR_MEMORY;
    return part->novel.count > before;
}

static bool visit_of_site(const Shape *shape, void *part) { return visit(part, shape, false); }
static bool visit_anywhere(const Shape *shape, void *part) { return visit(part, shape, true); }

static void note_unbounded_axes(OpBatch *part, const Site *site) {
    uint32_t found = reach_unbounded_axes(site) & ~part->unbounded_axes;
    for (int i = 0; i < site->op->axis_count; i++)
        if (found >> i & 1) {
            char message[ERROR_MESSAGE_BYTES];
            snprintf(message, sizeof message,
                     "%s is compiled for each value of %s, so only the shapes that it is tuned at "
                     "are baked; tune others with --workload",
                     site->op->name, site->op->axes[i].name);
            part->batch->notice(NULL, message);
        }
    part->unbounded_axes |= found;
}

static int add_site(OpBatch *part, const Site *site) {
    bool is_wanted;
    TRY(site_bind(site, &site->shape, &part->plan));
    TRY(expr_holds(part->bucket_filter, &part->plan.env, &is_wanted));
    if (!is_wanted)
        return SEGOPS_OK;
    part->left_out[site->index] &= site->exact;
    if (passes_filters(part, &site->shape, false))
        TRY(add_shape(part, &site->shape, true));
    note_unbounded_axes(part, site);
    reach_visit(&part->table->buckets, site, part->unbounded_axes, visit_of_site, part);
    return SEGOPS_OK;
}

/* Buckets that are not tuned need their binaries too, for the winners that they borrow. */
static int add_sites(OpBatch *part, const Gpu *gpu) {
    const Table *table = part->table;
    Site site;
    for (size_t index = 0; index < table->buckets.count; index++) {
        part->left_out[index] = part->bucket_filter;
        if (!site_of_any_bucket(&table->buckets, gpu, index, &site))
            TRY(add_site(part, &site));
    }
    for (size_t i = 0; i < table->entry_count; i++) {
        const Record *record = table->entries[i].record;
        Env env = {.gpu = gpu};
        if (!shape_parse(part->op->op, record->exact ? record->bucket : record->tuned_at, &env) &&
            !site_of_shape(&table->buckets, &env, &site))
            TRY(add_site(part, &site));
    }
    return SEGOPS_OK;
}

int op_batch_queue(OpBatch *part, const Gpu *gpu) {
    TRY(table_find(part->op, gpu, &part->table));
    TRY(map_init(&part->seen, EXPECTED_KEYS));
    part->left_out = arena_alloc(&part->memory, part->table->buckets.count, sizeof(bool));
    if (!part->left_out)
        return FAIL_MEMORY();
    TRY(add_sites(part, gpu));
    if (!part->unbounded_axes)
        explore_shapes(part->op->op, &part->novel, visit_anywhere, part);
    return part->error ? FAIL_MEMORY() : SEGOPS_OK;
}

/* Refuses a plan where the library would, once it has the kernels. */
static int add_and_judge(Plan *plan, void *user) {
    OpBatch *part = user;
    TRY(add_plan(part, false, &(Added){0}));
    int error = fitting_check(part->batch->pool, plan, NULL);
    return error == SEGOPS_ERR_RESOURCES || error == SEGOPS_ERR_COMPILE ? error : SEGOPS_OK;
}

/* A launch that does not fit falls back on another; arguments that do not match are a fault. */
int op_batch_check(OpBatch *part) {
    for (size_t i = 0; i < part->sample_count; i++) {
        int error = fitting_check(part->batch->pool, &part->samples[i], NULL);
        if (error != SEGOPS_ERR_RESOURCES)
            TRY(error);
    }
    Choice choice;
    for (size_t i = 0; i < part->launches.count; i++)
        if (choose_for(part, &part->launches.all[i], add_and_judge, &choice) == SEGOPS_ERR_MEMORY)
            return SEGOPS_ERR_MEMORY;
    return SEGOPS_OK;
}

void op_batch_free(OpBatch *part) {
    map_free(&part->seen, NULL);
    arena_free(&part->memory);
    free(part->novel.all);
    free(part->launches.all);
    free(part->samples);
}
