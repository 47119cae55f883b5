/* The evaluator that needs no GPU: it offers only the trials of a log, as they went then. */
#ifndef TUNER_EVAL_FROM_LOG_H
#define TUNER_EVAL_FROM_LOG_H

#include "tuner/engine/evaluator.h"
#include "tuner/store/history.h"

typedef struct {
    Config config;
    const Trial *trial;
} LoggedTrial;

/* Must not move. */
typedef struct {
    const History *history;
    LoggedTrial *trials; /* those of the bucket at hand that are legal in its space */
    size_t count;
    Evaluator evaluator;
} LogEvaluator;

void log_evaluator_init(LogEvaluator *self, const History *history);
void log_evaluator_close(LogEvaluator *self);

#endif
