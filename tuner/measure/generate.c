#include "tuner/measure/generate.h"

#include "base/hash.h"
#include "base/types.h"
#include "tuner/measure/host_fill.h"

#include <string.h>

int upload_fill(Harness *harness, const Fill *fill, const Plan *plan, int index, CUdeviceptr to) {
    const PlannedArg *arg = &plan->args[index];
    Buffer contents = {0};
    const char *elements;
    int error = host_fill(fill, arg, &plan->env, &contents, &elements);
    if (!error && arg->bytes)
        error = CU(MemcpyHtoDAsync, to, elements, (size_t)arg->bytes, harness->stream);
    if (!error)
        error = harness_wait(harness);
    buffer_free(&contents);
    return error;
}

static int optional_real(const Expr *expr, double otherwise, Env *env, double *real) {
    *real = otherwise;
    return expr ? expr_real(expr, env, real) : SEGOPS_OK;
}

/* Integers do not pass through a double, which would round wide ones. */
static int constant_bits(const Expr *expr, Env *env, const Array *array, uint64_t *bits) {
    Value value;
    TRY(expr_eval(expr, env, &value));
    *bits = (uint64_t)value.integer;
    if (value.kind == VALUE_INT && !array_is_float(array))
        return SEGOPS_OK;
    double real;
    TRY(expr_real(expr, env, &real));
    *bits = number_from_real(real, array->bytes, array->kind);
    return SEGOPS_OK;
}

static int make_generator(const Fill *fill, const Array *array, Env *env, Generator *generator) {
    static const Distribution distributions[FILL_FILE] = {[FILL_NORMAL] = DRAW_NORMAL,
                                                          [FILL_ZIPF] = DRAW_ZIPF,
                                                          [FILL_RAMP] = DRAW_RAMP,
                                                          [FILL_BITS] = DRAW_BITS};
    *generator = (Generator){.distribution = distributions[fill->kind], .jitter = fill->jitter};
    bool has_numbers = fill->kind != FILL_BITS;
    double run;
    TRY(optional_real(has_numbers ? fill->first : NULL, 0, env, &generator->first));
    double top = fill->kind == FILL_CONSTANT  ? generator->first
                 : array_is_float(array)      ? 1
                 : array->kind == NUMBER_BOOL ? 2
                                              : 100;
    TRY(optional_real(fill->second, top, env, &generator->second));
    TRY(optional_real(fill->power, 1, env, &generator->power));
    TRY(optional_real(fill->scale, 1, env, &generator->scale));
    TRY(optional_real(fill->special, 0, env, &generator->special));
    TRY(optional_real(fill->run, 1, env, &run));
    generator->run = (long long)fmin(fmax(run, 1), 0x1p62);
    return SEGOPS_OK;
}

int generate_array(Harness *harness, Buffers *buffers, int arg) {
    const Arg *declared = &buffers->plan.op->args[arg];
    const Fill *fill = &buffers->data->fills[arg];
    const Array *array = &buffers->args[arg].array;
    Env *env = &buffers->plan.env;
    if (fill->kind >= FILL_FILE)
        return upload_fill(harness, fill, &buffers->plan, arg, array->data);
    uint64_t bits = 0;
    bool is_plain_constant = fill->kind == FILL_CONSTANT && !fill->scale && !fill->special;
    if (is_plain_constant)
        TRY(constant_bits(fill->first, env, array, &bits));
    if (is_plain_constant ||
        (fill->kind == FILL_DEFAULT && declared->optional && declared->role == ARG_INOUT))
        return HARNESS_LAUNCH(harness, KERNEL_SET, array->count, array, &bits);
    Generator generator;
    TRY(make_generator(fill, array, env, &generator));
    generator.seed = hash_string(hash_string(0, buffers->data->name), declared->name);
    return HARNESS_LAUNCH(harness, KERNEL_GENERATE, array->count, array, &generator);
}

static int read_scalar(const Fill *fill, const Plan *plan, int index, void *value) {
    Buffer contents = {0};
    const char *element;
    PlannedArg arg = plan->args[index];
    arg.bytes = type_info[arg.type].bytes;
    int error = host_fill(fill, &arg, &plan->env, &contents, &element);
    if (!error)
        memcpy(value, element, (size_t)arg.bytes);
    buffer_free(&contents);
    return error;
}

int generate_scalar(Buffers *buffers, int arg) {
    const Fill *fill = &buffers->data->fills[arg];
    if (fill->kind == FILL_RAW)
        return read_scalar(fill, &buffers->plan, arg, buffers->args[arg].scalar);
    const Expr *value =
        fill->kind == FILL_CONSTANT ? fill->first : buffers->plan.op->args[arg].value;
    Array array = array_of(0, buffers->plan.args[arg].type, 1);
    return value ? constant_bits(value, &buffers->plan.env, &array, buffers->args[arg].scalar)
                 : SEGOPS_OK;
}

static double length_weight(Lengths kind, int64_t item, int64_t items) {
    double u = (double)(hash_word(0, (uint64_t)item) >> 11) * 0x1p-53;
    return kind == LENGTHS_SKEWED ? 1 / (1 + u * (double)items) : 0.02 + u;
}

void generate_lengths(const PlannedList *list, Lengths kind, int64_t *lengths) {
    double all = 0, reached = 0;
    for (int64_t i = 0; i < list->items; i++)
        all += length_weight(kind, i, list->items);
    for (int64_t i = 0, start = 0; i < list->items; i++) {
        reached += length_weight(kind, i, list->items);
        int64_t end = i + 1 < list->items ? (int64_t)((double)list->total * fmin(reached / all, 1))
                                          : list->total;
        if (list->equal || kind == LENGTHS_EQUAL)
            end = start + list->total / list->items + (i < list->total % list->items);
        lengths[i] = end - start;
        start = end;
    }
}
