/* A site: one bucket, or one exact shape, with the shape at which it is timed. */
#ifndef TUNER_PROBLEM_SITE_H
#define TUNER_PROBLEM_SITE_H

#include "runtime/plan/bucket.h"
#include "runtime/plan/plan.h"

typedef struct {
    const Op *op;
    const Gpu *gpu;
    Bucket bucket;
    bool exact;
    size_t index; /* of the bucket */
    Shape shape;  /* where it is timed */
    int64_t bytes;
    const char *recording; /* the folder that `op` was made with by recorded_op_make(), or NULL */
    const char *key;       /* site_print(), once a job has the site */
} Site;

enum { SHRINK = 32 };

/* Where in a bucket a shape is made. */
typedef struct {
    int64_t points[MAX_AXES]; /* of keyed sizes; a position for a choice */
    bool at_tuning_point;     /* a keyed size's `at` replaces its point */
    int shrunk;               /* an axis that is divided by SHRINK, or -1 */
    uint32_t odd;             /* axes that are made odd */
    bool longest_tail;        /* by taking 1 off, where otherwise 3 are taken off a large size */
} Spot;

Spot upper_corner(const Buckets *buckets, size_t index, bool at_tuning_point);

/* SEGOPS_ERR_NOT_FOUND, with the reason, for a bucket that the space does not want tuned. */
int site_of_bucket(const Buckets *buckets, const Gpu *gpu, size_t index, Site *site);
/* Fails only for a bucket that has no valid shape to be tuned at. */
int site_of_any_bucket(const Buckets *buckets, const Gpu *gpu, size_t index, Site *site);
int site_of_shape(const Buckets *buckets, const Env *env, Site *site);
/* Appends the bucket or exact shape as records are keyed. */
void site_print(const Site *site, Buffer *text);
/* Binds a shape and sizes the arguments. */
int site_bind(const Site *site, const Shape *shape, Plan *plan);
int site_bind_spot(const Site *site, const Spot *spot, Plan *plan);

/* Such a data set exists at one shape only. */
bool data_reads_files(const Op *op, const DataSet *data);
/* The shape that a data set has in place of `shape`. False if it does not apply there. */
bool site_data_shape(const Buckets *buckets, const Site *site, const DataSet *data,
                     const Shape *shape, Plan *plan, Shape *own);
int64_t plan_argument_bytes(const Plan *plan);

typedef struct {
    double bytes, written_share;
} Traffic;

/* What a launch moves if it reads each input once, and writes each output once. */
Traffic plan_traffic(const Plan *plan);

#endif
