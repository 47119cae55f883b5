/* What the typed calls that take a segops_segments share. */
#ifndef RUNTIME_OPS_SEGMENT_H
#define RUNTIME_OPS_SEGMENT_H

#include "runtime/ops/typed.h"

/* Fails, in the name of `op`, unless `segments` has either offsets or ids, of an index type. */
int segments_check(const char *op, const segops_segments *segments, int64_t rows);
int segments_check_index_type(const char *op, segops_type type);
int segments_check_reduction(const char *op, segops_reduction how);

/* The largest of 2, 4, 8 and 16 that divides every address that was ORed into `addresses`. */
int64_t segments_alignment(uintptr_t addresses);

/* `fill`, in the type that accumulates the call's. */
typedef union {
    float f32;
    double f64;
    int32_t i32;
    int64_t i64;
} Fill;

int segments_convert_fill(const void *given, segops_type type, Fill *fill);

#endif
