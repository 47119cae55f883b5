/* Runs the host function of a `call` step. */
#ifndef RUNTIME_LAUNCH_CALL_H
#define RUNTIME_LAUNCH_CALL_H

#include "runtime/launch/kernel.h"

/* Loads the library in kernel->info, which then stays. Each load has static variables of its own.
 */
int call_load(Kernel *kernel);
/* All the work that the function queues comes after what `stream` holds, and before what it gets
 * next. SEGOPS_ERR_RESOURCES if a launch of the function did not fit, and SEGOPS_ERR_CUDA for any
 * other failure. */
int call_run(const Plan *plan, PlannedStep *planned, CUstream stream);

#endif
