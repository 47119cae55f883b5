#include "python/extension/array.h"

#define COUNTABLE_BITS (TYPE_BIT(U8) | TYPE_BIT(I8) | TYPE_BIT(I16) | INDEX_BITS)

static int read_weights(Call *call, PyObject *object, const Array *x, Array *weights,
                        segops_type *type) {
    static const TypeSet real_types = {~TYPE_BIT(B128), "an integer or a 16- to 64-bit float type"};
    static const int64_t never_read;
    if (array_read_typed(call, object, "weights", real_types, weights, type) ||
        array_expect_rank(weights, "weights", 1))
        return -1;
    if (weights->count != x->count)
        return RAISE(PyExc_ValueError, "x has %lld elements, but weights has %lld",
                     (long long)x->count, (long long)weights->count);
    if (!weights->count) /* a null pointer would mean no weights */
        weights->data = (void *)&never_read;
    return 0;
}

static int find_bins(Call *call, const Array *x, segops_type type, PyObject *minlength,
                     PyObject *length, int64_t *bins) {
    int64_t least;
    if (read_size(minlength, "minlength", 0, &least))
        return -1;
    if (length == Py_None) {
        segops_call options = call->options;
        options.explain = NULL;
        return CALL(call, segops_bincount_length(x->data, type, x->count, least, bins, &options));
    }
    if (read_size(length, "length", 0, bins))
        return -1;
    if (least > *bins)
        return RAISE(PyExc_ValueError, "minlength is %R, but length is only %R", minlength, length);
    return 0;
}

/* x, weights, minlength, length */
int launch_bincount(Call *call, PyObject *const *args, PyObject **result) {
    static const TypeSet types = {COUNTABLE_BITS, "uint8, int8, int16, int32 or int64"};
    Array x, weights = {0}, out;
    segops_type type, weight_type = SEGOPS_F32;
    int64_t bins;
    bool weighted = args[1] != Py_None;
    if (array_read_typed(call, args[0], "x", types, &x, &type) || array_expect_rank(&x, "x", 1) ||
        (weighted && read_weights(call, args[1], &x, &weights, &weight_type)) ||
        find_bins(call, &x, type, args[2], args[3], &bins))
        return -1;
    int out_type = !weighted ? SEGOPS_I64 : weight_type == SEGOPS_F32 ? SEGOPS_F32 : SEGOPS_F64;
    if (array_new(call, out_type, 1, &bins, &out) || call_want_status(call, OP_BINCOUNT, false))
        return -1;
    *result = Py_NewRef(out.object);
    return CALL(call, segops_bincount(x.data, type, x.count, weights.data, weight_type, bins,
                                      out.data, &call->options));
}

/* x, bins, min, max */
int launch_histc(Call *call, PyObject *const *args, PyObject **result) {
    static const TypeSet types = {COUNTABLE_BITS | FLOAT_BITS,
                                  "a 16- to 64-bit float type, a signed integer type or uint8"};
    Array x, out;
    segops_type type;
    int64_t bins;
    if (array_read_typed(call, args[0], "x", types, &x, &type) ||
        read_size(args[1], "bins", 1, &bins) || array_new(call, SEGOPS_I64, 1, &bins, &out))
        return -1;
    *result = Py_NewRef(out.object);
    if (COUNTABLE_BITS >> type & 1) {
        int64_t lo, hi;
        if (read_whole_number(args[2], "min", &lo) || read_whole_number(args[3], "max", &hi))
            return -1;
        return CALL(
            call, segops_histc_int(x.data, type, x.count, bins, lo, hi, out.data, &call->options));
    }
    double lo, hi;
    if (read_real(args[2], "min", &lo) || read_real(args[3], "max", &hi))
        return -1;
    return CALL(call, segops_histc(x.data, type, x.count, bins, lo, hi, out.data, &call->options));
}
