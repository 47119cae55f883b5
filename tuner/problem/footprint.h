/* How a configuration's largest launch occupies the GPU, for the search's model. */
#ifndef TUNER_PROBLEM_FOOTPRINT_H
#define TUNER_PROBLEM_FOOTPRINT_H

#include "tuner/problem/problem.h"

/* For SearchSpace.find_footprint. A kernel that has not been noted is taken to need few registers.
 */
bool footprint_find(void *problem, const Config *config, Footprint *footprint);
/* Plans the configuration in problem->plan, and gives the step that counts; or NULL. */
const PlannedStep *footprint_step(Problem *problem, const Config *config);
/* Keeps what the compiled kernel of that step needs. */
int footprint_note(Problem *problem, const PlannedStep *planned, const KernelInfo *kernel);

#endif
