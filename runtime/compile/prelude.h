/* What NVRTC lacks of the C library: the parts that kernels commonly use. */
#ifndef RUNTIME_COMPILE_PRELUDE_H
#define RUNTIME_COMPILE_PRELUDE_H

#include "base/buffer.h"
#include "runtime/space/source.h"

/* Stand-ins for <stdint.h>, <cfloat> and the like. */
extern const Bundle standard_headers;

/* Appends INFINITY, NAN, and the fixed-width integers that the source does not declare itself. */
void prelude_append(const Source *source, Buffer *text);

#endif
