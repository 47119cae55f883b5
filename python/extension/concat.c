#include "python/extension/array.h"

typedef struct {
    Py_ssize_t count;
    const void **data;
    int64_t *widths;
    int64_t dim; /* as given, until `out` has a rank */
    DlType element;
    bool mixed; /* the inputs differ in type, and nothing else here is complete */
    Array out;  /* only its rank and shape */
    int64_t shape[MAX_RANK];
} Inputs;

/* PyTorch lets the shape (0,) join any other. */
static bool is_skipped(const Array *x) { return x->rank == 1 && !x->count; }

static int start_output(Inputs *inputs, const Array *x) {
    if (inputs->dim < -x->rank || inputs->dim >= x->rank)
        return RAISE(PyExc_IndexError, "dim %lld is out of range for %d-D arrays",
                     (long long)inputs->dim, x->rank);
    inputs->dim += inputs->dim < 0 ? x->rank : 0;
    inputs->out.rank = x->rank;
    memcpy(inputs->shape, x->shape, (size_t)x->rank * sizeof *x->shape);
    inputs->shape[inputs->dim] = 0;
    return 0;
}

static int add_input(Inputs *inputs, Py_ssize_t index, const Array *x) {
    inputs->data[index] = x->data;
    inputs->widths[index] = 0;
    if (is_skipped(x))
        return 0;
    if (!x->rank)
        return RAISE(PyExc_ValueError, "xs[%zd] is 0-D, so it has no axis to join along", index);
    if (!inputs->out.rank && start_output(inputs, x))
        return -1;
    if (x->rank != inputs->out.rank)
        return RAISE(PyExc_ValueError, "xs[%zd] is %d-D, but the arrays before it are %d-D", index,
                     x->rank, inputs->out.rank);
    int dim = (int)inputs->dim;
    for (int i = 0; i < x->rank; i++)
        if (i != dim && x->shape[i] != inputs->shape[i])
            return RAISE(
                PyExc_ValueError,
                "xs[%zd] has size %lld in dimension %d, but the arrays before it have %lld", index,
                (long long)x->shape[i], i, (long long)inputs->shape[i]);
    if (__builtin_add_overflow(inputs->shape[dim], x->shape[dim], &inputs->shape[dim]))
        return RAISE(PyExc_ValueError, "the size of the result overflows");
    inputs->widths[index] = array_span(x, dim, x->rank);
    return 0;
}

static int read_inputs(Call *call, PyObject *tuple, Inputs *inputs) {
    inputs->out = (Array){.shape = inputs->shape};
    inputs->mixed = false;
    for (Py_ssize_t i = 0; i < inputs->count && !inputs->mixed; i++) {
        Array x;
        if (array_read(call, PyTuple_GetItem(tuple, i), "an array in xs", &x) ||
            add_input(inputs, i, &x))
            return -1;
        if (i == 0)
            inputs->element = x.element;
        inputs->mixed = memcmp(&x.element, &inputs->element, sizeof x.element) != 0;
    }
    if (!inputs->out.rank && !inputs->mixed) {
        inputs->out.rank = 1;
        inputs->shape[0] = inputs->dim = 0;
    }
    return 0;
}

static int read_promoted(Call *call, PyObject *tuple, Inputs *inputs) {
    PyObject *promoted = PyObject_CallFunctionObjArgs(call->framework->promote, tuple, NULL);
    if (call_keep(call, promoted))
        return -1;
    call->first = NULL;
    if (read_inputs(call, promoted, inputs))
        return -1;
    return inputs->mixed ? RAISE(PyExc_TypeError, "the arrays in xs have no common type") : 0;
}

static int join(Call *call, PyObject *tuple, Inputs *inputs, PyObject **result) {
    Array out;
    if (read_inputs(call, tuple, inputs) || (inputs->mixed && read_promoted(call, tuple, inputs)) ||
        array_new(call, TYPE_OF_FIRST, inputs->out.rank, inputs->shape, &out))
        return -1;
    *result = Py_NewRef(out.object);
    int64_t outer = array_span(&inputs->out, 0, (int)inputs->dim);
    size_t element_bytes = (size_t)inputs->element.bits * inputs->element.lanes / 8;
    return CALL(call, segops_concat(inputs->data, inputs->widths, (size_t)inputs->count, outer,
                                    element_bytes, out.data, &call->options));
}

/* xs, dim */
int launch_cat(Call *call, PyObject *const *args, PyObject **result) {
    Inputs inputs;
    PyObject *tuple = PySequence_Tuple(args[0]); /* another thread may change a list */
    if (call_keep(call, tuple) || read_integer(args[1], "dim", &inputs.dim))
        return -1;
    inputs.count = PyTuple_Size(tuple);
    if (!inputs.count)
        return RAISE(PyExc_ValueError, "xs is empty: cat needs at least one array");
    inputs.data = PyMem_New(const void *, (size_t)inputs.count);
    inputs.widths = PyMem_New(int64_t, (size_t)inputs.count);
    int failed = inputs.data && inputs.widths
                     ? join(call, tuple, &inputs, result)
                     : RAISE(PyExc_MemoryError, "no memory for the list of inputs");
    PyMem_Free((void *)inputs.data);
    PyMem_Free(inputs.widths);
    return failed;
}
