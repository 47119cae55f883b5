#include "tuner/search/strategy.h"

/* In legality checks. The last bounds the wait, to seconds, in a vast space with nothing legal. */
enum { FIRST_EFFORT = 1 << 10, LAST_EFFORT = 1 << 21 };

bool history_next_untried(History *history, int64_t work, Config *config) {
    while (walk_next(history->space, &history->walk, &work, config))
        if (!config_set_has(&history->trials, config))
            return true;
    return false;
}

/* Sampling reaches all over a vast space, and only walking shows that nothing is left. */
bool history_draw_untried(History *history, Config *config) {
    for (int64_t effort = FIRST_EFFORT; effort <= LAST_EFFORT && !history->walk.finished;
         effort *= 2) {
        for (int64_t work = effort; walk_sample(history->space, &history->rng, &work, config);)
            if (!config_set_has(&history->trials, config))
                return true;
        if (history_next_untried(history, effort, config))
            return true;
    }
    return false;
}
