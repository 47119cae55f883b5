/* A site's problem: the inputs that its candidates meet, and which configurations may enter. */
#ifndef TUNER_PROBLEM_PROBLEM_H
#define TUNER_PROBLEM_PROBLEM_H

#include "tuner/eval/protocol.h"
#include "tuner/problem/probes.h"
#include "tuner/search/search.h"

enum { MAX_BINDING_SHAPES = MAX_DATA_SETS + MAX_AXES + 3 };

/* Belongs to one thread, and must not move. */
typedef struct {
    const Buckets *buckets;
    const Site *site;
    int space, op; /* their positions in the run */
    uint64_t identity;
    Probes probes;
    Case timed[MAX_DATA_SETS]; /* each timed data set that applies */
    int timed_count;
    /* The shapes at which a candidate must meet the constraints; the site's own is first. */
    Env binding[MAX_BINDING_SHAPES];
    int binding_count;
    Config default_config, baseline; /* the default is what an untuned GPU is served */
    bool has_default, has_baseline;
    Dimension dimensions[MAX_PARAMS];
    SearchSpace search_space;
    /* The first expression that could not be evaluated, or empty. */
    char failure[ERROR_MESSAGE_BYTES];
    Plan plan; /* for any passing use */
} Problem;

/* Call problem_close() even after a failure. */
int problem_open(const Buckets *buckets, const Site *site, int space, int op, Problem *problem);
/* Fails with the cause where the site has nothing to time. */
int problem_check_timed(Problem *problem);
void problem_close(Problem *problem);

/* False if the data set does not apply at this shape. */
bool problem_case(Problem *problem, const Shape *shape, bool unaligned, int data_set, Case *input);
/* Plans a configuration for a shape, in problem->plan. Fails as plan_config() does. */
int problem_plan(Problem *problem, const Shape *shape, const Config *config);
/* Resets the parameters that do not exist, and says whether the constraints hold. */
bool problem_admits(Problem *problem, Config *config);
/* Appends the parameters that exist at the site. */
void problem_print(Problem *problem, const Config *config, Buffer *text);

#endif
