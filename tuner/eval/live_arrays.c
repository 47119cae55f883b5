#include "tuner/eval/live_arrays.h"

#include "base/sized.h"
#include "base/types.h"
#include "tuner/measure/calibrate.h"
#include "tuner/measure/tolerance.h"

#include <stdio.h>

#define FIRST_LAST_segtune_array type

/* No two cancel, and each keeps an input's signs, order and range. */
static const double PROBE_FACTORS[] = {0.84, 0.62, 0.917, 0.71, 0.55, 0.77, 0.66};
static const double SPOILING_FACTOR = 0.375;
/* Kernels round values of a narrow type on the way, by as many steps as this in all. */
enum { INNER_ROUNDINGS = 4 };
static const uint64_t LOWEST_ADDRESS = (uint64_t)1 << 40;

#define FOR_EACH_GIVEN(i, live) for (int(i) = 0; (i) < (live)->given_count; (i)++)

static segtune_array *array_at(const segtune_array *arrays, size_t index) {
    return (segtune_array *)((const char *)arrays + index * arrays->size);
}

static int64_t bytes_of(const Array *array) { return array->count * array->bytes; }

static int allocate_like(LiveArrays *live, const Array *array, CUdeviceptr *memory) {
    int error = *memory ? SEGOPS_OK : harness_allocate(live->harness, bytes_of(array) + 1, memory);
    return error == SEGOPS_ERR_MEMORY
               ? FAIL(error, "no GPU memory for a copy of %lld bytes", (long long)bytes_of(array))
               : error;
}

static int add_array(LiveArrays *live, const segtune_array *given) {
    int index = live->op.call_arg_count;
    const char *name = given->name ? given->name : "an array";
    if (index == MAX_ARGS)
        return FAIL(SEGOPS_ERR_ARGUMENT, "a function can have up to %d arrays", MAX_ARGS);
    if ((unsigned)given->type >= TYPE_COUNT || given->count < 0 || (given->count && !given->data))
        return FAIL(SEGOPS_ERR_ARGUMENT, "%s has no valid type, count or address", name);
    live->op.arg_count = live->op.checked_arg_count = ++live->op.call_arg_count;
    snprintf(live->names[index], sizeof live->names[index], "%s", name);
    live->args[index].name = live->names[index];
    live->buffers.args[index].array = array_of((uintptr_t)given->data, given->type, given->count);
    live->buffers.plan.args[index].count = given->count;
    live->has_unchecked |= live->unchecked[index] = given->unchecked;
    return SEGOPS_OK;
}

static int add_results(LiveArrays *live, const segtune_array *results, size_t count) {
    live->has_results = true;
    for (size_t i = 0; i < count; i++) {
        TRY(add_array(live, array_at(results, i)));
        ArgBuffer *arg = &live->buffers.args[live->op.call_arg_count - 1];
        TRY(allocate_like(live, &arg->array, &arg->memory));
        arg->array.data = arg->memory;
        arg->is_output = !array_at(results, i)->unchecked;
    }
    return SEGOPS_OK;
}

static int copy_results(LiveArrays *live) {
    const segtune_callbacks *callbacks = live->callbacks;
    const segtune_array *results = NULL;
    size_t count = 0;
    if (callbacks->results)
        TRY(callback_error("results", callbacks->results(callbacks->user, &results, &count),
                           SEGOPS_ERR_ARGUMENT));
    if (count)
        TRY(CHECK_SIZE(results, segtune_array));
    if (!live->has_results)
        TRY(add_results(live, results, count));
    int wanted = live->op.call_arg_count - live->given_count;
    if (count != (size_t)wanted)
        return FAIL(SEGOPS_ERR_DATA, "it returned %zu arrays, not %d", count, wanted);
    for (int i = 0; i < wanted; i++) {
        const segtune_array *result = array_at(results, (size_t)i);
        const Array *own = &live->buffers.args[live->given_count + i].array;
        Array got = array_of((uintptr_t)result->data, result->type, result->count);
        if (got.count != own->count || got.bytes != own->bytes || got.kind != own->kind)
            return FAIL(SEGOPS_ERR_DATA, "%s has another size or type than the reference's",
                        live->names[live->given_count + i]);
        TRY(harness_copy(live->harness, *own, own->data, got.data));
    }
    return SEGOPS_OK;
}

static int run_first(void *own) {
    LiveArrays *live = own;
    TRY(callback_enqueue(live->callbacks, &live->first));
    return copy_results(live);
}

static int run_reference(void *own) {
    LiveArrays *live = own;
    const segtune_callbacks *callbacks = live->callbacks;
    if (!callbacks->reference)
        return run_first(live);
    TRY(callback_error("reference", callbacks->reference(callbacks->user, callbacks->stream),
                       SEGOPS_ERR_ARGUMENT));
    return copy_results(live);
}

int live_open(Harness *harness, const segtune_callbacks *callbacks, const Site *site,
              LiveArrays *live) {
    live->harness = harness;
    live->callbacks = callbacks;
    live->op = *site->op;
    live->op.args = live->args;
    live->data = (DataSet){.expect_nan = true, .fills = live->fills};
    live->buffers.data = &live->data;
    live->buffers.run_reference = run_reference;
    live->buffers.user = live;
    TRY(site_bind(site, &site->shape, &live->buffers.plan));
    live->buffers.plan.op = &live->op;
    if (callbacks->array_count && !callbacks->arrays)
        return FAIL(SEGOPS_ERR_ARGUMENT, "arrays is a null pointer");
    if (callbacks->array_count)
        TRY(CHECK_SIZE(callbacks->arrays, segtune_array));
    for (size_t i = 0; i < callbacks->array_count; i++) {
        TRY(add_array(live, array_at(callbacks->arrays, i)));
        ArgBuffer *arg = &live->buffers.args[i];
        TRY(allocate_like(live, &arg->array, &live->originals[i]));
        TRY(harness_copy(harness, arg->array, live->originals[i], arg->array.data));
        arg->is_read = !live->unchecked[i];
        arg->initial = live->unchecked[i] ? live->originals[i] : 0;
        live->given_count++;
    }
    return SEGOPS_OK;
}

int live_restore(LiveArrays *live) {
    FOR_EACH_GIVEN(i, live) {
        const Array *array = &live->buffers.args[i].array;
        TRY(harness_copy(live->harness, *array, array->data, live->originals[i]));
    }
    return SEGOPS_OK;
}

double live_written_share(const LiveArrays *live) {
    double all = 0, written = 0;
    for (const ArgBuffer *arg = live->buffers.args;
         arg < live->buffers.args + live->op.call_arg_count; arg++) {
        all += (double)bytes_of(&arg->array);
        written += arg->is_output ? (double)bytes_of(&arg->array) : 0;
    }
    return all > 0 ? written / all : 0;
}

int live_reset(LiveArrays *live) { return buffers_restore(live->harness, &live->buffers); }

static int start_afresh(LiveArrays *live) {
    TRY(callback_reset(live->callbacks));
    return live_restore(live);
}

static int count_wrong(LiveArrays *live, Array array, const Tolerance *tolerance, int64_t *count) {
    Harness *harness = live->harness;
    Findings findings;
    TRY(harness_set(harness, harness->notes, sizeof findings, 0));
    TRY(HARNESS_LAUNCH(harness, KERNEL_COMPARE, array.count, &array, tolerance, &harness->notes));
    TRY(harness_read(harness, &findings, harness->notes, sizeof findings));
    *count = (int64_t)findings.wrong;
    return SEGOPS_OK;
}

static int count_changed(LiveArrays *live, Array array, CUdeviceptr before, int64_t *count) {
    array.kind = NUMBER_UNSIGNED;
    return count_wrong(live, array, &(Tolerance){.expected = before}, count);
}

/* Writes other values than the array's own to `to`: floats are scaled, and integers are cleared. */
static int write_others(LiveArrays *live, int index, double factor, CUdeviceptr to) {
    Array array = live->buffers.args[index].array;
    array.data = to;
    if (!array_is_float(&array))
        return HARNESS_LAUNCH(live->harness, KERNEL_SET, array.count, &array, &(uint64_t){0});
    return HARNESS_LAUNCH(live->harness, KERNEL_NUDGE, array.count, &array, &live->originals[index],
                          &(Nudge){.kind = NUDGE_SCALE, .amount = factor});
}

static int note_if_written(LiveArrays *live, int index, double factor) {
    ArgBuffer *arg = &live->buffers.args[index];
    CUdeviceptr others = 0;
    int64_t changed = 0;
    int error = factor ? allocate_like(live, &arg->array, &others) : SEGOPS_OK;
    if (!error && factor)
        error = write_others(live, index, factor, others);
    if (!error)
        error = count_changed(live, arg->array, factor ? others : live->originals[index], &changed);
    harness_free(live->harness, others);
    if (changed) {
        array_at(live->callbacks->arrays, (size_t)index)->written = 1;
        arg->is_output = true;
        arg->initial = live->originals[index];
    }
    return error;
}

/* Runs once and notes the outputs. An array whose factor is not 0 gets other values for the run. */
static int probe(LiveArrays *live, int (*run)(void *), const double *factors) {
    TRY(start_afresh(live));
    FOR_EACH_GIVEN(i, live)
    if (factors[i])
        TRY(write_others(live, i, factors[i], live->buffers.args[i].array.data));
    TRY(run(live));
    FOR_EACH_GIVEN(i, live)
    if (!live->buffers.args[i].initial)
        TRY(note_if_written(live, i, factors[i]));
    return SEGOPS_OK;
}

/* A function may refuse other values than its caller's. */
static int unless_refused(int error) {
    bool is_refusal =
        error == SEGOPS_ERR_RESOURCES || error == SEGOPS_ERR_DATA || error == SEGOPS_ERR_ARGUMENT;
    return is_refusal ? SEGOPS_OK : error;
}

static bool has_output(const LiveArrays *live) {
    bool found = live->has_unchecked;
    for (int i = 0; i < live->op.call_arg_count; i++)
        found |= live->buffers.args[i].is_output;
    return found;
}

/* Zeros are harmless as indices and sizes, but not as addresses. */
static int probe_integers(LiveArrays *live, int (*run)(void *)) {
    FOR_EACH_GIVEN(i, live) {
        const Array *array = &live->buffers.args[i].array;
        double factors[MAX_ARGS] = {0};
        int64_t first = 0;
        if (array->bytes == 8 && array->count)
            TRY(harness_read(live->harness, &first, live->originals[i], sizeof first));
        factors[i] = 1;
        if (!array_is_float(array) && first < (int64_t)LOWEST_ADDRESS)
            TRY(unless_refused(probe(live, run, factors)));
    }
    return SEGOPS_OK;
}

/* An output that holds the right values already shows only in a run on other ones. */
static int find_outputs(LiveArrays *live, int (*run)(void *)) {
    double factors[MAX_ARGS] = {0};
    bool has_floats = false, has_others = false;
    TRY(probe(live, run, factors));
    FOR_EACH_GIVEN(i, live) {
        const ArgBuffer *arg = &live->buffers.args[i];
        if (arg->is_read && array_is_float(&arg->array))
            factors[i] = PROBE_FACTORS[(size_t)i % COUNT_OF(PROBE_FACTORS)];
        has_floats |= factors[i] != 0;
        has_others |= !arg->initial;
    }
    if (has_floats && has_others)
        TRY(unless_refused(probe(live, run, factors)));
    return has_output(live) ? SEGOPS_OK : probe_integers(live, run);
}

int live_find_outputs(LiveArrays *live, const segtune_config *first) {
    live->first = *first;
    return find_outputs(live, run_first);
}

static void allow_inner_rounding(LiveArrays *live) {
    ArgBuffer *first = live->buffers.args, *end = first + live->op.call_arg_count;
    double step = 0;
    for (const ArgBuffer *arg = first; arg < end; arg++)
        if (array_is_float(&arg->array) && arg->array.bytes == 2)
            step = fmax(step, step_of(&arg->array));
    for (ArgBuffer *arg = first; arg < end; arg++)
        arg->tolerance.of_swing = fmax(arg->tolerance.of_swing, INNER_ROUNDINGS * step);
}

static int compute_expected(LiveArrays *live) {
    TRY(start_afresh(live));
    TRY(live_reset(live));
    TRY(run_reference(live));
    for (int i = 0; i < live->op.call_arg_count; i++) {
        ArgBuffer *arg = &live->buffers.args[i];
        if (!arg->is_output)
            continue;
        TRY(allocate_like(live, &arg->array, &arg->sealed));
        TRY(harness_copy(live->harness, arg->array, arg->sealed, arg->array.data));
    }
    TRY(calibration_forget(live->harness, &live->buffers));
    allow_inner_rounding(live);
    return SEGOPS_OK;
}

/* A candidate that skips elements would pass where they are right from the start. Integers that do
 * change may be state, which must stay valid. */
static int spoil_if_right(LiveArrays *live, int index, bool *spoiled) {
    ArgBuffer *arg = &live->buffers.args[index];
    Array original = arg->array;
    int64_t wrong;
    original.data = live->originals[index];
    TRY(count_wrong(live, original, &arg->tolerance, &wrong));
    if (wrong > (array_is_float(&original) ? original.count / 2 : 0))
        return SEGOPS_OK;
    TRY(allocate_like(live, &original, &arg->memory));
    arg->initial = arg->memory;
    *spoiled = true;
    return write_others(live, index, SPOILING_FACTOR, arg->initial);
}

static int check_can_fail(const LiveArrays *live) {
    const char *output = NULL;
    bool can_fail = live->has_unchecked, passes_zeros = false;
    for (int i = 0; i < live->op.call_arg_count; i++) {
        CheckKind kind = live->buffers.args[i].check.kind;
        can_fail |= kind == CHECK_CAN_FAIL;
        if (kind != CHECK_ABSENT && !output) {
            output = live->names[i];
            passes_zeros = kind == CHECK_ALL_ZERO || kind == CHECK_PASSES_ZEROS;
        }
    }
    if (can_fail)
        return SEGOPS_OK;
    if (passes_zeros)
        return FAIL(SEGOPS_ERR_DATA,
                    "zeros would pass for %s, so no candidate can be checked; tune on data that "
                    "gives other results, or with a lower tolerance",
                    output);
    return FAIL(SEGOPS_ERR_DATA,
                "a function that does nothing would pass, as the reference leaves %s unchanged, or "
                "within the tolerance; tune on data that gives it work",
                output ? output : "every array");
}

int live_set_up(LiveArrays *live) {
    bool spoiled = false;
    if (live->callbacks->reference)
        TRY(find_outputs(live, run_reference));
    TRY(compute_expected(live));
    FOR_EACH_GIVEN(i, live)
    if (live->buffers.args[i].is_output)
        TRY(spoil_if_right(live, i, &spoiled));
    if (spoiled)
        TRY(compute_expected(live));
    return check_can_fail(live);
}

int live_trust(LiveArrays *live, const Config *config) {
    if (config_equal(config, &live->first.config))
        return SEGOPS_OK;
    live->first.config = *config;
    return compute_expected(live);
}

/* Sets `changed` to the first input that was, or -1. */
static int repair_inputs(LiveArrays *live, int *changed) {
    *changed = -1;
    FOR_EACH_GIVEN(i, live) {
        const ArgBuffer *arg = &live->buffers.args[i];
        int64_t count = 0;
        if (!arg->initial)
            TRY(count_changed(live, arg->array, live->originals[i], &count));
        if (count)
            TRY(harness_copy(live->harness, arg->array, arg->array.data, live->originals[i]));
        *changed = count && *changed < 0 ? i : *changed;
    }
    return SEGOPS_OK;
}

/* The first verdict stands where the reference refuses changed inputs, and where the wider
 * tolerance would let zeros pass. */
static int verify_calibrated(LiveArrays *live, Result *result) {
    int error = calibrate(live->harness, &live->buffers, NULL, NULL);
    if (!error && !check_can_fail(live))
        return verify_outputs(live->harness, &live->buffers, result);
    TRY(unless_refused(error));
    TRY(compute_expected(live));
    live->buffers.calibrated = true;
    return SEGOPS_OK;
}

int live_verify(LiveArrays *live, Result *result) {
    int changed, error = copy_results(live);
    *result = (Result){.kind = RESULT_WRONG};
    snprintf(result->reason, sizeof result->reason, "%s", segops_last_error());
    if (error && error != SEGOPS_ERR_DATA)
        return error;
    TRY(repair_inputs(live, &changed));
    if (changed >= 0) {
        result->kind = RESULT_DAMAGED;
        snprintf(result->reason, sizeof result->reason, "it changed the input %s",
                 live->names[changed]);
    }
    if (error || changed >= 0)
        return SEGOPS_OK;
    TRY(verify_outputs(live->harness, &live->buffers, result));
    if (!result->may_be_rounding)
        return SEGOPS_OK;
    return verify_calibrated(live, result);
}

void live_close(LiveArrays *live) {
    if (!live->harness)
        return;
    callback_reset(live->callbacks);
    live_restore(live);
    for (int i = 0; i < MAX_ARGS; i++) {
        const ArgBuffer *arg = &live->buffers.args[i];
        harness_free(live->harness, live->originals[i]);
        harness_free(live->harness, arg->memory);
        harness_free(live->harness, arg->sealed);
        harness_free(live->harness, arg->tolerance.traits);
    }
}
