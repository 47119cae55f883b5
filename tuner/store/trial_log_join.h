/* Joining the trial logs (tuner/store/trial_log.h) of merged caches. */
#ifndef TUNER_STORE_TRIAL_LOG_JOIN_H
#define TUNER_STORE_TRIAL_LOG_JOIN_H

#include <stddef.h>

/* Appends to the target's log each line of the sources' logs that it lacks, in their order. All
 * paths are those of caches. A tuner may append to the same log meanwhile. */
int trial_log_join(char *const *sources, size_t source_count, const char *target, size_t *added);

#endif
