/* Checks a bucket's checks: that they can fail, and that a default deserves to be the reference.
 * Neither function keeps state, or does anything where logged trials stand in for the GPU. */
#ifndef TUNER_ENGINE_SANITY_H
#define TUNER_ENGINE_SANITY_H

#include "tuner/engine/tune_bucket.h"

/* Before the search. SEGOPS_ERR_DATA where a kernel that computes nothing would pass, or where
 * the reference reads outside an input. */
int sanity_before(Tuning *tuning);
/* After the rematch; `winner` may be NULL. SEGOPS_ERR_DATA where most candidates agree with each
 * other against the default, or where the winner passed a tolerance that zeros would pass too. */
int sanity_after(Tuning *tuning, Candidate *winner);

#endif
