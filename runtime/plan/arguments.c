/* The sizes of a plan's arguments, and their match with a kernel's parameters. */
#include "runtime/plan/arguments.h"

#include "base/types.h"

#include <inttypes.h>
#include <string.h>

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

int plan_argument(Plan *plan, int index) {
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
        TRY(optional_int(arg->count, 1, &plan->env, &planned->count));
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

int plan_arguments(const Op *op, Plan *plan) {
    plan->op = op;
    plan->list = (PlannedList){.arg = -1};
    for (int i = 0; i < op->call_arg_count; i++)
        TRY(plan_argument(plan, i));
    return SEGOPS_OK;
}

static bool fits_in(int64_t value, int bytes) {
    if (bytes >= 8)
        return bytes == 8;
    int64_t span = INT64_C(1) << 8 * bytes;
    /* The cubin does not say whether a parameter is signed; a 32-bit one usually is. */
    return value >= -span / 2 && value < (bytes == 4 ? span / 2 : span);
}

static int make_word(const Expr *expr, Env *env, int bytes, uint64_t *word) {
    Value value;
    TRY(expr_eval(expr, env, &value));
    *word = 0;
    if (value.kind == VALUE_FLOAT && bytes == sizeof(float))
        memcpy(word, &(float){(float)value.real}, sizeof(float));
    else if (value.kind == VALUE_FLOAT && bytes == sizeof(double))
        memcpy(word, &value.real, sizeof(double));
    else if (value.kind == VALUE_FLOAT || value.kind == VALUE_SYMBOL)
        return FAIL(SEGOPS_ERR_COMPILE, "%s:%d:%d: '%s' does not suit a parameter of %d bytes",
                    expr->place.file, expr->place.line, expr->place.column, expr->text, bytes);
    else if (!fits_in(value.integer, bytes))
        return FAIL(SEGOPS_ERR_RESOURCES, "%s = %" PRId64 " does not fit a parameter of %d bytes",
                    expr->text, value.integer, bytes);
    else
        *word = (uint64_t)value.integer;
    return SEGOPS_OK;
}

int plan_words(Plan *plan, const Step *step, const KernelInfo *kernel, uint64_t *words) {
    for (int i = 0; i < step->arg_count; i++)
        if (step->args[i].arg < 0)
            TRY(make_word(step->args[i].value, &plan->env, kernel->param_bytes[i], &words[i]));
    return SEGOPS_OK;
}

static int64_t passed_bytes(const Plan *plan, const PlannedStep *planned, int index) {
    switch (plan->op->args[index].role) {
    case ARG_SCALAR:
        return plan->args[index].present ? type_info[plan->args[index].type].bytes : 0;
    case ARG_LIST:
        return batch_table_bytes(planned->batch);
    default:
        return sizeof(void *);
    }
}

int plan_check_kernel(Plan *plan, PlannedStep *planned, const KernelInfo *kernel) {
    const Step *step = planned->step;
    const Place *at = &step->place;
    if (kernel->param_count != step->arg_count)
        return FAIL(SEGOPS_ERR_COMPILE,
                    "%s:%d:%d: the step passes %d arguments, but its kernel takes %d", at->file,
                    at->line, at->column, step->arg_count, kernel->param_count);
    for (int i = 0; i < step->arg_count; i++) {
        int index = step->args[i].arg;
        int64_t bytes = index < 0 ? 0 : passed_bytes(plan, planned, index);
        if (bytes && bytes != kernel->param_bytes[i])
            return FAIL(SEGOPS_ERR_COMPILE,
                        "%s:%d:%d: %s takes %" PRId64
                        " bytes, but the kernel's parameter %d has %d",
                        at->file, at->line, at->column, plan->op->args[index].name, bytes, i + 1,
                        kernel->param_bytes[i]);
    }
    TRY(kernel_check_fit(kernel, plan->env.gpu, geometry_threads(&planned->geometry),
                         (int)planned->geometry.shared_bytes));
    plan->env.batch = plan_average_batch(plan, planned->batch);
    return plan_words(plan, step, kernel, planned->words);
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
