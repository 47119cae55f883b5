#include "tuner/engine/queue.h"

#include "tuner/process/system.h"

#include <stdlib.h>
#include <string.h>

static const double POLL_SECONDS = 0.005;

void queue_add(Queue *queue, const Config *config, bool is_cheap) {
    Queued *item = &queue->items[queue->count++];
    *item = (Queued){.config = *config, .is_cheap = is_cheap};
    tuning_prepare(queue->tuning, config, &item->binaries);
}

bool queue_has_cheap(const Queue *queue) {
    for (int i = 0; i < queue->count; i++)
        if (queue->items[i].is_cheap)
            return true;
    return false;
}

static Compiles poll(const Queue *queue, const Queued *item, double patience_seconds) {
    const Evaluator *evaluator = queue->tuning->evaluator;
    if (evaluator->is_compiling &&
        evaluator->is_compiling(evaluator->self, queue->tuning->problem, &item->config))
        return COMPILES_PENDING;
    if (!item->binaries.count)
        return COMPILES_DONE;
    return compiler_pool_poll(evaluator->pool, &item->binaries, patience_seconds);
}

Compiles queue_take(Queue *queue, int64_t wanted, double patience_seconds, Config *config) {
    for (Queued *item = queue->items; item < queue->items + queue->count; item++) {
        if (item->is_cheap && item - queue->items >= wanted)
            continue;
        Compiles compiles = poll(queue, item, patience_seconds);
        if (compiles == COMPILES_PENDING)
            continue;
        *config = item->config;
        free((void *)item->binaries.items);
        memmove(item, item + 1, (size_t)(queue->items + --queue->count - item) * sizeof *item);
        return compiles;
    }
    return COMPILES_PENDING;
}

void queue_pause(Queue *queue) {
    CompilerPool *pool = queue->tuning->evaluator->pool;
    if (pool)
        compiler_pool_pause(pool, &queue->compiles_ended);
    else
        sleep_seconds(POLL_SECONDS);
}

void queue_close(Queue *queue) {
    for (Queued *item = queue->items; item < queue->items + queue->count; item++) {
        poll(queue, item, 0);
        free((void *)item->binaries.items);
    }
    queue->count = 0;
}
