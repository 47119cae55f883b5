/* Checks what a launch did: its outputs, and that it wrote nothing else. */
#ifndef TUNER_MEASURE_VERIFY_H
#define TUNER_MEASURE_VERIFY_H

#include "tuner/measure/launch.h"

typedef enum {
    RESULT_RIGHT,
    RESULT_WRONG,
    RESULT_DAMAGED /* an input or a guard has changed, and the buffers are of no more use */
} ResultKind;

typedef struct {
    ResultKind kind;
    bool may_be_rounding;             /* calibration could show that it is right */
    double error;                     /* the largest, relative to the scale of the outputs there */
    uint64_t digest;                  /* of the elements that are wrong */
    char reason[ERROR_MESSAGE_BYTES]; /* unless it is right */
} Result;

/* These note the checksums that later checks compare: the first before the reference runs, and the
 * second after it, which also checks its run. */
int verify_seal_inputs(Harness *harness, Buffers *buffers);
int verify_seal(Harness *harness, Buffers *buffers);
/* Poisons outputs and scratch. */
int verify_before(Harness *harness, const Buffers *buffers, const Launch *launch);
/* Finishes the launch, and waits for the GPU. */
int verify_after(Harness *harness, Buffers *buffers, const Launch *launch, Result *result);
/* The same for the outputs alone. */
int verify_outputs(Harness *harness, Buffers *buffers, Result *result);
/* Runs the launch, or the reference if it is NULL, with in-place arguments as they are. */
int verify_launch(Harness *harness, Buffers *buffers, Launch *launch);

#endif
