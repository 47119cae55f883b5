/* What an op takes, as JSON, for bindings in other languages. */
#include "runtime/serve/explain.h"

#include "base/types.h"

static json_t *axis_to_json(const Axis *axis) {
    static const char *const kinds[] = {[VALUE_INT] = "integer",
                                        [VALUE_FLOAT] = "symbol",
                                        [VALUE_TYPE] = "type",
                                        [VALUE_SYMBOL] = "symbol"};
    json_t *values = axis->values ? json_array() : NULL;
    for (int i = 0; values && i < axis->value_count; i++)
        json_array_append_new(values, value_to_json(axis->values[i]));
    return json_pack("{ss,ss,so*}", "name", axis->name, "kind",
                     axis->values ? kinds[axis->values[0].kind] : "size", "values", values);
}

/* The name of the axis that a call brings, if the expression is only that. */
static const char *plain_axis(const Op *op, const Expr *expr) {
    int index = expr ? op_find_axis(op, expr->text) : -1;
    return index >= 0 && !op->axes[index].from ? op->axes[index].name : NULL;
}

static json_t *arg_to_json(const Op *op, int index, const Plan *plan) {
    static const char *const roles[] = {"in", "out", "inout", "constant", "scalar", "list"};
    const Arg *arg = &op->args[index];
    json_t *json =
        json_pack("{ss,ss,sb,ss*,ss*}", "name", arg->name, "role", roles[arg->role], "optional",
                  arg->optional, "type_axis", plain_axis(op, arg->type), "count_axis",
                  plain_axis(op, arg->role == ARG_LIST ? arg->items : arg->count));
    if (!plan)
        return json;
    const PlannedArg *planned = &plan->args[index];
    json_object_set_new(json, "present", json_boolean(planned->present));
    if (planned->present) {
        json_object_set_new(json, "type", json_string(type_info[planned->type].name));
        json_object_set_new(json, "count", json_integer(planned->count));
    }
    if (planned->present && arg->role == ARG_LIST)
        json_object_set_new(json, "repeat", json_integer(plan->list.repeat));
    return json;
}

static int size_arguments(const Op *op, const int64_t *shape, size_t axes, Plan *plan) {
    Entered entered;
    TRY(context_enter(&entered));
    plan->env.gpu = entered.context->gpu;
    context_leave(&entered);
    TRY(shape_bind(op, shape, axes, &plan->env));
    return plan_arguments(op, plan);
}

int segops_describe(segops_op *op, const int64_t *shape, size_t axes, char **json) {
    if (!op || !json)
        return FAIL(SEGOPS_ERR_ARGUMENT, "segops_describe: %s is a null pointer",
                    op ? "json" : "op");
    *json = NULL;
    Plan plan;
    bool sized = shape || axes;
    if (sized)
        TRY(size_arguments(op->op, shape, axes, &plan));
    json_t *axis_list = json_array(), *arg_list = json_array();
    for (int i = 0; i < op->op->axis_count; i++)
        if (!op->op->axes[i].from)
            json_array_append_new(axis_list, axis_to_json(&op->op->axes[i]));
    for (int i = 0; i < op->op->call_arg_count; i++)
        json_array_append_new(arg_list, arg_to_json(op->op, i, sized ? &plan : NULL));
    return json_to_text(
        json_pack("{ss,so,so}", "op", op->op->name, "axes", axis_list, "args", arg_list), json);
}

int segops_list_ops(segops *handle, char **json) {
    if (!json)
        return FAIL(SEGOPS_ERR_ARGUMENT, "segops_list_ops: json is a null pointer");
    TRY(handle_resolve(handle, &handle));
    json_t *names = json_array();
    pthread_mutex_lock(&handle->lock);
    for (const HeldSpace *held = handle->spaces; held && !held->shipped; held = held->next)
        for (int i = 0; i < held->space->op_count; i++)
            json_array_append_new(names, json_string(held->space->ops[i].name));
    pthread_mutex_unlock(&handle->lock);
    return json_to_text(names, json);
}
