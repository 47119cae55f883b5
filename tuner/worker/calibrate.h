/* Fits the default tolerance to each element of the outputs, by running the reference on slightly
 * changed inputs. Without that, an element may only be off by a share of its own size. */
#ifndef TUNER_WORKER_CALIBRATE_H
#define TUNER_WORKER_CALIBRATE_H

#include "tuner/worker/verify.h"

/* Where the reference is files, `stand_in` runs in its place, each time after `report_alive`;
 * otherwise both are NULL. Leaves inputs and outputs as they were. After an error, the scene is of
 * no more use. */
int calibrate(Harness *harness, Scene *scene, Rival *stand_in, void (*report_alive)(void));
int calibration_forget(Harness *harness, Scene *scene);

#endif
