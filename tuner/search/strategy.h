/* What a strategy sees of a search. A new strategy is one file and a row in search.c. */
#ifndef TUNER_SEARCH_STRATEGY_H
#define TUNER_SEARCH_STRATEGY_H

#include "tuner/search/walk.h"

typedef struct {
    const SearchSpace *space;
    Rng rng;
    ConfigSet trials; /* all that was asked for or told */
    double *costs;    /* of each trial; NAN until it is told */
    Walk walk;
    Config reached; /* the last that the walk found; all before it have been tried */
    bool has_reached;
} History;

typedef struct {
    const char *name;
    /* Optional, for a strategy with state. `create` returns NULL when memory runs out. */
    void *(*create)(History *history);
    void (*destroy)(void *state);
    /* Finds a legal configuration that is not among the trials, and becomes the next of them. */
    bool (*propose)(void *state, History *history, Config *config);
} Strategy;

extern const Strategy exhaustive_strategy, model_strategy, random_strategy;

/* An untried configuration: the first in order that `work` checks reach, or any. */
bool history_next_untried(History *history, int64_t work, Config *config);
bool history_draw_untried(History *history, Config *config);

#endif
