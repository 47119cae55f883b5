#include "runtime/plan/tensor_map.h"

#include "base/types.h"

#include <inttypes.h>

enum { FIRST_TENSOR_MAP_CC = 90, UNIT_BYTES = 16, LONGEST_BOX = 256 };

#define REFUSE(name, format, ...)                                                                  \
    FAIL(SEGOPS_ERR_RESOURCES, "the tensor map of %s has " format, name, __VA_ARGS__)

static int evaluate_choice(const Expr *expr, const char *key, int64_t least, Env *env,
                           int64_t *bytes) {
    *bytes = 0;
    if (expr)
        TRY(expr_int(expr, env, bytes));
    if (expr && *bytes != 0 && *bytes != least && *bytes != 2 * least && *bytes != 4 * least)
        return FAIL_AT(expr->place,
                       "'%s' is 0, %" PRId64 ", %" PRId64 " or %" PRId64 " bytes, not %" PRId64,
                       key, least, 2 * least, 4 * least, *bytes);
    return SEGOPS_OK;
}

static int evaluate_dimension(const TensorMap *map, int i, int64_t element, const char *name,
                              Env *env, PlannedTensorMap *planned) {
    int64_t stride = 1;
    TRY(expr_int(map->dims[i], env, &planned->dims[i]));
    TRY(expr_int(map->box[i], env, &planned->box[i]));
    if (map->strides[i])
        TRY(expr_int(map->strides[i], env, &stride));
    if (planned->dims[i] < 1 || planned->dims[i] > INT64_C(1) << 32)
        return REFUSE(name, "a dimension of %" PRId64 ", outside 1 to 2^32", planned->dims[i]);
    if (planned->box[i] < 1 || planned->box[i] > LONGEST_BOX)
        return REFUSE(name, "a box of %" PRId64 ", outside 1 to %d", planned->box[i], LONGEST_BOX);
    double bytes = i == 0 || map->strides[i]
                       ? (double)stride * (double)element
                       : (double)planned->strides[i - 1] * (double)planned->dims[i - 1];
    if (bytes < 0 || bytes >= 0x1p40 || (i > 0 && (int64_t)bytes % UNIT_BYTES))
        return REFUSE(name, "a stride of %.0f bytes, which must be a multiple of %d below 2^40",
                      bytes, UNIT_BYTES);
    planned->strides[i] = (int64_t)bytes;
    return SEGOPS_OK;
}

int plan_tensor_map(Plan *plan, const KernelArg *passed, PlannedTensorMap *planned) {
    const TensorMap *map = passed->map;
    const PlannedArg *array = &plan->args[passed->arg];
    const char *name = plan->op->args[passed->arg].name;
    if (!array->present)
        return SEGOPS_OK;
    if (plan->env.gpu->cc < FIRST_TENSOR_MAP_CC)
        return FAIL(SEGOPS_ERR_RESOURCES, "a tensor map needs compute capability 9.0 or later");
    int64_t element = type_info[array->type].bytes;
    if (array->type == SEGOPS_B128)
        return REFUSE(name, "elements of %" PRId64 " bytes > 8", element);
    TRY(plan_offset(plan, passed, &planned->offset));
    TRY(evaluate_choice(map->swizzle, "swizzle", 32, &plan->env, &planned->swizzle));
    TRY(evaluate_choice(map->l2_promotion, "l2_promotion", 64, &plan->env, &planned->l2_promotion));
    double end = (double)(planned->offset + element);
    for (int i = 0; i < map->rank; i++) {
        TRY(evaluate_dimension(map, i, element, name, &plan->env, planned));
        end += (double)(planned->dims[i] - 1) * (double)planned->strides[i];
    }
    int64_t row = planned->box[0] * element;
    if (row % UNIT_BYTES || planned->offset % UNIT_BYTES)
        return REFUSE(name, "%s of %" PRId64 " bytes, which is no multiple of %d",
                      row % UNIT_BYTES ? "a box's row" : "an offset",
                      row % UNIT_BYTES ? row : planned->offset, UNIT_BYTES);
    if (planned->swizzle && row > planned->swizzle)
        return REFUSE(name, "a box's row of %" PRId64 " bytes > its swizzle of %" PRId64, row,
                      planned->swizzle);
    if (end > (double)array->bytes)
        return REFUSE(name, "%.0f bytes > the array's %" PRId64, end, array->bytes);
    return SEGOPS_OK;
}
