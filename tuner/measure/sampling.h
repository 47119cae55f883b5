/* Takes the samples that a request asks for: interleaved, and again where the GPU was disturbed. */
#ifndef TUNER_MEASURE_SAMPLING_H
#define TUNER_MEASURE_SAMPLING_H

#include "tuner/measure/timer.h"

/* `works` has one for each configuration, and the reply may hold a first sample already. Calls
 * `report_alive`, unless that is NULL, before it starts anew. */
int sampling_run(Timer *timer, const Launchable *works, const Request *request,
                 void (*report_alive)(void), Reply *reply);

#endif
