/* The evaluator for a space's own kernels: it compiles them on all cores, and runs them in a worker
 * process on inputs that it generates, so a fault or a hang costs one candidate. */
#ifndef TUNER_EVAL_IN_WORKER_H
#define TUNER_EVAL_IN_WORKER_H

#include "tuner/engine/evaluator.h"
#include "tuner/eval/device.h"

/* Must not move. */
typedef struct {
    Device device;
    Evaluator evaluator;
} WorkerEvaluator;

/* For a device that has been greeted. */
void worker_evaluator_init(WorkerEvaluator *self, CompilerPool *pool);

#endif
