/* GPU times from CUPTI's activity records. */
#ifndef TUNER_MEASURE_CUPTI_H
#define TUNER_MEASURE_CUPTI_H

#include "base/error.h"

#include <stdbool.h>

/* Fails with the reason where CUPTI is missing or refuses. */
int cupti_start(void);
/* Leaves CUPTI to a profiler, also after a start that failed. */
void cupti_stop(void);
/* Once the GPU is idle: the microseconds of each sample since the last call. A sample runs from
 * the first start to the last end of what follows the harness's start kernel, less the idle time
 * between them if `without_gaps`. SEGOPS_ERR_DATA if the records cannot be trusted or there are not
 * `count` samples. */
int cupti_collect(int count, bool without_gaps, double *us);
/* The kernels, copies and fills in the last sample that was collected. */
int cupti_last_launches(void);

#endif
