#include "python/extension/array.h"

static int read_reduction(PyObject *name, segops_reduction *how) {
    static const char *const names[] = {
        [SEGOPS_SUM] = "sum", [SEGOPS_MEAN] = "mean", [SEGOPS_MIN] = "min", [SEGOPS_MAX] = "max"};
    for (*how = SEGOPS_SUM; PyUnicode_Check(name) && *how <= SEGOPS_MAX; ++*how)
        if (PyUnicode_CompareWithASCIIString(name, names[*how]) == 0)
            return 0;
    return RAISE(PyExc_ValueError, "reduce must be 'sum', 'mean', 'min' or 'max', not %R", name);
}

static int read_rows(Call *call, PyObject *object, const char *name, Array *rows,
                     segops_type *type) {
    static const TypeSet types = {FLOAT_BITS | INDEX_BITS,
                                  "float16, bfloat16, float32, float64, int32 or int64"};
    if (array_read_typed(call, object, name, types, rows, type))
        return -1;
    return rows->rank ? 0 : RAISE(PyExc_ValueError, "%s is 0-D, so it has no rows", name);
}

/* With ids, the count is left at -1. */
static int read_segments(Call *call, PyObject *offsets, PyObject *ids, int64_t rows,
                         segops_segments *segments) {
    bool by_ids = ids != Py_None;
    if (by_ids == (offsets != Py_None))
        return RAISE(PyExc_ValueError, "give either offsets or ids%s", by_ids ? ", not both" : "");
    const char *name = by_ids ? "ids" : "offsets";
    Array indices;
    *segments = SEGOPS_INIT(segops_segments);
    if (array_read_typed(call, by_ids ? ids : offsets, name, index_types, &indices,
                         &segments->index_type) ||
        array_expect_rank(&indices, name, 1))
        return -1;
    if (by_ids && indices.count != rows)
        return RAISE(PyExc_ValueError, "x has %lld rows, but there are %lld ids", (long long)rows,
                     (long long)indices.count);
    if (!by_ids && !indices.count)
        return RAISE(PyExc_ValueError, "offsets is empty: S segments need S + 1 offsets");
    *(by_ids ? &segments->ids : &segments->offsets) = indices.data;
    segments->count = by_ids ? -1 : indices.count - 1;
    return 0;
}

static int set_count(segops_segments *segments, int64_t count) {
    if (segments->offsets && count != segments->count)
        return RAISE(PyExc_ValueError, "%lld segments need one more offset than that, not %lld",
                     (long long)count, (long long)segments->count + 1);
    segments->count = count;
    return 0;
}

static int count_segments(Call *call, PyObject *given, int64_t rows, segops_segments *segments) {
    int64_t count;
    if (given != Py_None)
        return read_size(given, "num_segments", 0, &count) ? -1 : set_count(segments, count);
    if (segments->offsets)
        return 0;
    if (call->mode == MODE_RUN) /* a call that waits anyway does not leave bad ids for later */
        call->mode = MODE_CHECK;
    segops_call options = call->options;
    options.explain = NULL;
    return CALL(call, segops_segment_count(segments->ids, segments->index_type, rows,
                                           &segments->count, &options));
}

static int new_rows(Call *call, const Array *like, int64_t rows, Array *array) {
    int64_t shape[MAX_RANK];
    memcpy(shape, like->shape, (size_t)like->rank * sizeof *shape);
    shape[0] = rows;
    return array_new(call, TYPE_OF_FIRST, like->rank, shape, array);
}

/* x, reduce, offsets, ids, num_segments, fill */
int launch_segment_reduce(Call *call, PyObject *const *args, PyObject **result) {
    Array x, out;
    segops_type type;
    segops_reduction how;
    segops_segments segments;
    union {
        int64_t whole;
        double real;
    } fill;
    if (read_rows(call, args[0], "x", &x, &type) || read_reduction(args[1], &how))
        return -1;
    bool is_integer = INDEX_BITS >> type & 1;
    if (is_integer && how == SEGOPS_MEAN)
        return RAISE(PyExc_TypeError, "x holds integers: convert it to a float type for a mean");
    int64_t rows = x.shape[0], width = array_span(&x, 1, x.rank);
    if ((is_integer ? read_whole_number(args[5], "fill", &fill.whole)
                    : read_real(args[5], "fill", &fill.real)) ||
        read_segments(call, args[2], args[3], rows, &segments) ||
        count_segments(call, args[4], rows, &segments) ||
        new_rows(call, &x, segments.count, &out) ||
        call_want_status(call, OP_SEGMENT_REDUCE, segments.offsets))
        return -1;
    *result = Py_NewRef(out.object);
    return CALL(call, segops_segment_reduce(x.data, type, rows, width, &segments, how, &fill,
                                            out.data, &call->options));
}

/* Reads what the forward pass saved: `rows` rows like those of `grad`. */
static int read_saved(Call *call, PyObject *object, const char *name, const Array *grad,
                      int64_t rows, Array *saved) {
    if (array_read(call, object, name, saved))
        return -1;
    if (array_type(saved) != array_type(grad) ||
        saved->count != rows * array_span(grad, 1, grad->rank))
        return RAISE(PyExc_ValueError, "%s does not match grad in type or shape", name);
    return 0;
}

/* grad, reduce, offsets, ids, rows, x, out */
int launch_segment_backward(Call *call, PyObject *const *args, PyObject **result) {
    Array grad, x = {0}, out = {0}, grad_x;
    segops_type type;
    segops_reduction how;
    segops_segments segments;
    int64_t rows;
    if (read_rows(call, args[0], "grad", &grad, &type) || read_reduction(args[1], &how) ||
        read_size(args[4], "rows", 0, &rows) ||
        read_segments(call, args[2], args[3], rows, &segments) ||
        set_count(&segments, grad.shape[0]))
        return -1;
    if ((how == SEGOPS_MIN || how == SEGOPS_MAX) &&
        (read_saved(call, args[5], "x", &grad, rows, &x) ||
         read_saved(call, args[6], "out", &grad, segments.count, &out)))
        return -1;
    if (new_rows(call, &grad, rows, &grad_x) ||
        call_want_status(call, OP_SEGMENT_BACKWARD, segments.offsets))
        return -1;
    *result = Py_NewRef(grad_x.object);
    int64_t width = array_span(&grad, 1, grad.rank);
    return CALL(call, segops_segment_reduce_backward(grad.data, x.data, out.data, type, rows, width,
                                                     &segments, how, grad_x.data, &call->options));
}
