/* What the typed calls that take a segops_segments share. */
#ifndef RUNTIME_OPS_SEGMENT_H
#define RUNTIME_OPS_SEGMENT_H

#include "runtime/ops/typed.h"

/* Fails, in the name of `op`, unless `segments` has either offsets or ids, of an index type. */
int segments_check(const char *op, const segops_segments *segments, int64_t rows);

#endif
