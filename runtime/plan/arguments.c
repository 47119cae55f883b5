/* The sizes of a plan's arguments. */
#include "runtime/plan/arguments.h"

#include "base/types.h"

#include <inttypes.h>

/* Far above any GPU's memory, and low enough that sums of sizes cannot overflow. */
#define MAX_ARRAY_BYTES (INT64_C(1) << 56)

static int optional_int(const Expr *expr, int64_t otherwise, Env *env, int64_t *value) {
    *value = otherwise;
    return expr ? expr_int(expr, env, value) : SEGOPS_OK;
}

static int count_list(const Arg *arg, Plan *plan, int64_t *count) {
    PlannedList *list = &plan->list;
    TRY(expr_int(arg->items, &plan->env, &list->items));
    TRY(expr_int(arg->total, &plan->env, &list->total));
    TRY(optional_int(arg->repeat, 1, &plan->env, &list->repeat));
    if (arg->equal)
        TRY(expr_holds(arg->equal, &plan->env, &list->equal));
    if (list->items < 0 || list->total < 0 || list->repeat < 0)
        *count = -1;
    else if (__builtin_mul_overflow(list->total, list->repeat, count))
        *count = INT64_MAX;
    return SEGOPS_OK;
}

/* Two negative dimensions would make a count that looks right. */
static int count_array(const Arg *arg, Env *env, int64_t *count) {
    TRY(optional_int(arg->count, 1, env, count));
    for (int i = 0; arg->rank > 1 && i < arg->rank; i++) {
        int64_t dim;
        TRY(expr_int(arg->dims[i], env, &dim));
        *count = dim < 0 ? -1 : *count;
    }
    return SEGOPS_OK;
}

static int count_valid(const Arg *arg, Env *env, int64_t *count) {
    *count = arg->valid != NULL;
    for (int i = 0; arg->valid && i < arg_rank(arg) && *count >= 0; i++) {
        int64_t extent;
        TRY(expr_int(arg->valid[i], env, &extent));
        if (__builtin_mul_overflow(*count, extent, count))
            *count = INT64_MAX;
    }
    return SEGOPS_OK;
}

static int size_argument(Plan *plan, int index, bool has_config) {
    const Arg *arg = &plan->op->args[index];
    PlannedArg *planned = &plan->args[index];
    *planned = (PlannedArg){.role = arg->role, .align = 1};
    TRY(expr_holds(arg->when, &plan->env, &planned->present));
    if (!planned->present)
        return SEGOPS_OK;
    TRY(expr_type(arg->type, &plan->env, &planned->type));
    int element_bytes = type_info[planned->type].bytes;
    if (arg->role == ARG_LIST) {
        plan->list.arg = index;
        TRY(count_list(arg, plan, &planned->count));
    } else
        TRY((arg_varies(arg) && !has_config ? count_valid : count_array)(arg, &plan->env,
                                                                         &planned->count));
    if (planned->count < 0 || planned->count > MAX_ARRAY_BYTES / element_bytes)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: the size of %s is %s", plan->op->name, arg->name,
                    planned->count < 0 ? "negative" : "beyond any GPU's memory");
    planned->bytes = planned->count * element_bytes;
    TRY(optional_int(arg->align, 1, &plan->env, &planned->align));
    if (planned->align < 1 || planned->align > SCRATCH_ALIGNMENT ||
        planned->align & (planned->align - 1))
        return FAIL(SEGOPS_ERR_SPACE, "%s: the align of %s must be a power of two up to %d",
                    plan->op->name, arg->name, SCRATCH_ALIGNMENT);
    planned->align = planned->align > element_bytes ? planned->align : element_bytes;
    return SEGOPS_OK;
}

int plan_argument(Plan *plan, int index) { return size_argument(plan, index, false); }

int plan_varying_outputs(Plan *plan) {
    for (int i = 0; plan->op->has_varying_outputs && i < plan->op->call_arg_count; i++)
        if (arg_varies(&plan->op->args[i]))
            TRY(size_argument(plan, i, true));
    return SEGOPS_OK;
}

int plan_offset(Plan *plan, const KernelArg *passed, int64_t *bytes) {
    const PlannedArg *array = &plan->args[passed->arg];
    int64_t offset;
    TRY(optional_int(array->present ? passed->offset : NULL, 0, &plan->env, &offset));
    if (offset < 0 || offset > array->count)
        return FAIL(SEGOPS_ERR_RESOURCES,
                    "an offset of %" PRId64 " is outside the %" PRId64 " elements of %s", offset,
                    array->count, plan->op->args[passed->arg].name);
    *bytes = offset * type_info[array->type].bytes;
    return SEGOPS_OK;
}

int plan_arguments(const Op *op, Plan *plan) {
    plan->op = op;
    plan->list = (PlannedList){.arg = -1};
    for (int i = 0; i < op->call_arg_count; i++)
        TRY(plan_argument(plan, i));
    for (int i = op->call_arg_count; i < op->checked_arg_count; i++)
        plan->args[i] = (PlannedArg){0};
    return SEGOPS_OK;
}

Batch plan_average_batch(const Plan *plan, int64_t batch) {
    const PlannedList *list = &plan->list;
    if (!batch || !list->items)
        return (Batch){0};
    int64_t count = batch < list->items ? batch : list->items;
    int64_t longest = list->total / list->items + (list->total % list->items != 0);
    int64_t total = list->total / count < longest ? list->total : longest * count;
    return (Batch){.count = count, .total = total, .longest = longest};
}
