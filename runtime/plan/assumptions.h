/* What a winner's checks took for granted, beside its code and the shapes: each precondition,
 * constraint on the shape, argument and derived axis of its space. A space may add to these. One
 * that drops or changes any may accept calls that the winner was never checked for. */
#ifndef RUNTIME_PLAN_ASSUMPTIONS_H
#define RUNTIME_PLAN_ASSUMPTIONS_H

#include "cache/record.h"
#include "runtime/space/space.h"

/* Appends a short hash of each, as a record's `assumes` has them. */
void assumptions_print(const Op *op, Buffer *text);
/* Whether the record was tuned for the op's code, on assumptions that still hold. `current` is
 * from assumptions_print(). */
bool record_is_current(const Record *record, const Op *op, const char *current);

/* Of the op's reference and tolerance; 0 for an op that was read without them. */
uint64_t op_reference_id(const Op *op);
uint64_t op_hash_tolerances(uint64_t hash, const Op *op);

#endif
