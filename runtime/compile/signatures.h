/* The trailers of a binary: a layout, then its kernels' parameter types. It may lack either. */
#ifndef RUNTIME_COMPILE_SIGNATURES_H
#define RUNTIME_COMPILE_SIGNATURES_H

#include "runtime/compile/cubin.h"

/* Add each kernel to an empty buffer, then finish it. */
void signatures_add(const KernelInfo *kernel, const ParamType *types, Buffer *list);
void signatures_finish(Buffer *list);

typedef enum { TRAILER_LAYOUT, TRAILER_TYPES } Trailer;
void trailer_append(Trailer kind, const Buffer *contents, Buffer *binary);

/* These take any bytes. If such a trailer ends them, the first takes it off `bytes` and returns the
 * size of its contents, which start there. */
size_t trailer_take(Trailer kind, const char *binary, size_t *bytes);
const ParamType *signatures_find(const char *list, size_t bytes, const KernelInfo *kernel);

#endif
