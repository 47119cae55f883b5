/* Which parameters matter. A search does not try values evenly, so a value's mean would also carry
 * the values that it happened to be tried with. Instead the logarithm of the slowdown is fitted as
 * a sum of one term for each parameter. */
#ifndef TUNER_REPORT_EFFECTS_H
#define TUNER_REPORT_EFFECTS_H

#include "tuner/report/study.h"

typedef struct {
    const Trial *trial;
    double slowdown; /* at least 1 */
} Scored;

typedef struct {
    NameList values; /* any beyond its limit count as the last */
    int trials[MAX_NAMES];
    double terms[MAX_NAMES];
    double share; /* of the variance of all terms */
} Effect;

/* Fills one Effect for each of `params`. */
int effects_fit(const Scored *scored, size_t count, const NameList *params, Effect *effects);

#endif
