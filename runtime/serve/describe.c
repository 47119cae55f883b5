/* What an op takes, for bindings in other languages. */
#include "runtime/serve/explain.h"

#include "base/sized.h"
#include "base/types.h"
#include "runtime/expr/node.h"
#include "runtime/serve/serve.h"

#include <inttypes.h>
#include <stdio.h>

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

static json_t *formula(const Op *op, const Node *node, json_t *definitions);

/* A `let` or a derived axis is written out once, however often it is used. */
static json_t *define(const Op *op, const char *name, const Node *body, json_t *definitions) {
    if (body && !json_object_get(definitions, name))
        json_object_set_new(definitions, name, formula(op, body, definitions));
    return json_pack("[ss]", "name", name);
}

/* An expression as a tree: a constant, ["name", NAME] or [OPERATION, OPERAND...]. */
static json_t *formula(const Op *op, const Node *node, json_t *definitions) {
    if (node->operation == DO_CONSTANT)
        return value_to_json(node->constant);
    if (node->operation == DO_LET) {
        char name[16];
        snprintf(name, sizeof name, "let.%d", node->slot);
        return define(op, name, node->operands[0], definitions);
    }
    if (node->operation == DO_PARAM)
        return json_pack("[ss+]", "name", "param.", node->variable.name);
    if (node->operation < DO_LET) {
        const Expr *from = node->operation == DO_AXIS ? op->axes[node->slot].from : NULL;
        return define(op, node->variable.name, from ? from->root : NULL, definitions);
    }
    const OperationInfo *info = &operation_info[node->operation];
    json_t *json = json_pack("[s]", info->spelling);
    for (int i = 0; i < info->arity; i++)
        json_array_append_new(json, formula(op, node->operands[i], definitions));
    return json;
}

static json_t *formulas_to_json(const Op *op, const Arg *arg, json_t *definitions) {
    const struct {
        const char *key;
        const Expr *expr;
    } all[] = {{"type", arg->type},   {"count", arg->count},  {"when", arg->when},
               {"align", arg->align}, {"items", arg->items},  {"total", arg->total},
               {"equal", arg->equal}, {"repeat", arg->repeat}};
    json_t *json = json_object(), *dims = arg->dims ? json_array() : NULL;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i].expr)
            json_object_set_new(json, all[i].key, formula(op, all[i].expr->root, definitions));
    for (int i = 0; dims && i < arg->rank; i++)
        json_array_append_new(dims, formula(op, arg->dims[i]->root, definitions));
    if (dims)
        json_object_set_new(json, "shape", dims);
    return json;
}

static json_t *arg_to_json(const Op *op, const Arg *arg, json_t *definitions) {
    static const char *const roles[] = {"in", "out", "inout", "constant", "scalar", "list"};
    return json_pack("{ss,ss,sb,ss*,ss*,so}", "name", arg->name, "role", roles[arg->role],
                     "optional", arg->optional, "type_axis", plain_axis(op, arg->type),
                     "count_axis", plain_axis(op, arg->role == ARG_LIST ? arg->items : arg->count),
                     "formulas", formulas_to_json(op, arg, definitions));
}

static void add_sizes(const segops_argument *sized, ArgRole role, json_t *json) {
    json_object_set_new(json, "present", json_boolean(sized->present));
    if (!sized->present)
        return;
    json_object_set_new(json, "type", json_string(type_info[sized->type].name));
    json_object_set_new(json, "count", json_integer(sized->count));
    json_t *dims = json_array();
    for (int i = 0; i < sized->rank; i++)
        json_array_append_new(dims, json_integer(sized->dims[i]));
    json_object_set_new(json, "shape", dims);
    if (role == ARG_LIST)
        json_object_set_new(json, "repeat", json_integer(sized->repeat));
}

static int size_arguments(const Op *op, const int64_t *shape, size_t axes, Plan *plan) {
    Entered entered;
    TRY(context_enter(&entered));
    plan->env.gpu = entered.context->gpu;
    context_leave(&entered);
    TRY(shape_bind(op, shape, axes, &plan->env));
    return plan_arguments(op, plan);
}

static int report_argument(Plan *plan, int index, segops_argument *sized) {
    const Arg *arg = &plan->op->args[index];
    const PlannedArg *planned = &plan->args[index];
    sized->present = planned->present;
    sized->type = planned->type;
    sized->count = sized->dims[0] = planned->count;
    sized->repeat = arg->role == ARG_LIST ? plan->list.repeat : 1;
    sized->rank = arg->dims ? arg->rank : arg->role != ARG_SCALAR;
    for (int i = 0; planned->present && arg->dims && i < arg->rank; i++)
        TRY(expr_int(arg->dims[i], &plan->env, &sized->dims[i]));
    return SEGOPS_OK;
}

int segops_arguments(segops_op *op, const int64_t *shape, size_t axes, segops_argument *args,
                     size_t arg_count) {
    if (!op || !args)
        return FAIL(SEGOPS_ERR_ARGUMENT, "segops_arguments: %s is a null pointer",
                    op ? "args" : "op");
    if (arg_count != (size_t)op->op->call_arg_count)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: there is room for %zu arguments, but the op takes %d",
                    op->op->name, arg_count, op->op->call_arg_count);
    if (arg_count)
        TRY(CHECK_SIZE(args, segops_argument));
    Plan plan;
    TRY(op->op->has_varying_outputs ? serve_copy_plan(op, shape, axes, &plan)
                                    : size_arguments(op->op, shape, axes, &plan));
    for (size_t i = 0; i < arg_count; i++) {
        segops_argument own = SEGOPS_INIT(segops_argument);
        segops_argument *theirs = (segops_argument *)((char *)args + i * args->size);
        TRY(report_argument(&plan, (int)i, &own));
        theirs->size = args->size;
        COPY_SIZED(theirs, &own);
    }
    return SEGOPS_OK;
}

int segops_describe(segops_op *op, const int64_t *shape, size_t axes, char **json) {
    if (!op || !json)
        return FAIL(SEGOPS_ERR_ARGUMENT, "segops_describe: %s is a null pointer",
                    op ? "json" : "op");
    *json = NULL;
    segops_argument sizes[MAX_ARGS] = {{.size = sizeof *sizes}};
    bool sized = shape || axes;
    if (sized)
        TRY(segops_arguments(op, shape, axes, sizes, (size_t)op->op->call_arg_count));
    json_t *axis_list = json_array(), *arg_list = json_array(), *definitions = json_object();
    for (int i = 0; i < op->op->axis_count; i++)
        if (!op->op->axes[i].from)
            json_array_append_new(axis_list, axis_to_json(&op->op->axes[i]));
    for (int i = 0; i < op->op->call_arg_count; i++) {
        json_t *arg = arg_to_json(op->op, &op->op->args[i], definitions);
        if (sized)
            add_sizes(&sizes[i], op->op->args[i].role, arg);
        json_array_append_new(arg_list, arg);
    }
    return json_to_text(json_pack("{ss,so,so,so,so}", "op", op->op->name, "fingerprint",
                                  json_sprintf("%016" PRIx64, op->op->fingerprint), "axes",
                                  axis_list, "args", arg_list, "definitions", definitions),
                        json);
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
