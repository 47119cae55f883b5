/* Makes legal defaults out of a T1 file's, which are only advice. */
#include "base/hash.h"
#include "runtime/space/reader.h"

#include <stdlib.h>

enum { MOST_EVALUATIONS = 1 << 20, MOST_THREADS = 1024 };

typedef struct {
    const Op *op;
    Env env;
    int evaluations;
} Repair;

static bool block_fits(const Step *step, Env *env) {
    double threads = 1;
    for (int i = 0; i < 3; i++) {
        double size = 1;
        if (step->block[i] && expr_real(step->block[i], env, &size))
            return false;
        threads *= size;
    }
    return threads >= 1 && threads <= MOST_THREADS;
}

static int count_faults(Repair *repair, const Config *config) {
    const Op *op = repair->op;
    for (int i = 0; i < op->param_count; i++)
        repair->env.params[i] = op->params[i].values[config->at[i]];
    env_changed(&repair->env);
    int faults = !block_fits(op->launch.steps, &repair->env);
    repair->evaluations += 4 + op->param_count / 8;
    for (int i = 0; i < op->constraint_count; i++) {
        bool holds = true;
        if (!op->constraints[i]->uses.gpu)
            faults += expr_holds(op->constraints[i], &repair->env, &holds) || !holds;
        repair->evaluations += 1 + op->constraints[i]->root->operations / 16;
    }
    return faults;
}

/* Makes the smallest change to one parameter that leaves the fewest faults, and returns those. */
static int improve(Repair *repair, Config *config, int faults) {
    const Config start = *config;
    int shortest = 0;
    for (int p = 0; p < repair->op->param_count; p++)
        for (int v = 0;
             v < repair->op->params[p].value_count && repair->evaluations < MOST_EVALUATIONS; v++) {
            Config changed = start;
            changed.at[p] = (uint16_t)v;
            int left = count_faults(repair, &changed), distance = abs(v - start.at[p]);
            if (left < faults || (left == faults && distance < shortest)) {
                *config = changed;
                faults = left;
                shortest = distance;
            }
        }
    return faults;
}

/* Where no change helps, it starts again from another configuration. If it finds nothing, the
 * advice stays, so that a message can name the constraint that it breaks. */
static Config nearest_legal(const Op *op, Config advice) {
    Repair repair = {.op = op};
    Config config = advice;
    for (int faults = count_faults(&repair, &config); faults;) {
        int left = improve(&repair, &config, faults);
        if (left && repair.evaluations >= MOST_EVALUATIONS)
            return advice;
        for (int p = 0; left == faults && p < op->param_count; p++)
            config.at[p] = (uint16_t)(hash_word((uint64_t)repair.evaluations, (uint64_t)p) %
                                      (uint64_t)op->params[p].value_count);
        faults = count_faults(&repair, &config);
    }
    return config;
}

void repair_default(OpReader *reader) {
    Preset *preset = NEW(reader->reading, Preset);
    preset->config = nearest_legal(reader->op, reader->op->defaults->config);
    reader->op->defaults = preset;
}
