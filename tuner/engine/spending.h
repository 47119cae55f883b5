/* How long a search goes on where nobody has set its budget, and how long it waits for a compile.
 */
#ifndef TUNER_ENGINE_SPENDING_H
#define TUNER_ENGINE_SPENDING_H

#include "tuner/engine/tuning.h"

/* The trials that are worth making unless one of them moves the best, and what will then have
 * stopped the search: "settled", "floor" or "limit". The first `old_count` candidates were tried in
 * a space that has changed since, and do not count. */
int64_t spending_trials_left(Tuning *tuning, size_t old_count, const char **stopped);
/* The seconds after which a compile is far slower than the leaders' were; or INFINITY. */
double spending_compile_patience(const Tuning *tuning);

#endif
