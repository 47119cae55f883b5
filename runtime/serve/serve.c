/* The public calls that launch an op, or say what would be launched. */
#include "runtime/serve/serve.h"

#include "base/sized.h"
#include "runtime/launch/issue.h"
#include "runtime/launch/scratch.h"
#include "runtime/serve/memo.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    MapNode node;
    const Op *op;
    Config config;
} Served;

static int require(const void *pointer, const char *function, const char *name) {
    return pointer ? SEGOPS_OK
                   : FAIL(SEGOPS_ERR_ARGUMENT, "%s: %s is a null pointer", function, name);
}
#define REQUIRE(pointer) TRY(require(pointer, __func__, #pointer))

static void report_use(const segops_op *op, Memo *memo) {
    if (memo->tally)
        recorder_count(memo->tally);
    if (!op->handle->log)
        return;
    Buffer line = {0};
    choice_print(&memo->choice, &memo->plan, &line);
    fprintf(stderr, "segops: %s\n", buffer_text(&line));
    buffer_free(&line);
}

static int issue_with_scratch(const Context *context, Memo *memo, const void *const *args,
                              const segops_scratch *scratch, CUstream stream) {
    TakenScratch taken;
    bool was_in_use = memo->in_use;
    memo->in_use = true;
    int error = scratch_take_for(&memo->plan, context, scratch, stream, &taken);
    memo->in_use = was_in_use;
    if (error)
        return error;
    error = issue_plan(&memo->plan, args, taken.memory, stream);
    if (!error)
        return scratch_return(context, &taken, stream);
    char cause[ERROR_MESSAGE_BYTES];
    snprintf(cause, sizeof cause, "%s", segops_last_error());
    scratch_return(context, &taken, stream);
    return FAIL(error, "%s", cause);
}

static int launch_in(const Context *context, segops_op *op, const int64_t *shape, size_t axes,
                     const void *const *args, const segops_scratch *scratch, CUstream stream) {
    Memo *memo;
    TRY(memo_find(op, context, true, shape, axes, &memo));
    TRY(issue_check(&memo->plan, args));
    if (memo->tally)
        recorder_keep_data(memo->tally, op, &memo->plan, args, stream);
    report_use(op, memo);
    return memo->plan.scratch_bytes ? issue_with_scratch(context, memo, args, scratch, stream)
                                    : issue_plan(&memo->plan, args, 0, stream);
}

int segops_launch(segops_op *op, const int64_t *shape, size_t axes, const void *const *args,
                  size_t arg_count, const segops_scratch *scratch, void *stream) {
    REQUIRE(op);
    if (op_is_function(op->op))
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "%s has `code` and no source, so its program launches it: use segops_lookup()",
                    op->op->name);
    if (arg_count != (size_t)op->op->call_arg_count)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: the call has %zu arguments, but the op takes %d",
                    op->op->name, arg_count, op->op->call_arg_count);
    if (arg_count)
        REQUIRE(args);
    if (scratch)
        TRY(CHECK_SIZE(scratch, segops_scratch));
    Entered entered;
    TRY(context_enter(&entered));
    int error = launch_in(entered.context, op, shape, axes, args, scratch, stream);
    context_leave(&entered);
    return error;
}

static int find_plan(segops_op *op, bool load, const int64_t *shape, size_t axes, Memo **memo) {
    Entered entered;
    TRY(context_enter(&entered));
    int error = memo_find(op, entered.context, load, shape, axes, memo);
    if (!error && load && (*memo)->plan.scratch_bytes)
        error = context_prepare_pool(entered.context);
    context_leave(&entered);
    return error;
}

int serve_copy_plan(segops_op *op, const int64_t *shape, size_t axes, Plan *plan) {
    Memo *memo;
    TRY(find_plan(op, true, shape, axes, &memo));
    *plan = memo->plan;
    return SEGOPS_OK;
}

int segops_warm(segops_op *op, const int64_t *shape, size_t axes) {
    REQUIRE(op);
    Memo *memo;
    return find_plan(op, true, shape, axes, &memo);
}

int segops_scratch_size(segops_op *op, const int64_t *shape, size_t axes, size_t *bytes) {
    REQUIRE(op);
    REQUIRE(bytes);
    Memo *memo;
    TRY(find_plan(op, true, shape, axes, &memo));
    *bytes = (size_t)memo->plan.scratch_bytes;
    return SEGOPS_OK;
}

/* A copy of the configuration that lives as long as the handle. */
static const Served *find_served(segops_op *op, const Config *config) {
    uint64_t key = config_hash(op->op, config);
    Served *served = map_find(&op->served, key);
    if (served)
        return served;
    pthread_mutex_lock(&op->handle->lock);
    served = arena_alloc(&op->handle->arena, 1, sizeof *served);
    if (served) {
        *served = (Served){.op = op->op, .config = *config};
        map_insert(&op->served, &served->node, key);
    }
    pthread_mutex_unlock(&op->handle->lock);
    return served;
}

int segops_lookup(segops_op *op, const int64_t *shape, size_t axes, segops_choice *choice) {
    REQUIRE(op);
    REQUIRE(choice);
    TRY(CHECK_SIZE(choice, segops_choice));
    Memo *memo;
    TRY(find_plan(op, op->op->lookup_loads, shape, axes, &memo));
    segops_choice own = {.size = sizeof own,
                         .match = (int)memo->choice.advice.match,
                         .stale = memo->choice.stale,
                         .scratch_bytes = (size_t)memo->plan.scratch_bytes,
                         .internal = find_served(op, &memo->choice.config)};
    for (int i = 0; i < memo->plan.step_count && !own.block[0]; i++) {
        const PlannedStep *planned = &memo->plan.steps[i];
        if (planned->step->kind != STEP_KERNEL)
            continue;
        memcpy(own.grid, planned->geometry.grid, sizeof own.grid);
        memcpy(own.block, planned->geometry.block, sizeof own.block);
        own.shared_bytes = planned->geometry.shared_bytes;
    }
    COPY_SIZED(choice, &own);
    report_use(op, memo);
    return own.internal ? SEGOPS_OK : FAIL_MEMORY();
}

static int served_of(const segops_choice *choice, const char *name, const Served **served) {
    if (!choice || !name || choice->size < FIRST_SIZE(segops_choice) || !choice->internal)
        return FAIL(SEGOPS_ERR_ARGUMENT, "this needs a name, and a choice from segops_lookup()");
    *served = choice->internal;
    return SEGOPS_OK;
}

int segops_choice_int(const segops_choice *choice, const char *param, int64_t *value) {
    REQUIRE(value);
    const Served *served;
    TRY(served_of(choice, param, &served));
    return config_get_int(served->op, &served->config, param, value);
}

int segops_choice_text(const segops_choice *choice, const char *param, const char **text) {
    REQUIRE(text);
    const Served *served;
    TRY(served_of(choice, param, &served));
    return config_get_text(served->op, &served->config, param, text);
}
