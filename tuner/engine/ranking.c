#include "tuner/engine/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Data sets are of one size if their bytes are within this factor. */
static const double SAME_SIZE = 2;
/* The weight of a size's geometric mean; the rest is that of its slowest data set. */
static const double MEAN_WEIGHT = 1.0 / 3;
/* Among candidates that are all bound by the host, the one that frees the GPU sooner wins. */
static const double GPU_TIME_WEIGHT = 0.1;
/* Differences below the first are not worth more samples, nor leaving the default for. One above
 * the second is no tie, however noisy the times are. */
static const double NEGLIGIBLE = 0.005, WIDEST_TIE = 0.03;
/* A trial's few samples cannot tell times this close apart. */
static const double TRIAL_ERROR = 1.03, JITTER_US = 0.6;
/* To make up for this on its slowest data set, it would have to be twice as fast on all others. */
static const double CLEAR_LOSS = 1.35;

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

Measure measure_of_timing(const Timing *timing) {
    return (Measure){.samples = timing->samples > 0 ? timing->samples : 1,
                     .gpu_us = timing->gpu_us,
                     .host_us = timing->us > timing->gpu_us ? timing->us : 0,
                     .joules = timing->joules};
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

Ranking ranking_of_sizes(const double *bytes, int count) {
    Ranking ranking = {.count = count};
    double sorted[MAX_DATA_SETS];
    memcpy(sorted, bytes, (size_t)count * sizeof *bytes);
    qsort(sorted, (size_t)count, sizeof *sorted, ascending);
    for (int first = 0, i = 1; i < count; i++) {
        if (sorted[i] <= SAME_SIZE * sorted[first])
            continue;
        first = i;
        for (int set = 0; set < count; set++)
            ranking.size_of[set] += bytes[set] >= sorted[i];
    }
    return ranking;
}

bool ranking_offer(Ranking *ranking, const Candidate *candidate) {
    bool leads = candidate_is_complete(candidate, ranking) &&
                 candidate_score(candidate, ranking) < ranking_best_score(ranking);
    if (leads)
        ranking->leader = candidate;
    return leads;
}

double ranking_best_score(const Ranking *ranking) {
    return ranking->leader ? candidate_score(ranking->leader, ranking) : INFINITY;
}

/* The greatest of the candidate's values on the data sets of one size, or 0. */
static double worst_of_size(const Candidate *candidate, const Ranking *ranking, int size,
                            double (*value_of)(const Measure *)) {
    double worst = 0;
    for (int set = 0; set < ranking->count; set++)
        if (ranking->size_of[set] == size && candidate->measures[set].samples)
            worst = fmax(worst, value_of(&candidate->measures[set]));
    return worst;
}

/* The logarithm of its cost at one size, or NAN where there is no time to go by. */
static double log_cost_of_size(const Candidate *candidate, const Ranking *ranking, int size) {
    double worst = -INFINITY, sum = 0;
    int count = 0;
    for (int set = 0; set < ranking->count; set++) {
        const Measure *measure = &candidate->measures[set];
        if (!measure->samples && ranking->leader)
            measure = &ranking->leader->measures[set];
        if (ranking->size_of[set] != size || !measure->samples)
            continue;
        double cost = log(measure_cost(measure));
        worst = fmax(worst, cost);
        sum += cost;
        count++;
    }
    return count ? (1 - MEAN_WEIGHT) * worst + MEAN_WEIGHT * sum / count : NAN;
}

static double own_score(const Candidate *candidate, const Ranking *ranking) {
    double sum = 0;
    int sizes = 0, samples = 0;
    for (int i = 0; i < ranking->count; i++) {
        double cost = log_cost_of_size(candidate, ranking, i);
        sum += isnan(cost) ? 0 : cost;
        sizes += !isnan(cost);
        samples += candidate->measures[i].samples;
    }
    return samples && verdict_is_right(candidate->verdict) ? exp(sum / sizes) : INFINITY;
}

static double objective_of(const Measure *measure) {
    return measure->joules > 0 ? measure->joules : measure_us(measure);
}

/* Above 1 where its worst case is worse than the default's: at all, or at any size by more than
 * jitter. */
static double excess_over_default(const Candidate *candidate, const Ranking *ranking) {
    double jitter = ranking->by_default->measures[0].joules > 0 ? 0 : JITTER_US;
    double excess = 0, worst = 0, default_worst = 0;
    for (int size = 0; size < ranking->count; size++) {
        double own = worst_of_size(candidate, ranking, size, objective_of);
        double other = worst_of_size(ranking->by_default, ranking, size, objective_of);
        if (other > 0)
            excess = fmax(excess, own / (TRIAL_ERROR * other + jitter));
        worst = fmax(worst, own);
        default_worst = fmax(default_worst, other);
    }
    double allowed = candidate->is_settled ? default_worst : TRIAL_ERROR * default_worst;
    return allowed > 0 ? fmax(excess, worst / allowed) : excess;
}

double candidate_score(const Candidate *candidate, const Ranking *ranking) {
    double score = own_score(candidate, ranking);
    if (!ranking->by_default)
        return score;
    double excess = excess_over_default(candidate, ranking);
    return excess > 1 ? fmax(score, excess * own_score(ranking->by_default, ranking)) : score;
}

bool candidate_is_complete(const Candidate *candidate, const Ranking *ranking) {
    bool complete = candidate->verdict == VERDICT_OK;
    for (int i = 0; i < ranking->count; i++)
        complete &= candidate->measures[i].samples > 0;
    return complete;
}

int candidate_slowest(const Candidate *candidate, const Ranking *ranking) {
    int slowest = 0;
    for (int i = 1; i < ranking->count; i++)
        if (measure_us(&candidate->measures[i]) > measure_us(&candidate->measures[slowest]))
            slowest = i;
    return slowest;
}

double candidate_worst_us(const Candidate *candidate, const Ranking *ranking) {
    return measure_us(&candidate->measures[candidate_slowest(candidate, ranking)]);
}

double clear_loss_us(const Ranking *ranking, int set) {
    if (!ranking->leader)
        return INFINITY;
    return CLEAR_LOSS * worst_of_size(ranking->leader, ranking, ranking->size_of[set], measure_us) +
           JITTER_US;
}

/* How far `a` is ahead, and two standard errors of that. */
static double lead(const Candidate *a, const Candidate *b, const Ranking *ranking, double *margin) {
    *margin = 2 * hypot(a->measures[candidate_slowest(a, ranking)].noise,
                        b->measures[candidate_slowest(b, ranking)].noise);
    return candidate_score(b, ranking) / candidate_score(a, ranking) - 1;
}

bool clearly_beats(const Candidate *a, const Candidate *b, const Ranking *ranking) {
    double margin, ahead = lead(a, b, ranking, &margin);
    return ahead > fmin(fmax(margin, NEGLIGIBLE), WIDEST_TIE);
}

bool could_overtake(const Candidate *b, const Candidate *a, const Ranking *ranking) {
    double margin, ahead = lead(a, b, ranking, &margin);
    return margin - ahead > NEGLIGIBLE;
}
