/* Seeded inputs for the histogram calls, and their results worked out on the CPU. */
#ifndef TESTS_SUPPORT_HISTOGRAM_CASES_H
#define TESTS_SUPPORT_HISTOGRAM_CASES_H

#include "tests/support/device.h"

typedef enum { CALL_BINCOUNT, CALL_WEIGHTED, CALL_HISTC } HistogramCall;

/* How elements fall into bins. */
typedef enum {
    SPREAD_UNIFORM,
    SPREAD_CONSTANT,
    SPREAD_FEW,
    SPREAD_SORTED,
    SPREAD_RUNS,
    SPREAD_SKEWED,
    SPREAD_PADDED, /* uniform, then constant */
    SPREAD_STRAY,  /* with random bits among them */
    SPREAD_COUNT
} Spread;

typedef struct {
    HistogramCall call;
    segops_type type, weight_type;
    int64_t n, bins;
    Spread spread;
    size_t skip, weight_skip; /* elements between an aligned address and the array */
    bool find_range;
    double lo, hi;          /* for histc of floats, whose data lies at and beside the bins' edges */
    int64_t int_lo, int_hi; /* the same for integers */
    uint64_t seed;
    size_t scratch_bytes; /* of the caller's buffer; or 0 for none */
    segops *handle;       /* from open_serving(), whose settings must then run; or NULL */
} HistogramCase;

/* Fails the test unless the device's output and flags match the CPU's. */
void check_histogram(const HistogramCase *test);

/* The next of a seeded sequence. */
uint64_t next_bits(uint64_t *state);

#endif
