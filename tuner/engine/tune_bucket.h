/* The engine finds one bucket's winner: a search, a re-match of the finalists, and the winner's
 * checks. It reads and writes no file, and does not know who runs the candidates. */
#ifndef TUNER_ENGINE_TUNE_BUCKET_H
#define TUNER_ENGINE_TUNE_BUCKET_H

#include "tuner/engine/evaluator.h"
#include "tuner/engine/outcome.h"

typedef struct {
    const char *strategy; /* or NULL */
    int64_t trials;       /* for each bucket; 0 leaves it to the space */
    double seconds;       /* for each bucket, or 0 */
    uint64_t seed;
    double timeout;
    int64_t memory_cap; /* for one bucket's arguments; 0 leaves it to the GPU's size */
    Method method;
    bool force, refresh, tune_compiler;
} Options;

enum { MOST_HINTS = 8 };

/* What the rest of the run, and earlier runs, know of the bucket. */
typedef struct {

    uint64_t project;
    const Record *own;          /* its record in the cache that is written, or NULL */
    const Record *stored;       /* that, else its record in another cache, or NULL */
    const Trial *const *trials; /* those that need not run again */
    size_t trial_count;
    Config hints[MOST_HINTS]; /* other buckets' winners, the nearest first */
    int hint_count;
    /* Whether this run gives that bucket of the op a winner of its own. */
    bool (*is_tuned)(const void *user, size_t bucket);
    const void *user;
} Prior;

typedef struct {
    /* Gets each trial as it ends, and again when more is known. An error ends the tuning. */
    int (*on_trial)(void *user, const Trial *trial, bool is_first_run);
    void *user;
} Observer;

/* `outcome` starts zeroed, and is filled after a failure too. */
int tune_bucket(const Options *options, Problem *problem, const Prior *prior,
                const Evaluator *evaluator, const Observer *observer, Outcome *outcome);

/* Whether a stored record, which may be NULL, makes that needless. */
bool record_is_settled(const Options *options, const Evaluator *evaluator, const Site *site,
                       const Record *record);
/* Whether neither the options nor the space set a budget, so that the search may choose its own. */
bool options_leave_budget_open(const Options *options, const Op *op);
/* The trials that a bucket of this op may take, or is expected to. */
int64_t options_budget(const Options *options, const Op *op);
/* The most bytes that the arguments of one case may take. */
int64_t options_memory_cap(const Options *options, const Evaluator *evaluator);

#endif
