/* The faults in a call's arguments that the host can see. */
#include "runtime/launch/issue.h"

#include "base/sized.h"
#include "base/types.h"

#include <inttypes.h>

typedef struct {
    int arg;
    uintptr_t start, end;
} Written;

typedef struct {
    const Plan *plan;
    Written written[MAX_ARGS];
    int written_count;
} Check;

__attribute__((cold)) static int fail_array(const Plan *plan, int index, const void *pointer,
                                            const Written *overlapped) {
    const Op *op = plan->op;
    const char *name = op->args[index].name;
    if (overlapped)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: the output %s overlaps %s", op->name,
                    op->args[overlapped->arg].name, name);
    if (!pointer)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: %s is a null pointer", op->name, name);
    return FAIL(SEGOPS_ERR_ARGUMENT, "%s: %s is not aligned to %" PRId64 " bytes", op->name, name,
                plan->args[index].align);
}

static inline int check_array(const Check *check, int index, const void *pointer, int64_t bytes) {
    const Plan *plan = check->plan;
    uintptr_t start = (uintptr_t)pointer, end = start + (uintptr_t)bytes;
    if (!pointer && plan->op->args[index].optional)
        return SEGOPS_OK;
    if (!pointer || start & (uintptr_t)(plan->args[index].align - 1))
        return fail_array(plan, index, pointer, NULL);
    for (int i = 0; i < check->written_count; i++)
        if (start < check->written[i].end && check->written[i].start < end)
            return fail_array(plan, index, pointer, &check->written[i]);
    return SEGOPS_OK;
}

static int check_list(const Check *check, int index, const segops_list *list) {
    const PlannedList *planned = &check->plan->list;
    const char *op = check->plan->op->name, *name = check->plan->op->args[index].name;
    if (!list || list->size < FIRST_SIZE(segops_list) ||
        (list->count && (!list->data || !list->lengths)))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: %s needs a segops_list with its size and arrays set",
                    op, name);
    if (list->count != (size_t)planned->items)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: %s has %zu items, but the shape says %" PRId64, op,
                    name, list->count, planned->items);
    int64_t left = planned->total;
    int element_bytes = type_info[check->plan->args[index].type].bytes;
    for (size_t i = 0; i < list->count && left >= 0; i++) {
        int64_t length = list->lengths[i];
        if (length < 0 || (planned->equal && length != list->lengths[0]))
            return FAIL(SEGOPS_ERR_ARGUMENT, "%s: item %zu of %s has the length %" PRId64 ", %s",
                        op, i, name, length, length < 0 ? "which is negative" : "unlike the first");
        left -= length;
        if (left >= 0 && length && planned->repeat)
            TRY(check_array(check, index, list->data[i], length * planned->repeat * element_bytes));
    }
    if (left != 0)
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s: the lengths of %s do not add up to %" PRId64, op,
                    name, planned->total);
    return SEGOPS_OK;
}

int issue_check(const Plan *plan, const void *const *args) {
    const Op *op = plan->op;
    Check check;
    check.plan = plan;
    check.written_count = 0;
    for (int i = 0; i < op->call_arg_count; i++) {
        int64_t bytes = plan->args[i].bytes;
        if (!bytes || !role_is_output(plan->args[i].role))
            continue;
        TRY(check_array(&check, i, args[i], bytes));
        if (args[i])
            check.written[check.written_count++] =
                (Written){i, (uintptr_t)args[i], (uintptr_t)args[i] + (uintptr_t)bytes};
    }
    for (int i = 0; i < op->call_arg_count; i++) {
        ArgRole role = plan->args[i].role;
        if (!plan->args[i].present || role_is_output(role))
            continue;
        if (role == ARG_LIST)
            TRY(check_list(&check, i, args[i]));
        else if (role == ARG_SCALAR && !args[i])
            return FAIL(SEGOPS_ERR_ARGUMENT, "%s: %s must be the address of a value", op->name,
                        op->args[i].name);
        else if (role != ARG_SCALAR && plan->args[i].bytes)
            TRY(check_array(&check, i, args[i], plan->args[i].bytes));
    }
    return SEGOPS_OK;
}
