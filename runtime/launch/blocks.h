/* Stream-ordered memory for a GPU without memory pools: plain allocations that are kept, and
 * passed on once an event shows that their last user has finished. */
#ifndef RUNTIME_LAUNCH_BLOCKS_H
#define RUNTIME_LAUNCH_BLOCKS_H

#include "runtime/cuda/driver.h"

/* `context` is the id of the current one. Thread-safe. */
int blocks_allocate(unsigned long long context, size_t bytes, CUstream stream, CUdeviceptr *memory);
int blocks_free(unsigned long long context, CUdeviceptr memory, CUstream stream);

#endif
