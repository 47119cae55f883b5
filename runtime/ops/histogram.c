#include "base/types.h"
#include "runtime/ops/typed.h"

#include <inttypes.h>
#include <math.h>

/* The `max` of the bins axis in spaces/histogram.yaml: 8 TiB of counts. */
static const int64_t MAX_BINS = INT64_C(1) << 40;

/* The values of histc's `range` axis. */
enum { RANGE_GIVEN, RANGE_FOUND };

static bool is_type(segops_type type) { return (unsigned)type < TYPE_COUNT; }
static bool is_float(segops_type type) { return is_type(type) && type_info[type].is_float; }

static bool is_countable(segops_type type) {
    return type == SEGOPS_U8 || (is_type(type) && type_info[type].is_signed && !is_float(type));
}

static const char *name_of(segops_type type) {
    return is_type(type) ? type_info[type].name : "an unknown type";
}

static int check_countable(segops_type type) {
    if (!is_countable(type))
        return FAIL(SEGOPS_ERR_ARGUMENT, "bincount: x must be u8, i8, i16, i32 or i64, not %s",
                    name_of(type));
    return 0;
}

int segops_bincount(const void *x, segops_type type, int64_t n, const void *weights,
                    segops_type weight_type, int64_t bins, void *out, const segops_call *call) {
    TRY(check_countable(type));
    if (weights && (!is_type(weight_type) || weight_type == SEGOPS_B128))
        return FAIL(SEGOPS_ERR_ARGUMENT, "bincount: weights must be numbers, not %s",
                    name_of(weight_type));
    TypedCall typed;
    TRY(typed_begin(call, &typed));
    if (weights) {
        const int64_t shape[] = {type, n, bins, weight_type};
        const void *args[] = {x, weights, out, typed.call.status};
        return typed_end(&typed, TYPED_LAUNCH(&typed, "bincount_weighted", shape, args));
    }
    const int64_t shape[] = {type, n, bins};
    const void *args[] = {x, out, typed.call.status};
    return typed_end(&typed, TYPED_LAUNCH(&typed, "bincount", shape, args));
}

/* Gives -1 if any value is negative. */
static int find_largest(TypedCall *typed, const void *x, segops_type type, int64_t n,
                        int64_t *largest) {
    void *result;
    TRY(typed_temporary(typed, sizeof *largest, &result));
    const int64_t shape[] = {type, n};
    const void *args[] = {x, result};
    TRY(TYPED_LAUNCH(typed, "bincount_largest", shape, args));
    return typed->call.explain ? 0 : typed_read_back(typed, largest, result, sizeof *largest);
}

int segops_bincount_length(const void *x, segops_type type, int64_t n, int64_t minlength,
                           int64_t *bins, const segops_call *call) {
    TRY(check_countable(type));
    if (!bins)
        return FAIL(SEGOPS_ERR_ARGUMENT, "bincount: `bins` is a null pointer");
    if (minlength < 0 || minlength > MAX_BINS)
        return FAIL(SEGOPS_ERR_ARGUMENT, "bincount: minlength must be from 0 to 2^40, not %" PRId64,
                    minlength);
    TypedCall typed;
    TRY(typed_begin(call, &typed));
    int64_t largest = 0;
    TRY(typed_end(&typed,
                  n || typed.call.explain ? find_largest(&typed, x, type, n, &largest) : 0));
    if (largest < 0)
        return FAIL(SEGOPS_ERR_DATA,
                    "bincount: x holds a negative value; give a length to drop such values");
    if (largest >= MAX_BINS)
        return FAIL(SEGOPS_ERR_DATA,
                    "bincount: x holds %" PRId64 ", which needs more than the limit of 2^40 bins",
                    largest);
    *bins = n && largest >= minlength ? largest + 1 : minlength;
    return 0;
}

/* The bounds are doubles for float input, else int64. */
static int launch_histc(const void *x, segops_type type, int64_t n, int64_t bins, int range,
                        const void *lo, const void *hi, int64_t *out, const segops_call *call) {
    const int64_t shape[] = {type, n, bins, range};
    const void *args[] = {x, lo, hi, out};
    TypedCall typed;
    TRY(typed_begin(call, &typed));
    return typed_end(&typed, TYPED_LAUNCH(&typed, "histc", shape, args));
}

int segops_histc_int(const void *x, segops_type type, int64_t n, int64_t bins, int64_t lo,
                     int64_t hi, int64_t *out, const segops_call *call) {
    if (!is_countable(type))
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "histc: with integer bounds x must be u8, i8, i16, i32 or i64, not %s",
                    name_of(type));
    if (lo > hi)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "histc: the lower bound %" PRId64 " is above the upper bound %" PRId64, lo, hi);
    return launch_histc(x, type, n, bins, lo == hi ? RANGE_FOUND : RANGE_GIVEN, &lo, &hi, out,
                        call);
}

static int check_integer_bound(double bound, segops_type type) {
    if (bound != trunc(bound))
        return FAIL(SEGOPS_ERR_ARGUMENT, "histc: the bound %.17g is fractional, but x is %s", bound,
                    name_of(type));
    if (bound < -0x1p63 || bound >= 0x1p63)
        return FAIL(SEGOPS_ERR_ARGUMENT, "histc: the bound %.17g does not fit in i64, and x is %s",
                    bound, name_of(type));
    return 0;
}

static int check_f32_bounds(double lo, double hi) {
    if (isinf((float)lo) || isinf((float)hi))
        return FAIL(SEGOPS_ERR_ARGUMENT, "histc: the bounds %g and %g are not finite in f32", lo,
                    hi);
    if (lo != hi && (float)lo == (float)hi)
        return FAIL(SEGOPS_ERR_ARGUMENT, "histc: the bounds %.17g and %.17g round to one f32 value",
                    lo, hi);
    return 0;
}

int segops_histc(const void *x, segops_type type, int64_t n, int64_t bins, double lo, double hi,
                 int64_t *out, const segops_call *call) {
    if (!is_countable(type) && !is_float(type))
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "histc: x must be f16, bf16, f32, f64, u8, i8, i16, i32 or i64, not %s",
                    name_of(type));
    if (!isfinite(lo) || !isfinite(hi))
        return FAIL(SEGOPS_ERR_ARGUMENT, "histc: the bounds %g and %g are not finite", lo, hi);
    if (lo > hi)
        return FAIL(SEGOPS_ERR_ARGUMENT,
                    "histc: the lower bound %.17g is above the upper bound %.17g", lo, hi);
    if (!is_float(type)) {
        TRY(check_integer_bound(lo, type));
        TRY(check_integer_bound(hi, type));
        return segops_histc_int(x, type, n, bins, (int64_t)lo, (int64_t)hi, out, call);
    }
    if (type != SEGOPS_F64)
        TRY(check_f32_bounds(lo, hi));
    return launch_histc(x, type, n, bins, lo == hi ? RANGE_FOUND : RANGE_GIVEN, &lo, &hi, out,
                        call);
}
