/* What a table is ranked by. */
#ifndef TUNER_REPLAY_OBJECTIVE_H
#define TUNER_REPLAY_OBJECTIVE_H

#include <stdbool.h>

typedef struct {
    const char *name;
    bool maximize;
} Objective;

/* Reads "min:NAME", "max:NAME", or a name that tells which. The result points into `text`. */
int objective_parse(const char *origin, const char *text, Objective *objective);
bool objective_is_time(Objective objective);
/* A positive cost that ranks as the value does. `least` and `most` are those of all values. */
double objective_cost(Objective objective, double value, double least, double most);

#endif
