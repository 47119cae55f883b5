#include "tuner/search/walk.h"

#include <math.h>

enum {
    LIST_WORK_EACH = 32, /* checks for each configuration that a listing may hold */
    LIST_WORK_BASE = 1 << 16,
    COLLECT_WORK_EACH = 128,
    COUNT_WORK_BASE = 1 << 20,
    ESTIMATE_WORK = 1 << 18,
    BLIND_DRAWS = 4,
    BACKTRACKS = 8,
};

static bool check(const SearchSpace *space, const Config *config, int assigned, int64_t *work) {
    --*work;
    return space->is_legal(space->user, config, assigned);
}

/* Moves to the next value at this depth, or above it. */
static void skip_branch(const SearchSpace *space, Walk *walk) {
    while (++walk->config.at[walk->depth] >= space->dimensions[walk->depth].value_count) {
        walk->config.at[walk->depth] = 0;
        if (walk->depth == 0) {
            walk->finished = true;
            return;
        }
        walk->depth--;
    }
}

bool walk_next(const SearchSpace *space, Walk *walk, int64_t *work, Config *config) {
    if (space->dimension_count == 0 && !walk->finished) {
        walk->finished = true;
        *config = walk->config;
        return check(space, config, 0, work);
    }
    while (!walk->finished && *work > 0) {
        if (!check(space, &walk->config, walk->depth + 1, work)) {
            skip_branch(space, walk);
        } else if (walk->depth + 1 < space->dimension_count) {
            walk->depth++;
        } else {
            *config = walk->config;
            skip_branch(space, walk);
            return true;
        }
    }
    return false;
}

static int64_t listing_work(int64_t base, int64_t limit) {
    return limit < INT64_MAX / 2 / LIST_WORK_EACH ? base + limit * LIST_WORK_EACH : INT64_MAX;
}

bool walk_list(const SearchSpace *space, size_t limit, ConfigSet *set) {
    int64_t work = listing_work(LIST_WORK_BASE, (int64_t)limit);
    Walk walk = {0};
    bool fits = true;
    for (Config config; fits && walk_next(space, &walk, &work, &config);)
        fits = set->count < limit && config_set_add(set, &config) >= 0;
    if (fits && walk.finished)
        return true;
    config_set_free(set);
    return false;
}

/* Gives one parameter a random value that is legal after those before it. */
static bool draw_value(const SearchSpace *space, Rng *rng, int depth, int64_t *work,
                       Config *config) {
    size_t count = (size_t)space->dimensions[depth].value_count, value = 0;
    size_t draws = count > BLIND_DRAWS ? BLIND_DRAWS : 1;
    for (size_t i = 0; i + 1 < draws + count; i++) {
        value = i < draws && count > 1 ? rng_below(rng, count) : (value + 1) % count;
        config->at[depth] = (uint16_t)value;
        if (check(space, config, depth + 1, work))
            return true;
    }
    config->at[depth] = 0;
    return false;
}

/* A whole configuration costs the most to check, and may fail for any of its values: so the last
 * parameter gets one try. */
static bool draw_last_value(const SearchSpace *space, Rng *rng, int64_t *work, Config *config) {
    int last = space->dimension_count - 1, count = space->dimensions[last].value_count;
    config->at[last] = count > 1 ? (uint16_t)rng_below(rng, (size_t)count) : 0;
    --*work;
    bool legal = walk_admit(space, config);
    if (!legal)
        config->at[last] = 0;
    return legal;
}

/* At a dead end, takes back a random number of choices: their last is not always the cause. */
static bool descend(const SearchSpace *space, Rng *rng, int64_t *work, Config *config) {
    *config = (Config){0};
    int dead_ends_left = BACKTRACKS * space->dimension_count;
    for (int depth = 0; depth < space->dimension_count;) {
        bool is_last = depth + 1 == space->dimension_count;
        if (is_last ? draw_last_value(space, rng, work, config)
                    : draw_value(space, rng, depth, work, config)) {
            depth++;
            continue;
        }
        if (depth == 0 || *work <= 0 || --dead_ends_left == 0)
            return false;
        for (int kept = (int)rng_below(rng, (size_t)depth); depth > kept;)
            config->at[--depth] = 0;
    }
    return space->dimension_count > 0 || check(space, config, 0, work);
}

bool walk_sample(const SearchSpace *space, Rng *rng, int64_t *work, Config *config) {
    while (*work > 0)
        if (descend(space, rng, work, config))
            return true;
    return false;
}

bool walk_collect(const SearchSpace *space, Rng *rng, size_t draws, ConfigSet *set) {
    int64_t work = (int64_t)draws * COLLECT_WORK_EACH;
    size_t drawn = 0;
    for (Config config; drawn < draws && walk_sample(space, rng, &work, &config); drawn++)
        config_set_add(set, &config);
    return set->count >= draws * 3 / 4;
}

bool walk_admit(const SearchSpace *space, Config *config) {
    for (int i = 0; i < space->dimension_count; i++)
        if (config->at[i] >= space->dimensions[i].value_count)
            return false;
    if (space->settle)
        space->settle(space->user, config);
    return space->is_legal(space->user, config, space->dimension_count);
}

/* Knuth's estimate of a tree's leaves: the product of the branchings along one random path. */
static double probe(const SearchSpace *space, Rng *rng, int64_t *work) {
    Config config = {0};
    double leaves = 1;
    for (int depth = 0; depth < space->dimension_count && leaves > 0; depth++) {
        size_t legal = 0;
        uint16_t chosen = 0;
        for (int value = 0; value < space->dimensions[depth].value_count; value++) {
            config.at[depth] = (uint16_t)value;
            if (check(space, &config, depth + 1, work) && rng_below(rng, ++legal) == 0)
                chosen = (uint16_t)value;
        }
        config.at[depth] = chosen;
        leaves *= (double)legal;
    }
    return leaves;
}

double search_count(const SearchSpace *space, int64_t limit, bool *exact) {
    int64_t found = 0, work = listing_work(COUNT_WORK_BASE, limit);
    Walk walk = {0};
    for (Config config; found <= limit && walk_next(space, &walk, &work, &config);)
        found++;
    *exact = walk.finished;
    if (*exact)
        return (double)found;
    Rng rng = {0};
    double sum = 0;
    int probes = 0;
    for (work = ESTIMATE_WORK; work > 0; probes++)
        sum += probe(space, &rng, &work);
    return fmax(round(sum / probes), (double)found);
}
