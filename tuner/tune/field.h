/* A site's field: the inputs that its candidates meet, and which configurations may enter. */
#ifndef TUNER_TUNE_FIELD_H
#define TUNER_TUNE_FIELD_H

#include "tuner/search/search.h"
#include "tuner/tune/probes.h"
#include "tuner/worker/protocol.h"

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
    Config standard, baseline; /* `standard` is what an untuned GPU is served */
    bool has_standard, has_baseline;
    Dimension dimensions[MAX_PARAMS];
    SearchSpace search_space;
    /* The first expression that could not be evaluated, or empty. */
    char failure[ERROR_MESSAGE_BYTES];
    Plan plan; /* for any passing use */
} Field;

/* Call field_close() even after a failure. */
int field_open(const Buckets *buckets, const Site *site, int space, int op, Field *field);
/* Fails with the cause where the site has nothing to time. */
int field_check_timed(Field *field);
void field_close(Field *field);

/* False if the data set does not apply at this shape. */
bool field_case(Field *field, const Shape *shape, bool unaligned, int data_set, Case *input);
/* Plans a configuration for a shape, in field->plan. Fails as plan_config() does. */
int field_plan(Field *field, const Shape *shape, const Config *config);
/* Resets the parameters that do not exist, and says whether the constraints hold. */
bool field_admits(Field *field, Config *config);
/* Appends the parameters that exist at the site. */
void field_print(Field *field, const Config *config, Buffer *text);

#endif
