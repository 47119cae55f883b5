/* What the typed calls share with segops_launch(). */
#ifndef RUNTIME_SERVE_SERVE_H
#define RUNTIME_SERVE_SERVE_H

#include "runtime/launch/context.h"

/* Takes `bytes` of scratch as segops_scratch describes. Sets `pooled` where the caller must pass
 * the memory to context_free(). */
int scratch_take(const Context *context, const segops_scratch *scratch, size_t bytes,
                 CUstream stream, CUdeviceptr *memory, bool *pooled);

#endif
