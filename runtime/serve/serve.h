/* What the typed calls share with segops_launch(). */
#ifndef RUNTIME_SERVE_SERVE_H
#define RUNTIME_SERVE_SERVE_H

#include "runtime/launch/context.h"
#include "runtime/plan/plan.h"

/* Takes `bytes` of scratch as segops_scratch describes. Sets `pooled` where the caller must pass
 * the memory to context_free(). */
int scratch_take(const Context *context, const segops_scratch *scratch, size_t bytes,
                 CUstream stream, CUdeviceptr *memory, bool *pooled);

/* The plan that a launch of this shape would use, to read its sizes from. */
int serve_copy_plan(segops_op *op, const int64_t *shape, size_t axes, Plan *plan);

#endif
