/* What the engine asks of whoever runs its candidates, and the reply. */
#ifndef TUNER_MEASURE_REQUEST_H
#define TUNER_MEASURE_REQUEST_H

#include "tuner/problem/problem.h"
#include "tuner/store/trial_log.h"

enum { MAX_CONFIGS = 6, MAX_SAMPLES = 16, WARNING_BYTES = 32 };

typedef struct {
    bool warm_l2, use_events, energy;
    bool in_graph; /* so launches cost the host nothing, and follow each other without gaps */
} Method;

typedef struct {
    Case input;
    const char *recording; /* the site's; set for a worker alone */
    int config_count;      /* several are interleaved; with none, the reply describes the case */
    Config configs[MAX_CONFIGS];
    bool verify;        /* one configuration only; that launch may be its first sample */
    int samples;        /* for each configuration */
    double expected_us; /* of the slowest launch, where that is known */
    double give_up_us;  /* after a first sample this slow, no more are taken */
    bool watch;         /* ask NVML about this very measurement */
    bool vary_margins;  /* verify it again with other values round the inputs */
    bool calibrate;     /* first fit the default tolerance to the case */
    bool find_overread; /* only look for reads outside an input, by the reference and any candidate
                         */
    bool is_comparison; /* the reason for a wrong result is the difference, and no more is sought */
    bool has_own_reference; /* input.reference stands in for the default */
    bool sets_up;           /* only make the checks, with the help of the one configuration */
} Request;

typedef struct {
    int sample_count;
    double gpu_us[MAX_SAMPLES];
    double host_us, joules;
} Samples;

/* What the check of one output is worth in a case, from least to most. */
typedef enum {
    CHECK_ABSENT,
    CHECK_UNWRITTEN,
    CHECK_ALL_ZERO,
    CHECK_UNCHANGED,
    CHECK_PASSES_ZEROS, /* although other values are expected */
    CHECK_PASSES_UNCHANGED,
    CHECK_CAN_FAIL
} CheckKind;

typedef struct {
    CheckKind kind;
    double peak; /* the largest finite magnitude that is expected of a float */
} OutputCheck;

typedef struct {
    bool declined; /* the evaluator cannot do this, so the rest says nothing */
    Verdict verdict;
    char reason[ERROR_MESSAGE_BYTES]; /* for any other verdict than VERDICT_OK */
    bool may_be_rounding;             /* of a wrong result: ask again with `calibrate` */
    bool did_damage;                  /* of a wrong result: it wrote where it must not */
    bool was_launched;    /* so a failure is none that the runtime would foresee and pass over */
    Resources resources;  /* of a call, which only running it shows */
    double largest_error; /* of a right one, relative to the scale of the outputs there */
    int compiler_version; /* or 0 */
    OutputCheck checks[MAX_ARGS];
    char warning[WARNING_BYTES]; /* what disturbed the GPU */
    Samples samples[MAX_CONFIGS];
} Reply;

static inline bool check_is_too_wide(CheckKind kind) {
    return kind == CHECK_PASSES_ZEROS || kind == CHECK_PASSES_UNCHANGED;
}

static inline Bounds tolerance_of(const Op *op, int output) {
    const Bounds *own = op->reference.own_tolerances;
    return own && (own[output].relative || own[output].absolute) ? own[output]
                                                                 : op->reference.tolerance;
}

static inline bool tolerance_is_default(const Op *op, int output) {
    return !tolerance_of(op, output).relative && !tolerance_of(op, output).absolute;
}

#endif
