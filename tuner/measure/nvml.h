/* What NVML says about the GPU that is being tuned. Nothing here changes a setting. */
#ifndef TUNER_MEASURE_NVML_H
#define TUNER_MEASURE_NVML_H

#include "base/error.h"

#include <stdbool.h>

/* Finds the GPU by its UUID, since NVML numbers devices in another order than CUDA. */
int nvml_open(int device);
/* The driver's version; without NVML, that of its CUDA. */
void nvml_driver_version(char *text, size_t size);
/* The disturbances that cannot be seen on this GPU, as a phrase; or NULL. */
const char *nvml_unwatched(void);
/* "throttled", "shared" or NULL; also NULL without NVML. Running at the power limit counts as
 * throttled only with `mind_power_cap`. `own_processes` on the GPU are the tuner's. */
const char *nvml_disturbance(bool mind_power_cap, unsigned own_processes);
/* The energy counter, which moves only a few times a second. */
int nvml_joules(double *joules);

#endif
