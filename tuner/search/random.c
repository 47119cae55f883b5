/* The yardstick: uniform draws without repeats. A space too large to list is sampled. */
#include "tuner/search/strategy.h"

#include <stdlib.h>

enum { MAX_LISTED = 1 << 15, PROBES = 2048, FEWEST_REPEATS = 16 };

typedef struct {
    ConfigSet listed;
    size_t left;
    uint16_t undrawn[MAX_LISTED];
} Urn;

/* Samples of a space that can be listed repeat themselves, some 60 times or more. */
static bool may_be_small(History *history) {
    ConfigSet sample = {.width = history->space->dimension_count};
    walk_collect(history->space, &history->rng, PROBES, &sample);
    size_t repeats = PROBES - sample.count;
    config_set_free(&sample);
    return repeats >= FEWEST_REPEATS;
}

static void *create(History *history) {
    Urn *urn = calloc(1, sizeof *urn);
    if (!urn)
        return NULL;
    urn->listed.width = history->space->dimension_count;
    if (may_be_small(history))
        walk_list(history->space, MAX_LISTED, &urn->listed);
    for (; urn->left < urn->listed.count; urn->left++)
        urn->undrawn[urn->left] = (uint16_t)urn->left;
    return urn;
}

static void destroy(void *state) {
    Urn *urn = state;
    config_set_free(&urn->listed);
    free(urn);
}

static bool propose(void *state, History *history, Config *config) {
    Urn *urn = state;
    while (urn->left > 0) {
        size_t at = rng_below(&history->rng, urn->left);
        *config = config_set_get(&urn->listed, urn->undrawn[at]);
        urn->undrawn[at] = urn->undrawn[--urn->left];
        if (!config_set_has(&history->trials, config))
            return true;
    }
    return urn->listed.count == 0 && history_draw_untried(history, config);
}

const Strategy random_strategy = {"random", create, destroy, propose};
