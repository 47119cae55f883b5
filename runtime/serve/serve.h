/* What the typed calls share with segops_launch(). */
#ifndef RUNTIME_SERVE_SERVE_H
#define RUNTIME_SERVE_SERVE_H

#include "runtime/plan/plan.h"

/* The plan that a launch of this shape would use, to read its sizes from. */
int serve_copy_plan(segops_op *op, const int64_t *shape, size_t axes, Plan *plan);

#endif
