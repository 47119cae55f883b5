#include "tuner/bake/batch.h"

#include "runtime/compile/shipped.h"
#include "tuner/bake/op_batch.h"
#include "tuner/process/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COMPILE_DEADLINE_SECONDS = 600, EXPECTED_UNITS = 1 << 12 };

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

static int offer_shipped(CompilerPool *pool, uint64_t key) {
    Buffer bytes = {0};
    int compiler_version;
    int error = shipped_binary_read(key, &bytes, &compiler_version)
                    ? SEGOPS_OK
                    : compiler_pool_give(pool, key, &bytes, compiler_version);
    buffer_free(&bytes);
    return error;
}

int batch_add_unit(BakeBatch *batch, Plan *plan, const Step *step, uint64_t key, bool is_required) {
    BakedUnit *unit = map_find(&batch->by_key, key);
    if (!unit) {
        unit = arena_alloc(&batch->memory, 1, sizeof *unit);
        if (!unit)
            return FAIL_MEMORY();
        if (batch->takes_shipped)
            TRY(offer_shipped(batch->pool, key));
        TRY(compiler_pool_submit_step(batch->pool, plan, step, &unit->binary));
        map_insert(&batch->by_key, &unit->node, key);
        TRY(PUSH(batch->units, batch->count, unit));
    }
    unit->is_required |= is_required;
    return SEGOPS_OK;
}

/* `parts` has room for each GPU. A condition's symbols must be those of the handle's own op. */
static int queue_op(BakeBatch *batch, segops *handle, const NamedSpace *named, const char *name,
                    OpBatch *parts) {
    const ListedOp *listed = batch->calls ? call_list_find(batch->calls, name) : &(ListedOp){0};
    const Expr *buckets = NULL, *calls = NULL;
    if (!listed)
        return SEGOPS_OK;
    segops_op *op;
    TRY(space_name_is_shipped(named->name) ? handle_find_shipped(handle, name, &op)
                                           : segops_find(handle, name, &op));
    if (listed->condition)
        TRY(op_parse_filter(op->space, op->op, listed->condition, name, &calls));
    if (batch->only) {
        int error = op_parse_filter(op->space, op->op, batch->only, "--only", &buckets);
        batch->is_only_understood |= !error;
        if (error)
            return error == SEGOPS_ERR_NOT_FOUND ? SEGOPS_OK : error;
    }
    for (int i = 0; i < batch->gpus.count; i++) {
        parts[i] =
            (OpBatch){.batch = batch, .op = op, .bucket_filter = buckets, .call_filter = calls};
        TRY(op_batch_queue(&parts[i], &batch->gpus.all[i]));
    }
    return SEGOPS_OK;
}

/* The library itself says what it would serve. All is queued before anything is waited for. */
int batch_add_space(BakeBatch *batch, const NamedSpace *named, const char *const *caches,
                    bool (*wants)(const Op *op, const void *user), const void *user) {
    bool is_file =
        !space_name_is_shipped(named->name) && strcmp(named->name, BAKED_SPACE_NAME) != 0;
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){is_file ? named->name : NULL, NULL};
    options.caches = caches;
    size_t gpus = (size_t)batch->gpus.count, count = (size_t)named->space->op_count * gpus;
    OpBatch *parts;
    TRY(ALLOCATE(parts, count + 1));
    segops *handle;
    int error = segops_open(&options, &handle);
    for (int i = 0; i < named->space->op_count && !error; i++)
        if (!wants || wants(&named->space->ops[i], user))
            error =
                queue_op(batch, handle, named, named->space->ops[i].name, parts + (size_t)i * gpus);
    for (size_t i = 0; i < count; i++) {
        error = error ? error : op_batch_check(&parts[i]);
        op_batch_free(&parts[i]);
    }
    free(parts);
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
