/* Finds the parts of the CUDA Toolkit that are used at run time. Never loads the driver. */
#ifndef RUNTIME_CUDA_TOOLKIT_H
#define RUNTIME_CUDA_TOOLKIT_H

#include "base/buffer.h"

/* dlopen()s "nvrtc" or "cupti" of CUDA 13 or 12, or returns NULL with the error set.
 * SEGOPS_NVRTC or SEGOPS_CUPTI, if set, names the only file that is tried. */
void *toolkit_open(const char *name);
/* Appends the path of nvcc: $NVCC, else the one in CUDA_HOME or CUDA_PATH, on PATH, or in a usual
 * folder. SEGOPS_ERR_NO_COMPILER if there is none. */
int toolkit_find_nvcc(Buffer *path);

/* Rules out toolkits of a later major version than the driver's, which could not load their
 * code. 0 lifts the limit. */
void toolkit_limit_major(int major);
bool toolkit_allows_major(int major);

#endif
