/* Coverage: the calls for which a stored winner was verified, as a record's `verified` has them. */
#ifndef RUNTIME_PLAN_COVERAGE_H
#define RUNTIME_PLAN_COVERAGE_H

#include "cache/record.h"
#include "runtime/plan/bucket.h"

/* In place of boxes: the space was `always_right`; the winner never ran on a GPU; it proved wrong.
 */
#define VERIFIED_VOUCHED "vouched"
#define VERIFIED_NOWHERE "nowhere"
#define VERIFIED_WITHDRAWN "withdrawn"

/* What one axis may be. A box is a range for each of an op's axes. */
typedef struct {
    int64_t low, high, multiple_of; /* of a size */
    uint64_t values;                /* of a choice: a bit for each position */
} Range;

typedef struct {
    Range *ranges;
    int box_count;
} Coverage;

/* The box of the one shape in `env`. It leaves derived sizes open, as the others decide them. */
void box_around(const Op *op, const Env *env, Range *box);
bool box_holds(const Op *op, const Range *box, const Env *env);
/* Appends "[dtype=f32,how=sum|max,n=0..4096/4]", where 4 divides each n. */
void box_print(const Op *op, const Range *box, Buffer *text);

/* Reads a record's boxes, of which those for other axes than the op's are left out. A record of
 * format 1 names none, and gets its own bucket up to the sizes that it was tuned at. */
int coverage_read(const Buckets *buckets, const Gpu *gpu, const Record *record, Arena *arena,
                  Coverage *coverage);
bool coverage_holds(const Op *op, const Coverage *coverage, const Env *env);

#endif
