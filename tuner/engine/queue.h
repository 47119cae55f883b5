/* Candidates that compile while others are measured. */
#ifndef TUNER_ENGINE_QUEUE_H
#define TUNER_ENGINE_QUEUE_H

#include "tuner/engine/tuning.h"

enum { QUEUE_CAPACITY = 256 };

typedef struct {
    Config config;
    BinaryList binaries;
    bool is_cheap; /* it needed no compile of its own */
} Queued;

/* Start from {.tuning = ...}. */
typedef struct {
    Tuning *tuning;
    Queued items[QUEUE_CAPACITY]; /* the oldest first */
    int count;
    int compiles_ended; /* in the whole run, when it last looked */
} Queue;

/* There must be room. */
void queue_add(Queue *queue, const Config *config, bool is_cheap);
bool queue_has_cheap(const Queue *queue);
/* Takes the oldest that has compiled, or has taken longer than the patience. COMPILES_PENDING if
 * there is none. A cheap one must be among the first `wanted`, or it would always push in. */
Compiles queue_take(Queue *queue, int64_t wanted, double patience_seconds, Config *config);
/* Returns when a compile has ended, or after a moment. */
void queue_pause(Queue *queue);
/* Ends the compiles of those that are left. */
void queue_close(Queue *queue);

#endif
