/* Fits the default tolerance to each element of the outputs, by running the reference on slightly
 * changed inputs. Without that, an element may only be off by a share of its own size. */
#ifndef TUNER_MEASURE_CALIBRATE_H
#define TUNER_MEASURE_CALIBRATE_H

#include "tuner/measure/verify.h"

/* Where the reference is files, `stand_in` runs in its place, each time after `report_alive`;
 * otherwise both are NULL. Leaves inputs and outputs as they were. After an error, the buffers are
 * of no more use. */
int calibrate(Harness *harness, Buffers *buffers, Launch *stand_in, void (*report_alive)(void));
int calibration_forget(Harness *harness, Buffers *buffers);

#endif
