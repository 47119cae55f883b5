/* Verifies and times a request's configurations of a space, on the buffers of its case. */
#ifndef TUNER_MEASURE_MEASURE_H
#define TUNER_MEASURE_MEASURE_H

#include "tuner/measure/timer.h"
#include "tuner/measure/verify.h"

/* Plans and binds the launches. SEGOPS_ERR_RESOURCES and SEGOPS_ERR_COMPILE are their fault,
 * and SEGOPS_ERR_MEMORY the machine's. */
int launches_prepare(Harness *harness, const Buffers *buffers, const Request *request,
                     Launch *launches);
void launches_release(Harness *harness, const Request *request, Launch *launches);

/* Fills the reply's samples and warning. Calls `report_alive` before it launches one anew. */
int measure(Timer *timer, Buffers *buffers, const Request *request, Launch *launches,
            void (*report_alive)(void), Reply *reply, Result *result);

#endif
