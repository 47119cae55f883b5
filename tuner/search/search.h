/* Chooses which configuration to try next. Needs no GPU, and knows nothing of space files. */
#ifndef TUNER_SEARCH_SEARCH_H
#define TUNER_SEARCH_SEARCH_H

#include "runtime/space/space.h"
#include "tuner/search/dimension.h"

/* How a configuration's main launch occupies its GPU. */
typedef struct {
    int threads; /* in a block */
    double blocks;
    int resident_blocks; /* that fit on an SM at once */
    bool spills;
    int sms, threads_per_sm;
} Footprint;

typedef struct {
    const Dimension *dimensions;
    int dimension_count;
    /* Whether the first `assigned` values can be part of a legal configuration. False where one of
     * them is a parameter that does not exist here and is not at its first value. */
    bool (*is_legal)(void *user, const Config *config, int assigned);
    /* Optional. Resets the parameters that do not exist in this configuration. */
    void (*settle)(void *user, Config *config);
    /* Optional. Whether trying it needs no compile; breaks near-ties. */
    bool (*is_cheap)(void *user, const Config *config);
    void *user;
    /* Optional. False where it has none. Its threads and blocks are positive and never change; the
     * rest may, as more is known of the kernel. */
    bool (*find_footprint)(void *user, const Config *config, Footprint *footprint);
} SearchSpace;

typedef struct {
    const char *strategy; /* "exhaustive", "model" or "random"; NULL picks by the budget */
    int64_t budget;       /* the expected number of trials; the caller decides when to stop */
    uint64_t seed;
} SearchOptions;

typedef struct search Search;

/* `space` must outlive the search. One search belongs to one thread. */
int search_create(const SearchSpace *space, const SearchOptions *options, Search **search);
void search_free(Search *search);
const char *search_strategy(const Search *search);

/* Puts a promising configuration ahead of the strategy's own. Illegal or known ones are ignored. */
void search_suggest(Search *search, const Config *config);
/* A legal configuration that was neither asked for nor told before; false when none is left, or
 * with errno at ENOMEM. Many may be out at once, and are spread accordingly. */
bool search_ask(Search *search, Config *config);
/* Reports a positive cost, or INFINITY for a failure. It need not have been asked for. Telling a
 * configuration again replaces its cost, and is cheap. */
void search_tell(Search *search, const Config *config, double cost);

/* Counts legal configurations, giving up at `limit` or after bounded work: then `exact` is false
 * and the result is an estimate. */
double search_count(const SearchSpace *space, int64_t limit, bool *exact);

#endif
