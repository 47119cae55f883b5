#include "base/error.h"
#include "tuner/search/strategy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const Strategy *const strategies[] = {&exhaustive_strategy, &model_strategy,
                                             &random_strategy};

/* A larger budget is one of time, or none: counting up to it would delay the start. */
enum { MAX_COUNTED = 1 << 17, MAX_SAMPLED = 1 << 12 };

struct search {
    History history;
    size_t cost_capacity;
    const Strategy *strategy;
    void *state;
    ConfigSet suggestions;
    size_t next_suggestion;
};

static bool budget_covers(const SearchSpace *space, int64_t budget) {
    double combinations = 1;
    for (int i = 0; i < space->dimension_count; i++)
        combinations *= space->dimensions[i].value_count;
    if (combinations <= (double)budget && combinations <= (double)INT32_MAX)
        return true;
    if (budget <= 0)
        return false;
    size_t limit = budget < MAX_COUNTED ? (size_t)budget : MAX_COUNTED;
    ConfigSet all = {.width = space->dimension_count};
    bool is_large = limit <= MAX_SAMPLED && walk_collect(space, &(Rng){0}, 2 * limit + 2, &all);
    config_set_free(&all);
    bool covers = !is_large && walk_list(space, limit, &all);
    config_set_free(&all);
    return covers;
}

static int choose_strategy(const SearchSpace *space, const SearchOptions *options,
                           const Strategy **strategy) {
    if (!options->strategy) {
        *strategy = budget_covers(space, options->budget) ? &exhaustive_strategy : &model_strategy;
        return SEGOPS_OK;
    }
    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        *strategy = strategies[i];
        if (strcmp(strategies[i]->name, options->strategy) == 0)
            return SEGOPS_OK;
    }
    return FAIL(SEGOPS_ERR_ARGUMENT, "unknown strategy '%s'; use exhaustive, model or random",
                options->strategy);
}

static int check_dimensions(const SearchSpace *space) {
    if (space->dimension_count < 0 || space->dimension_count > MAX_PARAMS)
        return FAIL(SEGOPS_ERR_ARGUMENT, "a search takes up to %d parameters", MAX_PARAMS);
    for (int i = 0; i < space->dimension_count; i++) {
        int count = space->dimensions[i].value_count;
        if (count < 1 || count > MAX_PARAM_VALUES)
            return FAIL(SEGOPS_ERR_ARGUMENT, "a parameter takes 1 to %d values, not %d",
                        MAX_PARAM_VALUES, count);
    }
    return SEGOPS_OK;
}

int search_create(const SearchSpace *space, const SearchOptions *options, Search **search) {
    *search = NULL;
    const Strategy *strategy;
    TRY(check_dimensions(space));
    TRY(choose_strategy(space, options, &strategy));
    Search *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_MEMORY();
    made->history = (History){.space = space,
                              .rng.seed = hash_word(0, options->seed),
                              .trials.width = space->dimension_count};
    made->suggestions.width = space->dimension_count;
    made->strategy = strategy;
    if (strategy->create)
        made->state = strategy->create(&made->history);
    if (strategy->create && !made->state) {
        free(made);
        return FAIL_MEMORY();
    }
    *search = made;
    return SEGOPS_OK;
}

void search_free(Search *search) {
    if (!search)
        return;
    if (search->state)
        search->strategy->destroy(search->state);
    config_set_free(&search->suggestions);
    config_set_free(&search->history.trials);
    free(search->history.costs);
    free(search);
}

const char *search_strategy(const Search *search) { return search->strategy->name; }

void search_suggest(Search *search, const Config *config) {
    Config settled = *config;
    if (walk_admit(search->history.space, &settled))
        config_set_add(&search->suggestions, &settled);
}

static bool record(Search *search, const Config *config, double cost) {
    History *history = &search->history;
    if (history->trials.count == search->cost_capacity) {
        size_t capacity = 2 * search->cost_capacity + 1;
        double *costs = realloc(history->costs, capacity * sizeof *costs);
        if (!costs)
            return false;
        history->costs = costs;
        search->cost_capacity = capacity;
    }
    ptrdiff_t number = config_set_add(&history->trials, config);
    if (number >= 0)
        history->costs[number] = cost;
    return number >= 0;
}

static bool take_suggestion(Search *search, Config *config) {
    while (search->next_suggestion < search->suggestions.count) {
        *config = config_set_get(&search->suggestions, search->next_suggestion++);
        if (!config_set_has(&search->history.trials, config))
            return true;
    }
    return false;
}

bool search_ask(Search *search, Config *config) {
    bool found = take_suggestion(search, config) ||
                 search->strategy->propose(search->state, &search->history, config);
    return found && record(search, config, NAN);
}

void search_tell(Search *search, const Config *config, double cost) {
    record(search, config, cost > 0 ? cost : INFINITY);
}
