/* What the tuner and a GPU worker say to each other. The worker keeps only what it can make again,
 * so a new one can take its place after any request.
 *
 *   tuner: WorkerStart, then the name of each space      worker: WorkerHello
 *   tuner: ORDER_BINARY, its key and its bytes
 *   tuner: ORDER_START_TIMER, after the harness's binary  worker: WorkerHello, with the timer
 *   tuner: ORDER_MEASURE and a Request                   worker: an empty message once the inputs
 *                                                        and the reference are ready, and before
 *                                                        each retry; then a Reply */
#ifndef TUNER_EVAL_PROTOCOL_H
#define TUNER_EVAL_PROTOCOL_H

#include "runtime/plan/shape.h"
#include "tuner/store/trial_log.h"

enum { MAX_CONFIGS = 6, MAX_SAMPLES = 16, WARNING_BYTES = 32 };

typedef struct {
    bool warm_l2, use_events, energy;
} Method;

typedef struct {
    int device, space_count;
    bool wrap_device; /* take `device` modulo the number of devices */
    Method method;
} WorkerStart;

typedef struct {
    int error;
    char message[ERROR_MESSAGE_BYTES]; /* the error; else why CUPTI is not used, or empty */
    Gpu gpu;
    int device_count, cuda_version;
    /* Only in the second hello. */
    char driver[64];
    bool uses_events;
    int64_t memory_budget; /* the bytes of inputs and outputs that it keeps ready */
} WorkerHello;

typedef enum { ORDER_BINARY, ORDER_START_TIMER, ORDER_MEASURE } Order;

/* One input for an op. It is compared by its bytes, and so has no padding. */
typedef struct {
    Shape shape;
    uint64_t identity; /* of the op, in case its files have changed since the tuner read them */
    int space, op, data_set;
    int unaligned;
    Config reference; /* where the space has no other */
} Case;

typedef struct {
    Case input;
    int config_count; /* several are interleaved; with none, the reply describes the case */
    Config configs[MAX_CONFIGS];
    bool verify;        /* one rival only; that launch is also its first sample */
    int samples;        /* for each rival */
    double give_up_us;  /* after a verified launch this slow, no more samples are taken */
    bool watch;         /* ask NVML about this very measurement */
    bool vary_margins;  /* verify it again with other values round the inputs */
    bool calibrate;     /* first fit the default tolerance to the case */
    bool find_overread; /* only look for reads outside an input, by the reference and any rival */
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
    int error;       /* the input, the reference or the machine failed, rather than a candidate */
    Verdict verdict; /* where there is no error */
    bool poisoned;   /* the worker must be replaced */
    bool doubtful;   /* earlier requests may be to blame, and no longer can be: ask again */
    bool may_be_rounding; /* of a wrong result: ask again with `calibrate` */
    bool did_damage;      /* of a wrong result: it wrote where it must not */
    double largest_error; /* of a right one, relative to the scale of the outputs there */
    OutputCheck checks[MAX_ARGS];
    char warning[WARNING_BYTES];
    Samples samples[MAX_CONFIGS];
    char message[ERROR_MESSAGE_BYTES];
} Reply;

static inline bool check_is_too_wide(CheckKind kind) {
    return kind == CHECK_PASSES_ZEROS || kind == CHECK_PASSES_UNCHANGED;
}

static inline bool tolerance_is_default(const Op *op) {
    return !op->reference.relative && !op->reference.absolute;
}

#endif
