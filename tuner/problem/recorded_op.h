/* An op that is timed on a recorded call's inputs. Its own data sets still check each candidate,
 * since the winner will serve other inputs too. */
#ifndef TUNER_PROBLEM_RECORDED_OP_H
#define TUNER_PROBLEM_RECORDED_OP_H

#include "base/arena.h"
#include "runtime/plan/plan.h"

/* `plan` has the call's arguments, and `folder` is as SEGOPS_RECORD_DATA writes one. Fails if the
 * two do not agree. */
int recorded_op_make(const Plan *plan, const char *folder, Arena *memory, const Op **op);

#endif
