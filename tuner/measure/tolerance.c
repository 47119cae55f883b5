#include "tuner/measure/tolerance.h"

#include <float.h>

typedef struct {
    double step, relative;
    double tiny; /* a subnormal f16 may be one step off; other subnormals may be flushed to zero */
} Precision;

static const Precision F16 = {0x1p-10, 2.5e-3, 0x1p-24}, BF16 = {0x1p-7, 2e-2, FLT_MIN},
                       F32 = {FLT_EPSILON, 1e-5, FLT_MIN}, F64 = {DBL_EPSILON, 1e-10, DBL_MIN};
static const Precision E4M3 = {0x1p-3, 0.13, 0x1p-9}, E5M2 = {0x1p-2, 0.26, 0x1p-16};

static const Precision *precision_of(const Array *array) {
    return array->kind == NUMBER_BFLOAT ? &BF16
           : array->kind == NUMBER_E4M3 ? &E4M3
           : array->kind == NUMBER_E5M2 ? &E5M2
           : array->bytes == 2          ? &F16
           : array->bytes == 4          ? &F32
                                        : &F64;
}

double step_of(const Array *array) { return precision_of(array)->step; }

int64_t largest_input(const Buffers *buffers) {
    int64_t largest = 0;
    for (int i = 0; i < buffers->plan.op->checked_arg_count; i++)
        if (buffers->args[i].is_read && buffers->plan.args[i].count > largest)
            largest = buffers->plan.args[i].count;
    return largest;
}

/* Eight standard deviations of the error of a sum from left to right. */
void tolerance_allow_terms(Tolerance *tolerance, double terms) {
    double error = tolerance->inner_step * sqrt(terms);
    tolerance->relative = fmax(tolerance->relative, error);
    tolerance->of_swing = fmax(tolerance->of_swing, error);
    tolerance->of_in_place = fmax(tolerance->of_in_place, error);
    tolerance->drift = fmax(tolerance->drift, fmin(tolerance->inner_step * terms / 32, 3e-2));
}

static void set_default(const Buffers *buffers, const Array *array, Tolerance *tolerance) {
    const Precision *own = precision_of(array), *inner = array->bytes <= 2 ? &F32 : own;
    tolerance->relative = own->relative;
    tolerance->absolute = own->tiny;
    tolerance->step = own->step;
    tolerance->inner_step = inner->step;
    tolerance->of_swing = fmax(inner->relative, own->step);
    tolerance->of_in_place = fmax(2 * inner->step, own->step);
    tolerance->of_neighbours = inner->relative / 2;
    tolerance->neighbours_ceiling = 1;
    tolerance_allow_terms(tolerance, (double)largest_input(buffers) / (double)array->count);
}

static int set_explicit(Buffers *buffers, Bounds bounds, Tolerance *tolerance) {
    tolerance->is_explicit = true;
    if (bounds.relative)
        TRY(expr_real(bounds.relative, &buffers->plan.env, &tolerance->relative));
    if (bounds.absolute)
        TRY(expr_real(bounds.absolute, &buffers->plan.env, &tolerance->absolute));
    return SEGOPS_OK;
}

static int set_for_floats(Harness *harness, Buffers *buffers, int index) {
    ArgBuffer *arg = &buffers->args[index];
    Survey survey;
    TRY(harness_set(harness, harness->notes, sizeof survey, 0));
    TRY(HARNESS_LAUNCH(harness, KERNEL_SURVEY, arg->array.count, &arg->array, &arg->sealed,
                       &harness->notes));
    TRY(harness_read(harness, &survey, harness->notes, sizeof survey));
    /* T1 cannot say that it expects NaN, and a few leave the check as good. */
    unsigned long long allowed =
        buffers->plan.op->is_t1 ? (unsigned long long)arg->array.count / 64 : 0;
    if (survey.nans > allowed && !buffers->data->expect_nan)
        return FAIL(SEGOPS_ERR_DATA,
                    "it gives NaN in %llu elements of %s; if that is right, set expect_nan",
                    survey.nans, buffers->plan.op->args[index].name);
    arg->tolerance.peak = survey.peak.real;
    if (!tolerance_is_default(buffers->plan.op, index))
        return set_explicit(buffers, tolerance_of(buffers->plan.op, index), &arg->tolerance);
    set_default(buffers, &arg->array, &arg->tolerance);
    return SEGOPS_OK;
}

int tolerance_set(Harness *harness, Buffers *buffers) {
    for (int i = 0; i < buffers->plan.op->checked_arg_count; i++) {
        ArgBuffer *arg = &buffers->args[i];
        if (!arg->is_output || !arg->array.count)
            continue;
        arg->tolerance = (Tolerance){.expected = arg->sealed, .initial = arg->initial};
        if (array_is_float(&arg->array))
            TRY(set_for_floats(harness, buffers, i));
    }
    return tolerance_audit(harness, buffers);
}

static CheckKind kind_of_check(const Survey *survey, bool in_place) {
    if (!in_place && !survey->written)
        return CHECK_UNWRITTEN;
    if (in_place && !survey->changed)
        return CHECK_UNCHANGED;
    if (!survey->zeros_fail)
        return survey->nonzero ? CHECK_PASSES_ZEROS : CHECK_ALL_ZERO;
    return in_place && !survey->initial_fails ? CHECK_PASSES_UNCHANGED : CHECK_CAN_FAIL;
}

int tolerance_audit(Harness *harness, Buffers *buffers) {
    Survey surveys[MAX_ARGS];
    _Static_assert(sizeof surveys <= HARNESS_NOTES_BYTES, "the surveys must fit in the notes");
    int count = buffers->plan.op->checked_arg_count;
    TRY(harness_set(harness, harness->notes, sizeof surveys, 0));
    for (int i = 0; i < count; i++) {
        const ArgBuffer *arg = &buffers->args[i];
        CUdeviceptr own = harness->notes + (size_t)i * sizeof(Survey);
        if (arg->is_output)
            TRY(HARNESS_LAUNCH(harness, KERNEL_AUDIT, arg->array.count, &arg->array,
                               &arg->tolerance, &own));
    }
    TRY(harness_read(harness, surveys, harness->notes, sizeof surveys));
    for (int i = 0; i < count; i++) {
        ArgBuffer *arg = &buffers->args[i];
        if (arg->is_output && arg->array.count)
            arg->check =
                (OutputCheck){kind_of_check(&surveys[i], arg->initial), arg->tolerance.peak};
    }
    return SEGOPS_OK;
}
