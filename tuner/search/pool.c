#include "tuner/search/pool.h"

#include <stdlib.h>

enum {
    SAMPLE_SIZE = 1024,
    MOVES_EACH = 32, /* of one parameter: beyond that, the nearest values and some at random */
    NEAR_MOVES = 8,
};

/* Gives a member its place in a block. */
static void seat(Pool *pool, const History *history, size_t number, const Config *config) {
    Block *block = pool->blocks[number / LANES];
    features_of(pool->features, config, LANES, block->features + number % LANES);
    block->rows = 0;
    pool->promises[number] = promise_of(pool->promise, config);
    pool->tried[number] = config_set_has(&history->trials, config);
    pool->expanded[number] = false;
}

static bool make_room(Pool *pool, size_t number) {
    if (number >= POOL_CAPACITY)
        return false;
    Block **block = &pool->blocks[number / LANES];
    if (!*block)
        *block = calloc(1, sizeof **block + (size_t)pool->features->count * sizeof(float[LANES]));
    return *block != NULL;
}

/* The member's number, or -1. */
static ptrdiff_t add(Pool *pool, const History *history, const Config *config) {
    size_t count = pool->members.count;
    ptrdiff_t number = make_room(pool, count) ? config_set_add(&pool->members, config) : -1;
    if (pool->members.count > count)
        seat(pool, history, count, config);
    return number;
}

void pool_fill(Pool *pool, History *history) {
    config_set_free(&pool->members);
    ConfigSet sample = {.width = pool->members.width}, all = sample;
    pool->is_whole_space = !walk_collect(history->space, &history->rng, SAMPLE_SIZE, &sample) &&
                           walk_list(history->space, SAMPLE_SIZE, &all);
    const ConfigSet *source = pool->is_whole_space ? &all : &sample;
    for (size_t i = 0; i < source->count; i++) {
        Config config = config_set_get(source, i);
        if (add(pool, history, &config) < 0)
            pool->is_whole_space = false;
    }
    config_set_free(&sample);
    config_set_free(&all);
}

/* A value out of range stands for no move. */
static int choose_move(Rng *rng, int value_count, int from, int move) {
    if (value_count <= MOVES_EACH)
        return move;
    if (move < NEAR_MOVES)
        return from + (move % 2 ? 1 : -1) * (move / 2 + 1);
    return (int)rng_below(rng, (size_t)value_count);
}

bool pool_expand(Pool *pool, History *history, const Config *center) {
    ptrdiff_t number = pool->is_whole_space ? -1 : add(pool, history, center);
    if (number < 0 || pool->expanded[number])
        return false;
    pool->expanded[number] = true;
    const SearchSpace *space = history->space;
    for (int i = 0; i < space->dimension_count; i++) {
        int count = space->dimensions[i].value_count;
        for (int move = 0; move < count && move < MOVES_EACH; move++) {
            int value = choose_move(&history->rng, count, center->at[i], move);
            if (value < 0 || value >= count)
                continue;
            Config neighbour = *center;
            neighbour.at[i] = (uint16_t)value;
            if (!config_set_has(&pool->members, &neighbour) && walk_admit(space, &neighbour))
                add(pool, history, &neighbour);
        }
    }
    return true;
}

bool pool_reconsider(Pool *pool, size_t member) {
    Config config = config_set_get(&pool->members, member);
    float before = pool->promises[member];
    pool->promises[member] = promise_of(pool->promise, &config);
    return pool->promises[member] != before;
}

void pool_mark_tried(Pool *pool, const Config *config) {
    ptrdiff_t number = config_set_find(&pool->members, config);
    if (number >= 0)
        pool->tried[number] = true;
}

void pool_forget_predictions(Pool *pool) {
    for (size_t i = 0; i * LANES < pool->members.count; i++)
        pool->blocks[i]->rows = 0;
}

void pool_free(Pool *pool) {
    for (size_t i = 0; i < POOL_CAPACITY / LANES; i++)
        free(pool->blocks[i]);
    config_set_free(&pool->members);
}
