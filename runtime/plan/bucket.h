/* Buckets: the ranges of shapes that share a winner. */
#ifndef RUNTIME_PLAN_BUCKET_H
#define RUNTIME_PLAN_BUCKET_H

#include "runtime/plan/shape.h"

/* All the buckets of one op on one GPU. They are numbered with the last axis running fastest. */
typedef struct {
    const Op *op;
    size_t count;
    int parts[MAX_AXES]; /* 1 for an axis that is not keyed */
    /* The last edge only says where the open-ended bucket is tuned. */
    int64_t edges[MAX_AXES][MAX_AXIS_VALUES];
} Buckets;

/* The inclusive bounds of each keyed axis. For a choice, both are its value's position. */
typedef struct {
    int64_t low[MAX_AXES], high[MAX_AXES];
} Bucket;

int buckets_make(const Op *op, const Gpu *gpu, Buckets *buckets);
/* The number of the bucket that holds the complete shape in `env`. */
size_t buckets_locate(const Buckets *buckets, const Env *env);
/* Which of its parts each axis is in. */
void buckets_parts(const Buckets *buckets, size_t index, int parts[MAX_AXES]);
Bucket buckets_get(const Buckets *buckets, size_t index);
/* A bucket that holds only the shape in `env`. */
Bucket bucket_around(const Op *op, const Env *env);

/* Appends "dtype=i32,n=16385..131072,bins=8193..", as records are keyed. */
void bucket_print(const Op *op, const Bucket *bucket, Buffer *text);
/* Reads that form, perhaps from another version of the space: an axis that the text lacks gets
 * bounds of -1, and one that the op lacks is ignored. False if the op has no such bucket at all. */
bool bucket_parse(const Op *op, const char *text, Bucket *bucket);
bool bucket_equal(const Op *op, const Bucket *a, const Bucket *b);
/* Summed over the axes, in doublings. Types of one size are near each other. */
double bucket_distance(const Op *op, const Bucket *a, const Bucket *b);
double bucket_axis_distance(const Op *op, int i, const Bucket *a, const Bucket *b);

#endif
