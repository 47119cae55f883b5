/* A problem: one site's configurations, and the inputs on which they are timed and checked. */
#ifndef TUNER_PROBLEM_PROBLEM_H
#define TUNER_PROBLEM_PROBLEM_H

#include "base/map.h"
#include "tuner/problem/probes.h"
#include "tuner/search/search.h"

enum { MAX_BINDING_SHAPES = MAX_DATA_SETS + MAX_AXES + 3 };

/* One input for an op. It is compared by its bytes, and so has no padding. */
typedef struct {
    Shape shape;
    uint64_t identity; /* of the op, in case its files have changed since the tuner read them */
    int64_t unaligned;
    int space, op, data_set;
    Config reference; /* where the space has no other */
} Case;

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
    bool trusts_default; /* which is then the reference */
    Dimension dimensions[MAX_PARAMS];
    SearchSpace search_space; /* whose `user` is the problem */
    /* An evaluator may set these two when it begins. */
    bool (*is_listed)(void *evaluator_state, const Config *config, int assigned);
    bool needs_first;      /* its checks are made with the first configuration that runs */
    void *evaluator_state; /* for the callbacks that an evaluator puts there */
    Map kernels;           /* for footprint.c */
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
/* Appends " [data set wide at n=5, unaligned]". */
void problem_print_case(Problem *problem, const Case *input, Buffer *text);
/* Plans a configuration for a shape, in problem->plan. Fails as plan_config() does. */
int problem_plan(Problem *problem, const Shape *shape, const Config *config);
/* Resets the parameters that do not exist, and says whether the constraints hold. */
bool problem_admits(Problem *problem, Config *config);
/* The same for stored settings, which may not be of this op's parameters any more. */
bool problem_read_config(Problem *problem, const Setting *params, size_t count, Config *config);
/* Appends the parameters that exist at the site. */
void problem_print(Problem *problem, const Config *config, Buffer *text);

#endif
