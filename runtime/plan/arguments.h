/* What plan.c and match.c need from arguments.c. */
#ifndef RUNTIME_PLAN_ARGUMENTS_H
#define RUNTIME_PLAN_ARGUMENTS_H

#include "runtime/plan/plan.h"

int plan_argument(Plan *plan, int index);
/* Stands in for the real batches, whose lengths only the call knows. */
Batch plan_average_batch(const Plan *plan, int64_t batch);

#endif
