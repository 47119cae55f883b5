/* Queues the steps of a bound plan. Neither function waits, or allocates or locks but as
 * copies_claim() says, or as the function of a call does. */
#ifndef RUNTIME_LAUNCH_ISSUE_H
#define RUNTIME_LAUNCH_ISSUE_H

#include "runtime/launch/kernel.h"

/* Refuses null, misaligned and overlapping arrays, and a list that differs from the shape. */
int issue_check(const Plan *plan, const void *const *args);
/* `args` is as segops_launch() takes it; `scratch` has plan->scratch_bytes. */
int issue_plan(Plan *plan, const void *const *args, CUdeviceptr scratch, CUstream stream);

#endif
