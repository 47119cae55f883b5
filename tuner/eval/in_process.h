/* The evaluator for a program's own function: its callbacks run on the calling thread, on its data.
 */
#ifndef TUNER_EVAL_IN_PROCESS_H
#define TUNER_EVAL_IN_PROCESS_H

#include "tuner/engine/evaluator.h"
#include "tuner/measure/timer.h"
#include "tuner/segtune.h"

struct segtune_config {
    const Op *op;
    Config config;
};

/* Must not move. */
typedef struct {
    segtune_callbacks callbacks;
    Method method;
    Entered entered;
    Harness harness;
    Timer timer;
    bool has_timer;
    bool has_faulted; /* so the context is of no more use */
    Evaluator evaluator;
} ProcessEvaluator;

/* Takes the thread's CUDA context. `self` starts zeroed; close it even after a failure. */
int process_evaluator_open(ProcessEvaluator *self, const segtune_callbacks *callbacks,
                           Method method);
void process_evaluator_close(ProcessEvaluator *self);

#endif
