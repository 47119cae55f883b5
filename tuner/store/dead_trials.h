/* Clearing a trial log of what no run or report will use again. */
#ifndef TUNER_STORE_DEAD_TRIALS_H
#define TUNER_STORE_DEAD_TRIALS_H

#include "tuner/store/freshness.h"
#include "tuner/store/listing.h"

/* A trial is dead when its code is neither that of a space at hand, nor that of a record which
 * stays, nor the last that an absent project tuned. `listing` has the records from before they were
 * pruned. A tuner may append to the log meanwhile. */
int dead_trials_remove(const char *cache_path, const Listing *listing, const Projects *projects,
                       bool dry_run, size_t *count);

#endif
