#include "tuner/report/effects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SWEEPS = 20 };
/* Imagined trials at no effect, so that a value tried once cannot explain all of that trial. */
static const double SHRINKAGE = 0.5;

static void index_values(const Scored *scored, size_t count, const char *name, Effect *effect,
                         uint8_t *values) {
    memset(effect, 0, sizeof *effect);
    for (size_t i = 0; i < count; i++) {
        const Trial *trial = scored[i].trial;
        const char *value = setting_value(trial->params, trial->param_count, name);
        int at = name_list_add(&effect->values, value ? value : "");
        values[i] = (uint8_t)(at < 0 ? MAX_NAMES - 1 : at);
        effect->trials[values[i]]++;
    }
}

/* Sets one parameter's terms to what the others leave unexplained. */
static void refit(Effect *effect, const uint8_t *values, double *residuals, size_t count) {
    double sums[MAX_NAMES] = {0};
    for (size_t i = 0; i < count; i++) {
        residuals[i] += effect->terms[values[i]];
        sums[values[i]] += residuals[i];
    }
    for (int value = 0; value < effect->values.count; value++)
        effect->terms[value] = sums[value] / (effect->trials[value] + SHRINKAGE);
    for (size_t i = 0; i < count; i++)
        residuals[i] -= effect->terms[values[i]];
}

static double variance_of(const Effect *effect, size_t count) {
    double mean = 0, variance = 0;
    for (int value = 0; value < effect->values.count; value++)
        mean += effect->terms[value] * effect->trials[value] / (double)count;
    for (int value = 0; value < effect->values.count; value++)
        variance += pow(effect->terms[value] - mean, 2) * effect->trials[value] / (double)count;
    return effect->values.count > 1 ? variance : 0;
}

static void share_out(Effect *effects, int param_count, size_t count) {
    double total = 0;
    for (int i = 0; i < param_count; i++) {
        effects[i].share = variance_of(&effects[i], count);
        total += effects[i].share;
    }
    for (int i = 0; total > 0 && i < param_count; i++)
        effects[i].share /= total;
}

int effects_fit(const Scored *scored, size_t count, const NameList *params, Effect *effects) {
    double *residuals = malloc(count * (sizeof *residuals + (size_t)params->count) + 1), mean = 0;
    if (!residuals)
        return FAIL_MEMORY();
    uint8_t *values = (uint8_t *)(residuals + count); /* `count` for each parameter */
    for (size_t i = 0; i < count; i++)
        mean += log(scored[i].slowdown) / (double)count;
    for (size_t i = 0; i < count; i++)
        residuals[i] = log(scored[i].slowdown) - mean;
    for (int i = 0; i < params->count; i++)
        index_values(scored, count, params->names[i], &effects[i], values + (size_t)i * count);
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int i = 0; i < params->count; i++)
            refit(&effects[i], values + (size_t)i * count, residuals, count);
    share_out(effects, params->count, count);
    free(residuals);
    return SEGOPS_OK;
}
