#include "tuner/engine/ranking.h"

#include <math.h>
#include <stdlib.h>

static const double MEAN_WEIGHT = 0.2;
/* Among candidates that are all bound by the host, the one that frees the GPU sooner wins. */
static const double GPU_TIME_WEIGHT = 0.1;
/* Differences below this are not worth more samples, nor leaving the default for. */
static const double NEGLIGIBLE = 0.005;
static const double WORSE_WORST_CASE = 1.05;
static const double CLEAR_LOSS = 1.12, CLEAR_LOSS_SLACK_US = 0.6;

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double quantile(const double *sorted, int count, double fraction) {
    double at = fraction * (count - 1);
    int below = (int)at, above = below + 1 < count ? below + 1 : below;
    return sorted[below] + (at - below) * (sorted[above] - sorted[below]);
}

double median_of(double *values, int count, double *noise) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    double median = quantile(values, count, 0.5);
    /* For normal noise the quartiles are 1.349 deviations apart, and a median's error is 1.253
     * times a mean's. Quartiles ignore the stray samples that a mean would not. */
    double deviation = (quantile(values, count, 0.75) - quantile(values, count, 0.25)) / 1.349;
    *noise = median > 0 ? 1.253 * deviation / sqrt(count) / median : 0;
    return median;
}

double measure_us(const Measure *measure) {
    return measure->in_graph ? measure->gpu_us : fmax(measure->gpu_us, measure->host_us);
}

double measure_cost(const Measure *measure) {
    if (measure->joules > 0)
        return measure->joules;
    return fmax((1 - GPU_TIME_WEIGHT) * measure_us(measure) + GPU_TIME_WEIGHT * measure->gpu_us,
                1e-3);
}

static double greatest_cost(const Candidate *candidate, int count) {
    double cost = 0;
    for (int i = 0; i < count; i++)
        cost = candidate->measures[i].samples ? fmax(cost, measure_cost(&candidate->measures[i]))
                                              : cost;
    return cost;
}

/* How many times the default's worst case its own is, where that is clearly more; else 0. */
static double excess(const Candidate *candidate, const Bests *bests) {
    if (!bests->by_default)
        return 0;
    double ratio =
        greatest_cost(candidate, bests->count) / greatest_cost(bests->by_default, bests->count);
    return ratio > WORSE_WORST_CASE ? ratio : 0;
}

void bests_reset(Bests *bests, int count, const Candidate *by_default) {
    bests->count = count;
    bests->by_default = by_default && candidate_is_complete(by_default, bests) ? by_default : NULL;
    for (int i = 0; i < count; i++)
        bests->best[i] = INFINITY;
}

bool bests_offer(Bests *bests, const Candidate *candidate) {
    bool changed = false,
         may_win = candidate->verdict == VERDICT_OK && excess(candidate, bests) == 0;
    for (int i = 0; i < bests->count && may_win; i++) {
        const Measure *measure = &candidate->measures[i];
        if (measure->samples && measure_cost(measure) < bests->best[i]) {
            bests->best[i] = measure_cost(measure);
            changed = true;
        }
    }
    return changed;
}

static double slowdown(const Candidate *candidate, const Bests *bests, int set) {
    double cost = measure_cost(&candidate->measures[set]);
    return cost / fmin(bests->best[set], cost);
}

/* The position of its worst data set, or -1 if it has run on none. */
static int worst_set(const Candidate *candidate, const Bests *bests) {
    int worst = -1;
    for (int i = 0; i < bests->count; i++)
        if (candidate->measures[i].samples &&
            (worst < 0 || slowdown(candidate, bests, i) > slowdown(candidate, bests, worst)))
            worst = i;
    return worst;
}

static double relative_score(const Candidate *candidate, const Bests *bests) {
    int worst = worst_set(candidate, bests), count = 0;
    if (worst < 0 || !verdict_is_right(candidate->verdict))
        return INFINITY;
    double sum = 0;
    for (int i = 0; i < bests->count; i++)
        if (candidate->measures[i].samples) {
            sum += slowdown(candidate, bests, i);
            count++;
        }
    return (1 - MEAN_WEIGHT) * slowdown(candidate, bests, worst) + MEAN_WEIGHT * sum / count;
}

double candidate_score(const Candidate *candidate, const Bests *bests) {
    double score = relative_score(candidate, bests), ratio = excess(candidate, bests);
    return ratio > 0 ? fmax(score, ratio * relative_score(bests->by_default, bests)) : score;
}

bool candidate_is_complete(const Candidate *candidate, const Bests *bests) {
    bool complete = candidate->verdict == VERDICT_OK;
    for (int i = 0; i < bests->count; i++)
        complete &= candidate->measures[i].samples > 0;
    return complete;
}

int candidate_slowest(const Candidate *candidate, const Bests *bests) {
    int slowest = 0;
    for (int i = 1; i < bests->count; i++)
        if (measure_us(&candidate->measures[i]) > measure_us(&candidate->measures[slowest]))
            slowest = i;
    return slowest;
}

double clear_loss_us(double best_us, double leader_score) {
    return best_us * leader_score * CLEAR_LOSS + CLEAR_LOSS_SLACK_US;
}

double comeback_us(const Candidate *candidate, const Bests *bests, int set, double leader_score) {
    double behind = slowdown(candidate, bests, worst_set(candidate, bests));
    double us = bests->best[set] * leader_score / behind;
    for (int i = 0; i < bests->count && excess(candidate, bests) == 0; i++)
        if (bests->best[i] < us)
            return us;
    return 0;
}

/* How far `a` is ahead, and two standard errors of that. */
static double lead(const Candidate *a, const Candidate *b, const Bests *bests, double *margin) {
    *margin =
        2 * hypot(a->measures[worst_set(a, bests)].noise, b->measures[worst_set(b, bests)].noise);
    return candidate_score(b, bests) / candidate_score(a, bests) - 1;
}

bool clearly_beats(const Candidate *a, const Candidate *b, const Bests *bests) {
    double margin, ahead = lead(a, b, bests, &margin);
    return ahead > fmax(margin, NEGLIGIBLE);
}

bool could_overtake(const Candidate *b, const Candidate *a, const Bests *bests) {
    double margin, ahead = lead(a, b, bests, &margin);
    return margin - ahead > NEGLIGIBLE;
}
