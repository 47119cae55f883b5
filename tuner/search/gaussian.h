/* A Gaussian process that grows one point at a time.
 *
 * The distance of two points is a weighted sum of their features' differences and of the squares
 * of those, each capped at 1. Their correlation falls with it as a rational quadratic, which needs
 * no exp() and so vectorises. A new point adds a row to the Cholesky factor, and a row to each
 * block's solution against it. */
#ifndef TUNER_SEARCH_GAUSSIAN_H
#define TUNER_SEARCH_GAUSSIAN_H

#include "tuner/search/features.h"

enum { MAX_POINTS = 256, LANES = 32 };

typedef struct {
    const Features *features;
    float weights[MAX_FEATURES];
    float noise; /* as a share of the variance */
    int count;
    float level, variance;         /* of the targets, far from any point */
    float innovations[MAX_POINTS]; /* the factor's solution for the targets less `level` */
    float points[MAX_FEATURES][MAX_POINTS];
    float factor[MAX_POINTS][MAX_POINTS]; /* lower triangle */
} Gaussian;

/* Places to predict at. Zero `rows` after changing them, or after the process was refactored. */
typedef struct {
    int rows;
    float explained[LANES]; /* the share of the variance that the first `rows` points remove */
    float solved[MAX_POINTS][LANES];
    float features[]; /* LANES of each */
} Block;

void gaussian_start(Gaussian *process, const Features *features);
/* There must be room. */
void gaussian_add(Gaussian *process, const Config *config);
/* Takes a target for each point. NAN stands for a pending one, which is assumed to come out as
 * predicted: that lowers the uncertainty around it, and so spreads the points that follow. */
void gaussian_condition(Gaussian *process, const float *targets);
void gaussian_predict(const Gaussian *process, Block *block, float *restrict means,
                      float *restrict variances);
/* Moves the weights and the noise toward those that best explain the targets, and refactors. */
void gaussian_learn(Gaussian *process, const float *targets);

#endif
