/* The evaluator for a program's own function: its callbacks run on the calling thread, on its data.
 */
#ifndef TUNER_EVAL_IN_PROCESS_H
#define TUNER_EVAL_IN_PROCESS_H

#include "tuner/engine/evaluator.h"
#include "tuner/eval/live_arrays.h"
#include "tuner/measure/timer.h"

/* Must not move. */
typedef struct {
    segtune_callbacks callbacks;
    Method method;
    Entered entered;
    Harness harness;
    Timer timer;
    bool has_timer;
    bool has_faulted;         /* so the context is of no more use */
    bool is_candidates_error; /* of the request at hand */
    LiveArrays live;
    uint16_t *listed; /* sorted */
    /* The idle processes on this GPU. */
    unsigned (*count_waiting)(const void *turn);
    const void *turn;
    Evaluator evaluator;
} ProcessEvaluator;

/* Takes the thread's CUDA context. `self` starts zeroed; close it even after a failure. */
int process_evaluator_open(ProcessEvaluator *self, const segtune_callbacks *callbacks,
                           Method method);
void process_evaluator_close(ProcessEvaluator *self);

#endif
