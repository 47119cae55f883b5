/* Bayesian optimisation: tries the candidate with the greatest expected improvement in speed, as a
 * Gaussian process predicts it from the trials so far (docs/search.md). */
#include "tuner/search/pool.h"

#include <math.h>
#include <stdlib.h>

enum {
    FIRST_DRAWS = 2, /* even after suggestions, unless there are many trials already */
    MANY_TRIALS = 8,
    DRAWN_FROM = 8,    /* samples, of which a draw is the most promising */
    REVISIONS = 3,     /* of a shortlist, after footprints have changed */
    FIRST_LESSON = 18, /* results before the weights are first learned */
    LEADERS = 3,       /* best trials whose neighbours are candidates */
    CLIMBS = 2,        /* steps from the best candidate to a better neighbour */
    SHORTLIST = 8,
    KEPT_BEST = MAX_POINTS / 4, /* when the process is full */
    KEPT_OTHERS = MAX_POINTS / 4,
};
static const double LESSON_GROWTH = 1.4;
static const float BOLDNESS = 1.1F;  /* widens the predicted deviation */
static const float AMBITION = 0.35F; /* the deviations by which an improvement must pass the best */
static const float NEAR_TIE = 0.7F;  /* of the best expected improvement */

typedef struct {
    Arena arena;
    Features features;
    Promise promise;
    Pool pool;
    int draws;
    size_t seen;               /* trials */
    size_t trials[MAX_POINTS]; /* the trial behind each point */
    float promises[MAX_POINTS];
    bool is_settled[MAX_POINTS]; /* its promise was taken after its result came */
    float targets[MAX_POINTS];   /* results less promises */
    int results, next_lesson;    /* in points that are not pending */
    Gaussian process;
} Model;

typedef struct {
    size_t number;
    double key;
} Ranked;

typedef struct {
    size_t member;
    float gain, mean, variance;
} Prospect;

/* The best first. */
typedef struct {
    Prospect prospects[SHORTLIST];
    int count;
} Shortlist;

static int by_key(const void *left, const void *right) {
    const Ranked *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static void add_point(Model *model, const History *history, size_t trial) {
    Config config = config_set_get(&history->trials, trial);
    model->trials[model->process.count] = trial;
    model->is_settled[model->process.count] = false;
    gaussian_add(&model->process, &config);
}

/* Bounds the cost of a long search: keeps the pending and best trials and a sample of the rest. */
static bool thin_out(Model *model, History *history) {
    size_t count = history->trials.count, pending = 0;
    Ranked *ranked = malloc(count * sizeof *ranked);
    if (!ranked)
        return false;
    for (size_t i = 0; i < count; i++) {
        pending += isnan(history->costs[i]) != 0;
        ranked[i] = (Ranked){i, isnan(history->costs[i]) ? -(double)i : history->costs[i]};
    }
    qsort(ranked, count, sizeof *ranked, by_key);
    model->process.count = 0;
    for (size_t i = pending; i < count && i < pending + KEPT_BEST + KEPT_OTHERS; i++) {
        size_t pick = i < pending + KEPT_BEST ? i : i + rng_below(&history->rng, count - i);
        add_point(model, history, ranked[pick].number);
        ranked[pick] = ranked[i];
    }
    for (size_t i = 0; i < pending && i < KEPT_OTHERS; i++)
        add_point(model, history, ranked[i].number);
    free(ranked);
    model->seen = count;
    model->next_lesson = FIRST_LESSON;
    pool_fill(&model->pool, history);
    return true;
}

static bool catch_up(Model *model, History *history) {
    if ((size_t)model->process.count + history->trials.count - model->seen > MAX_POINTS)
        return thin_out(model, history);
    for (; model->seen < history->trials.count; model->seen++) {
        Config config = config_set_get(&history->trials, model->seen);
        pool_mark_tried(&model->pool, &config);
        add_point(model, history, model->seen);
    }
    return true;
}

/* Leaves the points that have a result in `ranked`, the best first. */
static void rank_results(Model *model, const History *history, Ranked *ranked) {
    model->results = 0;
    for (int i = 0; i < model->process.count; i++) {
        double cost = history->costs[model->trials[i]];
        model->targets[i] = NAN;
        if (isnan(cost))
            continue;
        ranked[model->results++] = (Ranked){(size_t)i, cost};
        if (!model->is_settled[i]) {
            Config config = config_set_get(&history->trials, model->trials[i]);
            model->promises[i] = promise_of(&model->promise, &config);
            model->is_settled[i] = true;
        }
    }
    qsort(ranked, (size_t)model->results, sizeof *ranked, by_key);
}

/* Makes the first value 0, and their standard deviation 1. */
static void standardise(double *values, int count) {
    double first = values[0], sum = 0, squares = 0;
    for (int i = 0; i < count; i++) {
        values[i] -= first;
        sum += values[i];
        squares += values[i] * values[i];
    }
    double deviation = sqrt(fmax(squares / count - (sum / count) * (sum / count), 1e-30));
    for (int i = 0; i < count; i++)
        values[i] /= deviation;
}

/* Nearly proportional to the value that a normal variable exceeds with this chance. */
static double normal_score(double chance) { return pow(1 - chance, 0.14) - pow(chance, 0.14); }

/* A result is half speed, in which the slow and the failed are much alike, and half rank, which
 * tells the fastest apart however close they are. */
static void set_targets(Model *model, const Ranked *ranked) {
    double speeds[MAX_POINTS], ranks[MAX_POINTS];
    for (int i = 0, place = 0; i < model->results; i++) {
        place = ranked[i].key > ranked[place].key ? i : place;
        speeds[i] = ranked[0].key / ranked[i].key;
        ranks[i] = normal_score((place + 0.5) / model->results);
    }
    standardise(speeds, model->results);
    standardise(ranks, model->results);
    for (int i = 0; i < model->results; i++)
        model->targets[ranked[i].number] =
            (float)(speeds[i] + ranks[i]) / 2 - model->promises[ranked[i].number];
}

static float expected_improvement(float mean, float variance) {
    float deviation = BOLDNESS * sqrtf(fmaxf(variance, 1e-20F)), z = mean / deviation;
    float below = 0.5F * erfcf(-z * (float)M_SQRT1_2);
    float density = expf(-0.5F * z * z) * (float)(M_2_SQRTPI * M_SQRT1_2 / 2);
    return mean * below + deviation * density;
}

static void consider(Shortlist *list, size_t member, float mean, float variance) {
    const Prospect *last = &list->prospects[SHORTLIST - 1];
    bool full = list->count == SHORTLIST;
    if (full && mean <= last->mean && variance <= last->variance)
        return;
    float gain = expected_improvement(mean, variance);
    if (full && gain <= last->gain)
        return;
    int at = full ? SHORTLIST - 1 : list->count++;
    for (; at > 0 && list->prospects[at - 1].gain < gain; at--)
        list->prospects[at] = list->prospects[at - 1];
    list->prospects[at] = (Prospect){member, gain, mean, variance};
}

/* Considers the pool's members from `first` on. */
static void survey(Model *model, size_t first, Shortlist *list) {
    Pool *pool = &model->pool;
    float means[LANES], variances[LANES];
    for (size_t i = first; i < pool->members.count; i++) {
        if (i == first || i % LANES == 0)
            gaussian_predict(&model->process, pool->blocks[i / LANES], means, variances);
        if (!pool->tried[i])
            consider(list, i, means[i % LANES] + pool->promises[i] - AMBITION,
                     variances[i % LANES]);
    }
}

/* A trial shows what all that share its kernel need, which may make them less promising. */
static void revise(Model *model, Shortlist *list) {
    for (int round = 0; round < REVISIONS; round++) {
        bool changed = false;
        for (int i = 0; i < list->count; i++)
            changed |= pool_reconsider(&model->pool, list->prospects[i].member);
        if (!changed)
            return;
        list->count = 0;
        survey(model, 0, list);
    }
}

static void draw_up(Model *model, History *history, Shortlist *list) {
    Pool *pool = &model->pool;
    survey(model, 0, list);
    for (int i = 0; i < CLIMBS && list->count > 0; i++) {
        size_t surveyed = pool->members.count;
        Config best = config_set_get(&pool->members, list->prospects[0].member);
        if (!pool_expand(pool, history, &best))
            break;
        survey(model, surveyed, list);
    }
    revise(model, list);
}

static Config choose(const Model *model, const SearchSpace *space, const Shortlist *list) {
    for (int i = 0; space->is_cheap && i < list->count; i++) {
        Config config = config_set_get(&model->pool.members, list->prospects[i].member);
        if (list->prospects[i].gain >= NEAR_TIE * list->prospects[0].gain &&
            space->is_cheap(space->user, &config))
            return config;
    }
    return config_set_get(&model->pool.members, list->prospects[0].member);
}

static bool draw(Model *model, History *history, Config *config) {
    float most = -INFINITY;
    model->draws++;
    for (int i = 0; i < DRAWN_FROM; i++) {
        Config sample;
        if (!history_draw_untried(history, &sample))
            return i > 0;
        float promise = promise_of(&model->promise, &sample);
        if (promise > most) {
            most = promise;
            *config = sample;
        }
    }
    return true;
}

static bool propose(void *state, History *history, Config *config) {
    Model *model = state;
    if ((model->draws < FIRST_DRAWS && history->trials.count < MANY_TRIALS) ||
        !catch_up(model, history))
        return draw(model, history, config);
    Ranked ranked[MAX_POINTS];
    rank_results(model, history, ranked);
    if (model->results < 2 || ranked[0].key == ranked[model->results - 1].key)
        return draw(model, history, config);
    set_targets(model, ranked);
    if (model->results >= model->next_lesson) {
        gaussian_learn(&model->process, model->targets);
        pool_forget_predictions(&model->pool);
        model->next_lesson = (int)(LESSON_GROWTH * model->results);
    }
    gaussian_condition(&model->process, model->targets);
    if (model->pool.members.count == 0 || model->pool.members.count == POOL_CAPACITY)
        pool_fill(&model->pool, history);
    for (int i = 0; i < LEADERS && i < model->results; i++) {
        Config leader = config_set_get(&history->trials, model->trials[ranked[i].number]);
        pool_expand(&model->pool, history, &leader);
    }
    Shortlist list = {0};
    draw_up(model, history, &list);
    if (list.count == 0)
        return !model->pool.is_whole_space && history_draw_untried(history, config);
    *config = choose(model, history->space, &list);
    return true;
}

static void destroy(void *state) {
    Model *model = state;
    pool_free(&model->pool);
    arena_free(&model->arena);
    free(model);
}

static void *create(History *history) {
    Model *model = calloc(1, sizeof *model);
    if (!model)
        return NULL;
    if (!features_describe(history->space, &model->arena, &model->features) ||
        !promise_describe(history->space, &model->arena, &model->promise)) {
        destroy(model);
        return NULL;
    }
    model->pool.features = &model->features;
    model->pool.promise = &model->promise;
    model->pool.members.width = history->space->dimension_count;
    model->next_lesson = FIRST_LESSON;
    gaussian_start(&model->process, &model->features);
    return model;
}

const Strategy model_strategy = {"model", create, destroy, propose};
