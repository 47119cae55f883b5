/* A tensor map's sizes, checked against the hardware's rules and its array. Needs no GPU. */
#ifndef RUNTIME_PLAN_TENSOR_MAP_H
#define RUNTIME_PLAN_TENSOR_MAP_H

#include "runtime/plan/plan.h"

enum { TENSOR_MAP_BYTES = 128 };

/* All are in bytes, but for `dims` and `box`. */
typedef struct {
    int64_t dims[MAX_TENSOR_RANK], box[MAX_TENSOR_RANK], strides[MAX_TENSOR_RANK];
    int64_t offset, swizzle, l2_promotion;
} PlannedTensorMap;

/* SEGOPS_ERR_RESOURCES names the rule that it breaks. An absent array has no map. */
int plan_tensor_map(Plan *plan, const KernelArg *passed, PlannedTensorMap *planned);

#endif
