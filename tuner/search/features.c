#include "tuner/search/features.h"

#include <math.h>

static const float RANK_WEIGHT = 0.6F, IDENTITY_WEIGHT = 0.03F, POWER_WEIGHT = 0.05F,
                   CHOICE_WEIGHT = 0.08F;

typedef float Measure(const Dimension *dimension, int value);

static float identity(const Dimension *dimension, int value) {
    (void)dimension;
    return (float)value;
}

/* From 0 for the smallest to 1 for the largest. */
static float rank(const Dimension *dimension, int value) {
    int smaller = 0;
    for (int i = 0; i < dimension->value_count; i++)
        smaller += dimension->numbers[i] < dimension->numbers[value];
    return (float)smaller / (float)(dimension->value_count - 1);
}

static float is_power_of_two(const Dimension *dimension, int value) {
    int exponent;
    return dimension->numbers[value] == 0 || frexp(dimension->numbers[value], &exponent) == 0.5;
}

/* Leaves out a feature that is the same for all values. */
static bool add_feature(Features *features, const SearchSpace *space, int index, Measure *measure,
                        float weight, Arena *arena) {
    const Dimension *dimension = &space->dimensions[index];
    float *by_value = arena_alloc(arena, (size_t)dimension->value_count, sizeof *by_value);
    if (!by_value)
        return false;
    bool varies = false;
    for (int value = 0; value < dimension->value_count; value++) {
        by_value[value] = measure(dimension, value);
        varies |= by_value[value] != by_value[0];
    }
    features->dimension[features->count] = index;
    features->by_value[features->count] = by_value;
    features->usual_weight[features->count] = weight;
    features->count += varies;
    return true;
}

bool features_describe(const SearchSpace *space, Arena *arena, Features *features) {
    bool added = true;
    features->count = 0;
    for (int i = 0; added && i < space->dimension_count; i++) {
        if (!space->dimensions[i].numbers || space->dimensions[i].value_count <= 2)
            added = add_feature(features, space, i, identity, CHOICE_WEIGHT, arena);
        else
            added = add_feature(features, space, i, rank, RANK_WEIGHT, arena) &&
                    add_feature(features, space, i, identity, IDENTITY_WEIGHT, arena) &&
                    add_feature(features, space, i, is_power_of_two, POWER_WEIGHT, arena);
    }
    return added;
}

void features_of(const Features *features, const Config *config, size_t stride, float *out) {
    for (int i = 0; i < features->count; i++)
        out[(size_t)i * stride] = features->by_value[i][config->at[features->dimension[i]]];
}
