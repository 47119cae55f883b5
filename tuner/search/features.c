#include "tuner/search/features.h"

#include <math.h>

static const float RANK_WEIGHT = 0.12F, IDENTITY_WEIGHT = 0.015F, POWER_WEIGHT = 0.06F,
                   CHOICE_WEIGHT = 0.045F;
/* Of all the products that one parameter is in, and again of its ratios. */
static const float PAIRS_WEIGHT = 0.4F;
/* Of the threads in a block, of the blocks, and of all threads. */
static const float FOOTPRINT_WEIGHTS[FOOTPRINT_FEATURES] = {0.1F, 0.2F, 0.2F};
/* The doublings that make a whole difference. */
static const float THREADS_SPAN = 5, GRID_SPAN = 10;

typedef float Measure(const Dimension *dimension, int value);

static float identity(const Dimension *dimension, int value) {
    (void)dimension;
    return (float)value;
}

static float doublings(const Dimension *dimension, int value) {
    return (float)log2(dimension->numbers[value]);
}

/* Sets `span` to the greatest difference between its values. */
static bool make_term(const SearchSpace *space, int index, Measure *measure, Arena *arena,
                      Term *term, float *span) {
    const Dimension *dimension = &space->dimensions[index];
    float *by_value = arena_alloc(arena, (size_t)dimension->value_count, sizeof *by_value);
    float least = INFINITY, most = -INFINITY;
    for (int value = 0; by_value && value < dimension->value_count; value++) {
        by_value[value] = measure(dimension, value);
        least = fminf(least, by_value[value]);
        most = fmaxf(most, by_value[value]);
    }
    *term = (Term){index, by_value, 1};
    *span = most - least;
    return by_value;
}

static void add_sum(Features *features, Term first, float first_scale, Term second,
                    float second_scale, float weight) {
    first.scale = first_scale;
    second.scale = second_scale;
    features->terms[features->count][0] = first;
    features->terms[features->count][1] = second;
    features->usual_weight[features->count++] = weight;
}

/* Leaves out a feature that is the same for all values. */
static bool add_single(Features *features, int index, Measure *measure, float weight,
                       Arena *arena) {
    Term term;
    float span;
    if (!make_term(features->space, index, measure, arena, &term, &span))
        return false;
    if (span > 0)
        add_sum(features, term, 1, term, 0, weight);
    return true;
}

static bool add_parameter(Features *features, int index, Arena *arena) {
    if (!dimension_is_ordered(&features->space->dimensions[index]))
        return add_single(features, index, identity, CHOICE_WEIGHT, arena);
    return add_single(features, index, dimension_rank, RANK_WEIGHT, arena) &&
           add_single(features, index, identity, IDENTITY_WEIGHT, arena) &&
           add_single(features, index, dimension_power_of_two, POWER_WEIGHT, arena);
}

static bool is_size(const Dimension *dimension) {
    bool is = dimension_is_ordered(dimension);
    for (int value = 0; is && value < dimension->value_count; value++)
        is = dimension->numbers[value] > 0 && isfinite(dimension->numbers[value]);
    return is;
}

static bool add_pairs(Features *features, Arena *arena) {
    const SearchSpace *space = features->space;
    Term sizes[MOST_PAIRED];
    float spans[MOST_PAIRED];
    int count = 0;
    for (int i = 0; i < space->dimension_count && count < MOST_PAIRED; i++) {
        if (!is_size(&space->dimensions[i]))
            continue;
        if (!make_term(space, i, doublings, arena, &sizes[count], &spans[count]))
            return false;
        count += spans[count] > 0;
    }
    for (int a = 0; a < count; a++)
        for (int b = 0; b < a; b++) {
            float scale = 1 / (spans[a] + spans[b]), weight = PAIRS_WEIGHT / (float)(count - 1);
            add_sum(features, sizes[a], scale, sizes[b], scale, weight);
            add_sum(features, sizes[a], scale, sizes[b], -scale, weight);
        }
    return true;
}

bool features_describe(const SearchSpace *space, Arena *arena, Features *features) {
    bool added = true;
    features->space = space;
    features->count = 0;
    for (int i = 0; added && i < space->dimension_count; i++)
        added = add_parameter(features, i, arena);
    added = added && add_pairs(features, arena);
    features->summed_count = features->count;
    for (int i = 0; space->find_footprint && i < FOOTPRINT_FEATURES; i++)
        features->usual_weight[features->count++] = FOOTPRINT_WEIGHTS[i];
    return added;
}

static float term_of(const Term *term, const Config *config) {
    return term->scale * term->by_value[config->at[term->dimension]];
}

void features_of(const Features *features, const Config *config, size_t stride, float *out) {
    const SearchSpace *space = features->space;
    for (int i = 0; i < features->summed_count; i++, out += stride)
        *out = term_of(&features->terms[i][0], config) + term_of(&features->terms[i][1], config);
    if (!space->find_footprint)
        return;
    Footprint footprint;
    bool is_known = space->find_footprint(space->user, config, &footprint);
    float threads = is_known ? log2f((float)footprint.threads) : 0;
    float blocks = is_known ? log2f((float)footprint.blocks) : 0;
    out[0] = threads / THREADS_SPAN;
    out[stride] = blocks / GRID_SPAN;
    out[2 * stride] = (threads + blocks) / GRID_SPAN;
}
