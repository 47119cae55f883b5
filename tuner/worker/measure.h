/* Answers one request: verifies and times its rivals in a scene. */
#ifndef TUNER_WORKER_MEASURE_H
#define TUNER_WORKER_MEASURE_H

#include "tuner/worker/stopwatch.h"

/* Plans and binds the rivals. SEGOPS_ERR_RESOURCES and SEGOPS_ERR_COMPILE are their fault,
 * and SEGOPS_ERR_MEMORY the machine's. */
int rivals_prepare(Harness *harness, const Scene *scene, const Request *request, Rival *rivals);
void rivals_release(Harness *harness, const Request *request, Rival *rivals);

/* Fills the reply's samples and warning. Calls `report_alive` before it launches a rival anew. */
int measure(Stopwatch *stopwatch, Scene *scene, const Request *request, Rival *rivals,
            void (*report_alive)(void), Reply *reply, Result *result);

#endif
