#include "python/extension/list.h"

static const char CAPSULE[] = "segops.list";

/* Makes room for the sequence's arrays, and returns them as a tuple that the call holds. */
static PyObject *start_list(Call *call, PyObject *sequence, List *list) {
    PyObject *tuple = PySequence_Tuple(sequence); /* another thread may change a list */
    if (call_keep(call, tuple))
        return NULL;
    list->count = (size_t)PyTuple_Size(tuple);
    list->data = call_memory(call, list->count * sizeof *list->data);
    list->lengths = list->data ? call_memory(call, list->count * sizeof *list->lengths) : NULL;
    return list->lengths ? tuple : NULL;
}

static bool differ_in_type(const Array *a, const Array *b) {
    return memcmp(&a->element, &b->element, sizeof a->element) != 0;
}

int list_read(Call *call, PyObject *value, const char *name, List *list, Array *first) {
    if (PyCapsule_IsValid(value, CAPSULE)) {
        *list = *(const List *)PyCapsule_GetPointer(value, CAPSULE);
        return 0;
    }
    PyObject *tuple = start_list(call, value, list);
    for (size_t i = 0; tuple && i < list->count; i++) {
        Array array;
        if (array_read(call, PyTuple_GetItem(tuple, (Py_ssize_t)i), name, &array))
            return -1;
        if (i == 0)
            *first = array;
        if (array_type(&array) != array_type(first))
            return RAISE(PyExc_TypeError, "%s[%zu] has another type than %s[0]", name, i, name);
        list->data[i] = array.data;
        list->lengths[i] = array.count;
    }
    return tuple ? 0 : -1;
}

/* ---- Arrays that differ only along one dimension. Python is too slow for thousands. ---- */

typedef struct {
    List *list;
    int64_t dim; /* as given, until the result has a rank */
    int rank;
    int64_t shape[MAX_RANK];
    Array first;
    bool mixed; /* the arrays differ in type, and nothing else here is complete */
} Join;

static int start_shape(Join *join, const Array *x) {
    if (join->dim < -x->rank || join->dim >= x->rank)
        return RAISE(PyExc_IndexError, "dim %lld is out of range for %d-D arrays",
                     (long long)join->dim, x->rank);
    join->dim += join->dim < 0 ? x->rank : 0;
    join->rank = x->rank;
    memcpy(join->shape, x->shape, (size_t)x->rank * sizeof *x->shape);
    join->shape[join->dim] = 0;
    return 0;
}

static int add_array(Join *join, size_t index, const Array *x) {
    join->list->data[index] = x->data;
    join->list->lengths[index] = 0;
    if (x->rank == 1 && !x->count) /* PyTorch lets the shape (0,) join any other */
        return 0;
    if (!x->rank)
        return RAISE(PyExc_ValueError, "xs[%zu] is 0-D, so it has no axis to join along", index);
    if (!join->rank && start_shape(join, x))
        return -1;
    if (x->rank != join->rank)
        return RAISE(PyExc_ValueError, "xs[%zu] is %d-D, but the arrays before it are %d-D", index,
                     x->rank, join->rank);
    int dim = (int)join->dim;
    for (int i = 0; i < x->rank; i++)
        if (i != dim && x->shape[i] != join->shape[i])
            return RAISE(
                PyExc_ValueError,
                "xs[%zu] has size %lld in dimension %d, but the arrays before it have %lld", index,
                (long long)x->shape[i], i, (long long)join->shape[i]);
    if (__builtin_add_overflow(join->shape[dim], x->shape[dim], &join->shape[dim]))
        return RAISE(PyExc_ValueError, "the size of the result overflows");
    join->list->lengths[index] = array_span(x, dim, x->rank);
    return 0;
}

static int read_join(Call *call, PyObject *sequence, Join *join) {
    join->list = call_memory(call, sizeof *join->list);
    PyObject *tuple = join->list ? start_list(call, sequence, join->list) : NULL;
    for (size_t i = 0; tuple && i < join->list->count && !join->mixed; i++) {
        Array x;
        if (array_read(call, PyTuple_GetItem(tuple, (Py_ssize_t)i), "an array in xs", &x) ||
            add_array(join, i, &x))
            return -1;
        if (i == 0)
            join->first = x;
        join->mixed = differ_in_type(&x, &join->first);
    }
    if (!join->rank) {
        join->rank = 1;
        join->dim = 0;
    }
    return tuple ? 0 : -1;
}

/* Counts the lengths in the widest unit, up to 16 bytes, that divides every address and row. */
static int widen(List *list, int element_bytes) {
    uint64_t offsets = 16;
    for (size_t i = 0; i < list->count; i++)
        if (list->lengths[i])
            offsets |= (uintptr_t)list->data[i] | (uint64_t)list->lengths[i] * element_bytes;
    int shift = __builtin_ctzll(offsets) - __builtin_ctz(element_bytes);
    for (size_t i = 0; shift > 0 && i < list->count; i++)
        list->lengths[i] >>= shift;
    return shift > 0 ? element_bytes << shift : element_bytes;
}

static void release_arrays(PyObject *capsule) {
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

static PyObject *describe_join(const Call *call, const Join *join) {
    List *list = join->list;
    int unit = widen(list, array_element_bytes(&join->first));
    uint64_t total = 0; /* it can wrap only for an empty result */
    bool equal = true;
    for (size_t i = 0; i < list->count; i++) {
        total += (uint64_t)list->lengths[i];
        equal &= list->lengths[i] == list->lengths[0];
    }
    PyObject *capsule = PyCapsule_New(list, CAPSULE, release_arrays);
    if (!capsule)
        return NULL;
    PyCapsule_SetContext(capsule, Py_NewRef(call->kept));
    long long outer = array_span(&(Array){.shape = join->shape}, 0, (int)join->dim);
    return Py_BuildValue("NNiLLi", capsule, tuple_of_integers(join->rank, join->shape), unit, outer,
                         (long long)total, equal);
}

/* framework, xs, dim: see Runner in _runner.py. */
PyObject *native_join(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    Call call = {.framework = expect_arguments(count, 3) ? NULL : framework_from(args[0])};
    Join join = {0};
    PyObject *result = NULL;
    if (call.framework && !read_integer(args[2], "dim", &join.dim) &&
        !read_join(&call, args[1], &join))
        result = join.mixed || !join.list->count ? Py_NewRef(Py_None) : describe_join(&call, &join);
    Py_XDECREF(call.kept);
    return result;
}
