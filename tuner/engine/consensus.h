/* Where a space has no reference, the default is trusted only while most candidates do not agree on
 * another result. */
#ifndef TUNER_ENGINE_CONSENSUS_H
#define TUNER_ENGINE_CONSENSUS_H

#include "tuner/engine/tune_bucket.h"

/* Runs the candidates anew, so logged ones count too. SEGOPS_ERR_DATA names the difference. */
int consensus_check(Tuning *tuning);

#endif
