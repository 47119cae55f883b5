/* The scratch of one launch: the caller's, or the library's own. */
#ifndef RUNTIME_LAUNCH_SCRATCH_H
#define RUNTIME_LAUNCH_SCRATCH_H

#include "runtime/launch/context.h"
#include "runtime/plan/plan.h"

typedef struct {
    CUdeviceptr memory;
    enum { FROM_CALLER, FROM_POOL, FROM_BLOCKS } source;
} TakenScratch;

/* Takes `bytes` of scratch as segops_scratch describes. Sets `pooled` where the caller must pass
 * the memory to context_free(). */
int scratch_take(const Context *context, const segops_scratch *scratch, size_t bytes,
                 CUstream stream, CUdeviceptr *memory, bool *pooled);

/* Takes what the plan needs, and what can be had of its optional array, whose count it sets. */
int scratch_take_for(Plan *plan, const Context *context, const segops_scratch *scratch,
                     CUstream stream, TakenScratch *taken);
/* Once the launch is queued. */
int scratch_return(const Context *context, const TakenScratch *taken, CUstream stream);

#endif
