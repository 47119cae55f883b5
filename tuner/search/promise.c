#include "tuner/search/promise.h"

#include <math.h>

/* Whoever lists values tends to put the best in the middle, and sizes are best as powers of two.
 * Among small counts, such as a pipeline's stages, those are no better than others. */
static const float AT_AN_END = 0.2F, NO_POWER_OF_TWO = 0.7F;
enum { SMALLEST_SIZE = 16 };

enum { WARP = 32, USUAL_THREADS = 256 };
/* The doubts about a footprint. Those in the second line are for each halving. */
static const float FAR_FROM_USUAL = 0.08F, PARTIAL_WARP = 0.3F, SPILLS = 1;
static const float IDLE_SMS = 0.7F, LOW_OCCUPANCY = 0.5F, PARTIAL_WAVE = 1;
static const float ENOUGH_OCCUPANCY = 0.5F;
/* Their sum stays below this, so that trials can overrule it. */
static const float MOST_DOUBT = 4;

static void rate_values(const Dimension *dimension, float *by_value) {
    bool is_size = false;
    for (int value = 0; value < dimension->value_count; value++)
        is_size |= dimension->numbers[value] >= SMALLEST_SIZE;
    for (int value = 0; value < dimension->value_count; value++) {
        float off_centre = 2 * dimension_rank(dimension, value) - 1;
        by_value[value] = -AT_AN_END * off_centre * off_centre;
        if (is_size)
            by_value[value] -= NO_POWER_OF_TWO * (1 - dimension_power_of_two(dimension, value));
    }
}

bool promise_describe(const SearchSpace *space, Arena *arena, Promise *promise) {
    promise->space = space;
    for (int i = 0; i < space->dimension_count; i++) {
        const Dimension *dimension = &space->dimensions[i];
        float *by_value = arena_alloc(arena, (size_t)dimension->value_count, sizeof *by_value);
        if (!by_value)
            return false;
        if (dimension_is_ordered(dimension))
            rate_values(dimension, by_value);
        promise->by_value[i] = by_value;
    }
    return true;
}

/* How many times the use of a GPU halves, because the last of these rounds is not full. */
static float halvings(float rounds) { return log2f(ceilf(rounds) / rounds); }

static float doubt_about(const Footprint *footprint) {
    int whole_warps = (footprint->threads + WARP - 1) / WARP * WARP;
    float per_sm = (float)(footprint->blocks / footprint->sms);
    float resident = fmaxf((float)footprint->resident_blocks, 0.1F); /* with none, it cannot run */
    float occupancy =
        fminf(resident, per_sm) * (float)whole_warps / (float)footprint->threads_per_sm;
    float from_usual = log2f((float)footprint->threads / USUAL_THREADS);
    float doubt = FAR_FROM_USUAL * from_usual * from_usual + IDLE_SMS * halvings(per_sm) +
                  LOW_OCCUPANCY * fmaxf(log2f(ENOUGH_OCCUPANCY / occupancy), 0);
    doubt += per_sm > resident ? PARTIAL_WAVE * halvings(per_sm / resident) : 0;
    doubt += whole_warps > footprint->threads ? PARTIAL_WARP : 0;
    doubt += footprint->spills ? SPILLS : 0;
    return doubt / (1 + doubt / MOST_DOUBT);
}

float promise_of(const Promise *promise, const Config *config) {
    const SearchSpace *space = promise->space;
    float sum = 0;
    for (int i = 0; i < space->dimension_count; i++)
        sum += promise->by_value[i][config->at[i]];
    if (!space->find_footprint)
        return sum;
    Footprint footprint;
    return sum - (space->find_footprint(space->user, config, &footprint) ? doubt_about(&footprint)
                                                                         : MOST_DOUBT);
}
