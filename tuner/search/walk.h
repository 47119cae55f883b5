/* Finds legal configurations: in order, or at random. Both assign one parameter after another and
 * drop an illegal prefix at once. `work` is the number of legality checks that a call may make,
 * and is reduced by those that it made. */
#ifndef TUNER_SEARCH_WALK_H
#define TUNER_SEARCH_WALK_H

#include "tuner/search/config_set.h"
#include "tuner/search/rng.h"
#include "tuner/search/search.h"

/* A place in the ordered list. Start from {0}. */
typedef struct {
    Config config;
    int depth; /* the parameter whose value is checked next */
    bool finished;
} Walk;

/* False when the walk is finished or the work is spent; in the second case it can be resumed. */
bool walk_next(const SearchSpace *space, Walk *walk, int64_t *work, Config *config);
/* Adds all legal configurations to an empty set. Leaves it empty and returns false if there are
 * more than `limit`, or if finding them takes too long. */
bool walk_list(const SearchSpace *space, size_t limit, ConfigSet *set);
/* Each legal value of a parameter is as likely as the others, however few configurations share
 * it. False when the work is spent. */
bool walk_sample(const SearchSpace *space, Rng *rng, int64_t *work, Config *config);
/* Adds up to `draws` samples to an empty set. True if three quarters of them differ, which shows
 * at little cost that the space is not small. */
bool walk_collect(const SearchSpace *space, Rng *rng, size_t draws, ConfigSet *set);
/* Resets the parameters that do not exist, then checks the whole configuration. */
bool walk_admit(const SearchSpace *space, Config *config);

#endif
