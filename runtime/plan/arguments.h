/* What plan.c and match.c need from arguments.c. */
#ifndef RUNTIME_PLAN_ARGUMENTS_H
#define RUNTIME_PLAN_ARGUMENTS_H

#include "runtime/plan/plan.h"

/* Gives the outputs that depend on the parameters in plan->env their whole size. */
int plan_varying_outputs(Plan *plan);
/* Stands in for the real batches, whose lengths only the call knows. */
Batch plan_average_batch(const Plan *plan, int64_t batch);

#endif
