/* Every legal configuration in order, the last parameter changing fastest. */
#include "tuner/search/strategy.h"

static bool propose(void *state, History *history, Config *config) {
    (void)state;
    return history_next_untried(history, INT64_MAX, config);
}

const Strategy exhaustive_strategy = {.name = "exhaustive", .propose = propose};
