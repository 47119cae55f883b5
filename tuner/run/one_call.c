/* A run for one shape, on the caller's device: of its own function, or of its call of an op. */
#include "tuner/run/run.h"

#include "base/hash.h"
#include "base/sized.h"

static int find_op(Run *run, const char *name) {
    const Space *space = run->spaces.all[0].space;
    int position;
    if (name && !spaces_find_op(&run->spaces, name, &position, &run->op))
        return FAIL(SEGOPS_ERR_NOT_FOUND, "%s has no op called '%s'", space->path, name);
    if (!name && space->op_count > 1)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s has several ops, so set op to one", space->path);
    const Op *op = &space->ops[run->op];
    if (run->callbacks && !op_is_function(op))
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "%s launches its own kernels, so tune it with segtune_space(); a function's "
                    "space has `code` in place of `source`",
                    op->name);
    return SEGOPS_OK;
}

static int open_in_context(Run *run, const Context *context, const segtune_call *call) {
    const Op *op = &run->spaces.all[0].space->ops[run->op];
    Plan plan = {.env.gpu = context->gpu};
    TRY(shape_bind(op, run->shape, run->axes, &plan.env));
    uint64_t site =
        hash_bytes(hash_string(0, op->name), run->shape, run->axes * sizeof *run->shape);
    TRY(turn_take(&run->settings, context, site, &run->turn));
    if (run->callbacks)
        return SEGOPS_OK;
    run->settings.devices[0] = context->device;
    run->call_data.op = run->op;
    TRY(plan_arguments(op, &plan));
    TRY(call_data_copy(call, &plan, &run->call_data));
    run->call_data.waiting = turn_count_waiting(&run->turn);
    call_data_apply(&run->call_data, &run->spaces, &run->call_op);
    return SEGOPS_OK;
}

int one_call_open(Run *run) {
    const segtune_callbacks *callbacks = run->callbacks;
    const segtune_call *given = run->settings.given.call;
    segtune_call call = SEGOPS_INIT(segtune_call);
    if (callbacks && given)
        return FAIL(SEGOPS_ERR_ARGUMENT, "a function has callbacks, and takes no call");
    if (given) {
        TRY(CHECK_SIZE(given, segtune_call));
        COPY_SIZED(&call, given);
    }
    run->shape = callbacks ? callbacks->shape : call.shape;
    run->axes = callbacks ? callbacks->axes : call.axes;
    TRY(find_op(run, callbacks ? callbacks->op : call.op));
    Entered entered;
    TRY(context_enter(&entered));
    int error = open_in_context(run, entered.context, &call);
    context_leave(&entered);
    return error;
}

int one_call_add_job(const Run *run, JobList *list) {
    Env env = {.gpu = &list->gpu};
    TRY(shape_bind(&run->spaces.all[0].space->ops[run->op], run->shape, run->axes, &env));
    return jobs_add_shape(list, 0, run->op, &env, 0);
}

void one_call_close(Run *run) {
    call_data_free(&run->call_data);
    turn_end(&run->turn);
}
