#include "tuner/search/strategy.h"

/* In legality checks. The last bounds the wait, to seconds, in a vast space with nothing legal. */
enum { FIRST_EFFORT = 1 << 10, LAST_EFFORT = 1 << 21 };

/* The caller may pass over what it gets, so the walk goes on only once that has been tried. */
bool history_next_untried(History *history, int64_t work, Config *config) {
    while (!history->has_reached || config_set_has(&history->trials, &history->reached)) {
        history->has_reached = walk_next(history->space, &history->walk, &work, &history->reached);
        if (!history->has_reached)
            return false;
    }
    *config = history->reached;
    return true;
}

static bool has_tried_all(const History *history) {
    return history->walk.finished && !history->has_reached;
}

/* Sampling reaches all over a vast space, and only walking shows that nothing is left. */
bool history_draw_untried(History *history, Config *config) {
    for (int64_t effort = FIRST_EFFORT; effort <= LAST_EFFORT && !has_tried_all(history);
         effort *= 2) {
        for (int64_t work = effort; walk_sample(history->space, &history->rng, &work, config);)
            if (!config_set_has(&history->trials, config))
                return true;
        if (history_next_untried(history, effort, config))
            return true;
    }
    return false;
}
