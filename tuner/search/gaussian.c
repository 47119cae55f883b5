#include "tuner/search/gaussian.h"

#include <math.h>
#include <string.h>

static const float USUAL_NOISE = 0.005F, LEAST_NOISE = 1e-3F, LEAST_VARIANCE = 1e-12F;
/* The standard deviation of a weight's logarithm around its usual value. */
static const float WEIGHT_SPREAD = 1.1F;
static const float FIRST_STEP = 0.3F, LONGEST_STEP = 1.0F;
enum { LEARNING_STEPS = 6 };

/* Counts `lane`. Such loops have a fixed length and no branches, so they vectorise at -O2. */
#define EACH_LANE _Pragma("GCC unroll 8") for (int lane = 0; lane < LANES; lane++)

/* The linear half lets speed change abruptly, as it does where a resource runs out. */
static float difference(float a, float b) {
    float gap = fabsf(a - b);
    float capped = 0.5F * (gap + 1 - fabsf(gap - 1)); /* min(gap, 1) */
    return 0.5F * capped * (capped + 1);
}

/* (1 + distance / 4) ^ -4 */
static float correlation(float distance) {
    float root = 1 / (1 + 0.25F * distance);
    return root * root * (root * root);
}

static float correlation_slope(float distance) {
    return -correlation(distance) / (1 + 0.25F * distance);
}

/* From one point to LANES others, whose features are `stride` floats apart. */
static void measure(const Gaussian *process, int point, const float *others, size_t stride,
                    float *restrict distances) {
    float sums[LANES] = {0};
    for (int i = 0; i < process->features->count; i++, others += stride) {
        float own = process->points[i][point], weight = process->weights[i];
        EACH_LANE sums[lane] += weight * difference(own, others[lane]);
    }
    memcpy(distances, sums, sizeof sums);
}

/* From one point to itself and those before it. */
static void measure_row(const Gaussian *process, int point, float *distances) {
    for (int first = 0; first <= point; first += LANES)
        measure(process, point, &process->points[0][first], MAX_POINTS, distances + first);
}

static float dot(const float *a, const float *b, int count) {
    enum { WIDTH = 8 };
    float sums[WIDTH] = {0}, total = 0;
    int i = 0;
    for (; i + WIDTH <= count; i += WIDTH)
        for (int lane = 0; lane < WIDTH; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        total += a[i] * b[i];
    for (int lane = 0; lane < WIDTH; lane++)
        total += sums[lane];
    return total;
}

static void factor_row(Gaussian *process, int point) {
    float *row = process->factor[point];
    measure_row(process, point, row);
    for (int i = 0; i < point; i++)
        row[i] = (correlation(row[i]) - dot(row, process->factor[i], i)) / process->factor[i][i];
    row[point] = sqrtf(fmaxf(1 - dot(row, row, point), 0) + process->noise);
}

void gaussian_start(Gaussian *process, const Features *features) {
    process->features = features;
    process->count = 0;
    process->noise = USUAL_NOISE;
    memcpy(process->weights, features->usual_weight, sizeof process->weights);
}

void gaussian_add(Gaussian *process, const Config *config) {
    features_of(process->features, config, MAX_POINTS, &process->points[0][process->count]);
    factor_row(process, process->count++);
}

void gaussian_condition(Gaussian *process, const float *targets) {
    float *solved = process->innovations, sum = 0, known = 0;
    for (int i = 0; i < process->count; i++)
        if (!isnan(targets[i])) {
            sum += targets[i];
            known++;
        }
    known = fmaxf(known, 1);
    process->level = sum / known;
    for (int i = 0; i < process->count; i++) {
        const float *row = process->factor[i];
        float surprise = targets[i] - process->level - dot(row, solved, i);
        solved[i] = isnan(targets[i]) ? 0 : surprise / row[i];
    }
    process->variance = fmaxf(dot(solved, solved, process->count) / known, LEAST_VARIANCE);
}

/* sums += scale * (the first `count` rows, each times its coefficient) */
static void combine_rows(const Block *block, const float *coefficients, int count, float scale,
                         float *restrict sums) {
    float totals[LANES] = {0};
    for (int i = 0; i < count; i++)
        EACH_LANE totals[lane] += coefficients[i] * block->solved[i][lane];
    EACH_LANE sums[lane] += scale * totals[lane];
}

static void solve_row(const Gaussian *process, Block *block, int point) {
    float row[LANES], scale = 1 / process->factor[point][point];
    measure(process, point, block->features, LANES, row);
    EACH_LANE row[lane] = correlation(row[lane]);
    combine_rows(block, process->factor[point], point, -1, row);
    EACH_LANE row[lane] *= scale;
    EACH_LANE block->explained[lane] += row[lane] * row[lane];
    memcpy(block->solved[point], row, sizeof row);
}

void gaussian_predict(const Gaussian *process, Block *block, float *restrict means,
                      float *restrict variances) {
    if (block->rows == 0)
        memset(block->explained, 0, sizeof block->explained);
    while (block->rows < process->count)
        solve_row(process, block, block->rows++);
    EACH_LANE means[lane] = process->level;
    combine_rows(block, process->innovations, process->count, 1, means);
    EACH_LANE variances[lane] = process->variance * (1 - block->explained[lane]);
}

/* Stores the transpose of the factor's inverse above the diagonal, without the diagonal itself. */
static void invert_factor(Gaussian *process) {
    for (int column = 0; column < process->count; column++) {
        float *inverse = process->factor[column];
        for (int i = column + 1; i < process->count; i++) {
            const float *row = process->factor[i];
            float sum = row[column] / inverse[column] +
                        dot(row + column + 1, inverse + column + 1, i - column - 1);
            inverse[i] = -sum / row[i];
        }
    }
}

/* Entry `i` of the transposed inverse of the factor, times a vector. */
static float solve_back(const Gaussian *process, int i, const float *vector) {
    const float *inverse = process->factor[i];
    return vector[i] / inverse[i] + dot(inverse + i + 1, vector + i + 1, process->count - i - 1);
}

/* The slope of the log likelihood by each weight, and last by the noise. */
static void find_slopes(Gaussian *process, float *slopes) {
    int feature_count = process->features->count;
    float pulls[MAX_POINTS]; /* the inverse correlation matrix times the centred targets */
    invert_factor(process);
    for (int i = 0; i < process->count; i++)
        pulls[i] = solve_back(process, i, process->innovations) / sqrtf(process->variance);
    memset(slopes, 0, ((size_t)feature_count + 1) * sizeof *slopes);
    for (int i = 0; i < process->count; i++) {
        float distances[MAX_POINTS], shares[MAX_POINTS] = {0}, gaps[MAX_POINTS];
        const float *own = process->factor[i];
        float precision =
            1 / (own[i] * own[i]) + dot(own + i + 1, own + i + 1, process->count - i - 1);
        slopes[feature_count] += 0.5F * (pulls[i] * pulls[i] - precision);
        measure_row(process, i, distances);
        for (int j = 0; j < i; j++)
            shares[j] = (pulls[i] * pulls[j] - solve_back(process, i, process->factor[j])) *
                        correlation_slope(distances[j]);
        for (int f = 0; f < feature_count; f++) {
            const float *values = process->points[f];
            for (int first = 0; first < i; first += LANES)
                EACH_LANE gaps[first + lane] = difference(values[i], values[first + lane]);
            slopes[f] += dot(shares, gaps, i);
        }
    }
}

/* Resilient steps in the logarithm: they grow while the slope keeps its sign. */
static float climb(float value, float usual, float slope, float *step) {
    float total = slope * value - logf(value / usual) / (WEIGHT_SPREAD * WEIGHT_SPREAD);
    float length = *step == 0 ? FIRST_STEP : fabsf(*step) * (total * *step > 0 ? 1.2F : 0.5F);
    *step = copysignf(fminf(length, LONGEST_STEP), total);
    return value * expf(*step);
}

void gaussian_learn(Gaussian *process, const float *targets) {
    const Features *features = process->features;
    int all = process->count, last = features->count;
    float slopes[MAX_FEATURES + 1], steps[MAX_FEATURES + 1] = {0};
    while (process->count > 0 && isnan(targets[process->count - 1]))
        process->count--;
    for (int round = 0; round < LEARNING_STEPS; round++) {
        gaussian_condition(process, targets);
        find_slopes(process, slopes);
        for (int i = 0; i < last; i++)
            process->weights[i] =
                climb(process->weights[i], features->usual_weight[i], slopes[i], &steps[i]);
        process->noise =
            fmaxf(climb(process->noise, USUAL_NOISE, slopes[last], &steps[last]), LEAST_NOISE);
        for (int i = 0; i < process->count; i++)
            factor_row(process, i);
    }
    while (process->count < all)
        factor_row(process, process->count++);
}
