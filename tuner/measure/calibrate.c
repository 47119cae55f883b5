#include "tuner/measure/calibrate.h"

#include "base/hash.h"
#include "tuner/measure/tolerance.h"
#include "tuner/process/system.h"

#include <float.h>

enum { JITTER_RUNS = 6, REPEATS = 2 };
/* Each puts the partial sums elsewhere between two powers of two. All keep an input in its range.
 */
static const double SCALE_FACTORS[] = {0.84, 0.917, 0.77, 0.62};

/* After this long, a slow reference gets one run of each kind, so that it meets its deadline. */
static const double PATIENCE_SECONDS = 30;

typedef struct {
    Harness *harness;
    Buffers *buffers;
    Launch *stand_in;
    void (*report_alive)(void);
    CUdeviceptr saved[MAX_ARGS]; /* each float input, and each float output */
    double changed[MAX_ARGS];    /* the share of each output that the last run changed */
    bool has_float_input;
    double jitter, rounding, common_rounding;
    uint64_t runs;
    double started;
} Calibration;

static bool is_constant(const Buffers *buffers, int arg) {
    return buffers->data->fills[arg].kind == FILL_CONSTANT;
}

static int allocate_words(Harness *harness, int64_t bytes, CUdeviceptr *memory) {
    TRY(harness_allocate(harness, bytes + 8, memory));
    return harness_set(harness, *memory, bytes + 8, 0);
}

static int save_array(Calibration *calibration, int index) {
    Harness *harness = calibration->harness;
    Buffers *buffers = calibration->buffers;
    ArgBuffer *arg = &buffers->args[index];
    const Array *array = &arg->array;
    TRY(harness_allocate(harness, array->count * array->bytes, &calibration->saved[index]));
    TRY(harness_copy(harness, *array, calibration->saved[index], array->data));
    if (!array_is_float(array))
        return SEGOPS_OK;
    double step = step_of(array);
    /* A jitter must stand out from the rounding of every array. */
    calibration->jitter =
        fmax(calibration->jitter, fmax(2 * step, 1.5 * sqrt(fmin(step, 0x1p-23))));
    if (arg->is_read) {
        calibration->has_float_input = true;
        calibration->rounding = fmax(calibration->rounding, step / 2);
        calibration->common_rounding =
            fmax(calibration->common_rounding, step / (is_constant(buffers, index) ? 2 : 16));
    }
    if (!arg->is_output || arg->tolerance.is_explicit)
        return SEGOPS_OK;
    CUdeviceptr traits;
    TRY(allocate_words(harness, array->count * (int64_t)sizeof(Trait), &traits));
    arg->tolerance.traits = traits;
    return SEGOPS_OK;
}

static Nudge nudge_of(const Calibration *calibration, int index, NudgeKind kind, double amount) {
    const Buffers *buffers = calibration->buffers;
    bool is_spared = kind == NUDGE_FEW && buffers->plan.args[index].count < largest_input(buffers);
    return (Nudge){.kind = kind,
                   .spares_integers =
                       buffers->args[index].array.bytes > 2 && !is_constant(buffers, index),
                   .amount = is_spared ? 1 : amount,
                   .rounding = calibration->rounding,
                   .common_rounding = calibration->common_rounding,
                   .seed = hash_word(calibration->runs, (uint64_t)index)};
}

static int observe(Calibration *calibration, NudgeKind kind, double amount) {
    Harness *harness = calibration->harness;
    Buffers *buffers = calibration->buffers;
    int count = buffers->plan.op->checked_arg_count;
    Findings findings[MAX_ARGS];
    TRY(harness_set(harness, harness->notes, sizeof findings, 0));
    for (int i = 0; i < count; i++) {
        const ArgBuffer *arg = &buffers->args[i];
        Nudge nudge = nudge_of(calibration, i, kind, amount);
        CUdeviceptr base = calibration->stand_in ? calibration->saved[i] : arg->sealed;
        CUdeviceptr own = harness->notes + (size_t)i * sizeof(Findings);
        if (arg->tolerance.traits)
            TRY(HARNESS_LAUNCH(harness, KERNEL_OBSERVE, arg->array.count, &arg->array,
                               &arg->tolerance, &base, &nudge, &own));
    }
    TRY(harness_read(harness, findings, harness->notes, sizeof findings));
    for (int i = 0; i < count; i++)
        if (buffers->args[i].tolerance.traits)
            calibration->changed[i] =
                (double)findings[i].wrong / (double)buffers->args[i].array.count;
    return SEGOPS_OK;
}

static int run_nudged(Calibration *calibration, NudgeKind kind, double amount) {
    Harness *harness = calibration->harness;
    Buffers *buffers = calibration->buffers;
    calibration->runs++;
    if (calibration->report_alive)
        calibration->report_alive();
    TRY(buffers_restore(harness, buffers));
    for (int i = 0; i < buffers->plan.op->checked_arg_count; i++) {
        const ArgBuffer *arg = &buffers->args[i];
        Nudge nudge = nudge_of(calibration, i, kind, amount);
        CUdeviceptr from = arg->initial ? arg->initial : calibration->saved[i];
        if (arg->is_read && array_is_float(&arg->array))
            TRY(HARNESS_LAUNCH(harness, KERNEL_NUDGE, arg->array.count, &arg->array, &from,
                               &nudge));
    }
    TRY(verify_launch(harness, buffers, calibration->stand_in));
    return observe(calibration, kind, amount);
}

/* Where a few inputs reach many outputs, as in a scan or a softmax, each output has many terms. */
static int count_terms(Calibration *calibration, const bool *varies) {
    Buffers *buffers = calibration->buffers;
    double inputs = (double)largest_input(buffers);
    TRY(run_nudged(calibration, NUDGE_FEW, 0.25));
    for (int i = 0; i < buffers->plan.op->checked_arg_count; i++) {
        double share = calibration->changed[i];
        if (buffers->args[i].tolerance.traits && !varies[i])
            tolerance_allow_terms(&buffers->args[i].tolerance,
                                  share > 0.5 ? inputs : inputs * share / FEW_ELEMENTS);
    }
    return SEGOPS_OK;
}

static bool goes_on(const Calibration *calibration, size_t run, size_t runs) {
    return run < runs && (run == 0 || now_seconds() < calibration->started + PATIENCE_SECONDS);
}

/* A stand-in's rounding errors are its own, and excuse nothing. */
static int learn_traits(Calibration *calibration) {
    Buffers *buffers = calibration->buffers;
    bool varies[MAX_ARGS] = {false};
    for (size_t run = 0; goes_on(calibration, run, JITTER_RUNS) && calibration->has_float_input;
         run++)
        TRY(run_nudged(calibration, NUDGE_JITTER, calibration->jitter));
    for (size_t run = 0; goes_on(calibration, run, REPEATS) && !calibration->stand_in; run++) {
        TRY(run_nudged(calibration, NUDGE_NONE, 1));
        for (int i = 0; i < MAX_ARGS; i++)
            varies[i] |= calibration->changed[i] > 0;
    }
    if (!calibration->has_float_input) { /* then only an element's neighbours tell its scale */
        for (int i = 0; i < MAX_ARGS; i++) {
            buffers->args[i].tolerance.neighbours_ceiling = INFINITY;
            buffers->args[i].tolerance.of_neighbours = buffers->args[i].tolerance.of_swing;
        }
        return SEGOPS_OK;
    }
    TRY(count_terms(calibration, varies));
    TRY(run_nudged(calibration, NUDGE_HALVE, 0.5));
    for (size_t run = 0;
         goes_on(calibration, run, COUNT_OF(SCALE_FACTORS)) && !calibration->stand_in; run++)
        TRY(run_nudged(calibration, NUDGE_SCALE, SCALE_FACTORS[run]));
    for (ArgBuffer *arg = buffers->args; arg < buffers->args + MAX_ARGS; arg++)
        arg->tolerance.drift_shows = calibration->rounding < FLT_EPSILON;
    return SEGOPS_OK;
}

static int save_and_learn(Calibration *calibration) {
    Harness *harness = calibration->harness;
    Buffers *buffers = calibration->buffers;
    int count = buffers->plan.op->checked_arg_count;
    if (calibration->stand_in && !buffers->has_suspect) {
        TRY(buffers_restore(harness, buffers));
        TRY(verify_launch(harness, buffers, calibration->stand_in));
    }
    for (int i = 0; i < count; i++) {
        const ArgBuffer *arg = &buffers->args[i];
        if (arg->array.count && (arg->is_output || array_is_float(&arg->array)))
            TRY(save_array(calibration, i));
    }
    TRY(learn_traits(calibration));
    for (int i = 0; i < count; i++)
        if (calibration->saved[i])
            TRY(harness_copy(harness, buffers->args[i].array, buffers->args[i].array.data,
                             calibration->saved[i]));
    return tolerance_audit(harness, buffers);
}

static int64_t trait_bytes(const Buffers *buffers) {
    int64_t bytes = 0;
    for (const ArgBuffer *arg = buffers->args; arg < buffers->args + MAX_ARGS; arg++)
        bytes += arg->tolerance.traits ? arg->array.count * (int64_t)sizeof(Trait) : 0;
    return bytes;
}

static bool has_default_tolerance(const Buffers *buffers) {
    for (int i = 0; i < buffers->plan.op->checked_arg_count; i++)
        if (buffers->args[i].is_output && tolerance_is_default(buffers->plan.op, i))
            return true;
    return false;
}

int calibrate(Harness *harness, Buffers *buffers, Launch *stand_in, void (*report_alive)(void)) {
    if (buffers->calibrated || !has_default_tolerance(buffers))
        return SEGOPS_OK;
    Calibration calibration = {.harness = harness,
                               .buffers = buffers,
                               .stand_in = stand_in,
                               .report_alive = report_alive,
                               .started = now_seconds()};
    int error = save_and_learn(&calibration);
    for (int i = 0; i < MAX_ARGS; i++)
        harness_free(harness, calibration.saved[i]);
    buffers->bytes += trait_bytes(buffers);
    buffers->calibrated = buffers->used = true;
    return error;
}

int calibration_forget(Harness *harness, Buffers *buffers) {
    buffers->bytes -= trait_bytes(buffers);
    for (ArgBuffer *arg = buffers->args; arg < buffers->args + MAX_ARGS; arg++) {
        harness_free(harness, arg->tolerance.traits);
        arg->tolerance.traits = 0;
    }
    buffers->calibrated = false;
    return tolerance_set(harness, buffers);
}
