/* The end of a binary, which lists its kernels' parameter types. A binary may lack it. */
#ifndef RUNTIME_COMPILE_SIGNATURES_H
#define RUNTIME_COMPILE_SIGNATURES_H

#include "runtime/compile/cubin.h"

/* Add each kernel to an empty buffer, then finish it. */
void signatures_add(const KernelInfo *kernel, const ParamType *types, Buffer *list);
void signatures_finish(Buffer *list);

/* These take any bytes. The first gives the size of the list that ends them, or 0. */
size_t signatures_bytes(const char *binary, size_t bytes);
const ParamType *signatures_find(const char *list, size_t bytes, const KernelInfo *kernel);

#endif
