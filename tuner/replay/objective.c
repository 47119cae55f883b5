#include "tuner/replay/objective.h"

#include "base/error.h"

#include <math.h>
#include <string.h>

static bool has_any(const char *name, const char *const *parts) {
    while (*parts && !strcasestr(name, *parts))
        parts++;
    return *parts;
}

bool objective_is_time(Objective objective) {
    return strcmp(objective.name, "time") == 0 || strcmp(objective.name, "TotalDuration") == 0;
}

int objective_parse(const char *origin, const char *text, Objective *objective) {
    static const char *const gains[] = {"/s",         "/W",        "/J",         "flops",
                                        "score",      "fitness",   "speedup",    "accuracy",
                                        "throughput", "bandwidth", "efficiency", NULL};
    static const char *const costs[] = {"time",  "duration", "latency", "cycles", "energy", "joule",
                                        "power", "cost",     "loss",    "error",  NULL};
    bool says_max = strncmp(text, "max:", 4) == 0, says_min = strncmp(text, "min:", 4) == 0;
    *objective = (Objective){text + (says_max || says_min ? 4 : 0), says_max};
    if (says_max || says_min)
        return SEGOPS_OK;
    objective->maximize = has_any(text, gains);
    if (objective->maximize == has_any(text, costs))
        return FAIL(
            SEGOPS_ERR_ARGUMENT,
            "%s: is more '%.64s' better or worse? Pass --objective 'max:%.64s' or 'min:%.64s'",
            origin, text, text, text);
    return SEGOPS_OK;
}

/* The search compares ratios. Where those mean nothing, the costs run from 1 to 2. */
double objective_cost(Objective objective, double value, double least, double most) {
    if (least > 0 && isfinite(1 / least))
        return objective.maximize ? 1 / value : value;
    double behind = objective.maximize ? most / 2 - value / 2 : value / 2 - least / 2;
    return behind > 0 ? 1 + behind / (most / 2 - least / 2) : 1;
}
