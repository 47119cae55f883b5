/* Checking a call's arrays against its shape, and making those that it left out. */
#include "python/extension/bind.h"

#include <float.h>
#include <math.h>

static int check_type(const Bound *bound, const Arg *arg, const Array *array, segops_type type) {
    if (array_type_among(array, UINT64_C(1) << type) != TYPE_OTHER)
        return 0;
    PyObject *name = PyTuple_GetItem(bound->signature->type_names, type);
    return array_refuse_type(array, arg->name, PyUnicode_AsUTF8AndSize(name, NULL));
}

static int check_count(const Arg *arg, int64_t count, const segops_argument *wanted) {
    if (count != wanted->count)
        return RAISE(PyExc_ValueError, "%s must have %lld elements, but has %lld", arg->name,
                     (long long)wanted->count, (long long)count);
    return 0;
}

/* An array of another rank need not show the axes that the call names. */
static bool fits_shape(const Bound *bound, const Arg *arg, const Array *array,
                       const segops_argument *wanted) {
    int last = wanted->rank - 1;
    for (int i = 0; last > 0 && i <= last && array->rank >= last; i++) {
        int axis = arg->dim_axes[i];
        int64_t size = i < last ? array->shape[i] : array_span(array, last, array->rank);
        if (size != wanted->dims[i] &&
            (array->rank == wanted->rank || (axis != NO_AXIS && !bound->values[MAX_ARGS + axis])))
            return false;
    }
    return true;
}

static int check_array(const Bound *bound, const Arg *arg, const Array *array,
                       const segops_argument *wanted) {
    if (bound->signature->untyped)
        return 0;
    if (check_type(bound, arg, array, wanted->type))
        return -1;
    if (fits_shape(bound, arg, array, wanted))
        return check_count(arg, array->count, wanted);
    PyObject *expected = tuple_of_integers(wanted->rank, wanted->dims);
    PyObject *found = expected ? tuple_of_integers(array->rank, array->shape) : NULL;
    if (found)
        PyErr_Format(PyExc_ValueError, "%s must have the shape %R, but has %R", arg->name, expected,
                     found);
    Py_XDECREF(expected);
    Py_XDECREF(found);
    return -1;
}

/* Turns the list's element counts into lengths, unless it comes from native_join(). */
static int check_list(Bound *bound, const Arg *arg, const Array *first,
                      const segops_argument *wanted) {
    List *list = &bound->list;
    int64_t total = 0;
    if (!first->object)
        return 0;
    for (size_t i = 0; i < list->count; i++) {
        total += list->lengths[i];
        if (wanted->repeat && list->lengths[i] % wanted->repeat)
            return RAISE(PyExc_ValueError, "each array in %s must have a multiple of %lld elements",
                         arg->name, (long long)wanted->repeat);
        list->lengths[i] = wanted->repeat ? list->lengths[i] / wanted->repeat : 0;
    }
    return check_type(bound, arg, first, wanted->type) ? -1 : check_count(arg, total, wanted);
}

/* The first array of the call whose `shape` ends in this axis, and which shows it. */
static const Array *find_tail(const Bound *bound, int axis, int *first) {
    const Signature *signature = bound->signature;
    for (int i = 0; axis != NO_AXIS && i < signature->arg_count; i++) {
        const Arg *arg = &signature->args[signature->positional[i]];
        const Array *array = &bound->arrays[signature->positional[i]];
        *first = arg->rank - 1;
        if (bound->values[signature->positional[i]] && arg->shaped && arg->rank &&
            arg->dim_axes[*first] == axis && array->rank >= *first &&
            array_span(array, *first, array->rank) == bound->shape[axis])
            return array;
    }
    return NULL;
}

/* Its last axis gets the dimensions that it stands for in the call's arrays. */
static int make_output(Bound *bound, const Arg *arg, const segops_argument *wanted, Array *array) {
    int64_t dims[SEGOPS_MAX_RANK + MAX_RANK];
    int rank = wanted->rank, first;
    memcpy(dims, wanted->dims, sizeof wanted->dims);
    const Array *tail =
        arg->shaped && rank ? find_tail(bound, arg->dim_axes[rank - 1], &first) : NULL;
    rank -= tail != NULL;
    for (; tail && first < tail->rank; first++)
        dims[rank++] = tail->shape[first];
    return array_new(&bound->call, wanted->type, rank, dims, array);
}

/* Whether the value is a plain number that needs no thought, which saves a call into Python. */
static bool convert_quickly(PyObject *value, segops_type type, Scalar *scalar) {
    int overflow = 0;
    bool is_int = PyLong_CheckExact(value);
    if (!is_int && !PyFloat_CheckExact(value))
        return false;
    scalar->i64 = is_int ? PyLong_AsLongLongAndOverflow(value, &overflow) : 0;
    if (overflow || type == SEGOPS_I64)
        return is_int && !overflow;
    double real = scalar->f64 = is_int ? (double)scalar->i64 : PyFloat_AsDouble(value);
    if (type != SEGOPS_F32 || fabs(real) > FLT_MAX)
        return type == SEGOPS_F64;
    scalar->f32 = (float)real;
    return true;
}

static int bind_scalar(Bound *bound, int index, segops_type type) {
    PyObject *value = bound->values[index];
    bound->pointers[index] = &bound->scalars[index];
    if (convert_quickly(value, type, &bound->scalars[index]))
        return 0;
    PyObject *bytes =
        PyObject_CallFunction(bound->signature->pack_scalar, "iiO", index, type, value);
    return call_keep(&bound->call, bytes) || !(bound->pointers[index] = PyBytes_AsString(bytes))
               ? -1
               : 0;
}

static int bind_pointer(Bound *bound, int index, const segops_argument *wanted) {
    const Signature *signature = bound->signature;
    const Arg *arg = &signature->args[index];
    PyObject *value = bound->values[index];
    Array *array = &bound->arrays[index];
    const void **pointer = &bound->pointers[index];
    *pointer = NULL;
    if (arg->role == STATUS) {
        int failed = call_want_status(&bound->call, signature->find_word);
        *pointer = bound->call.status;
        return failed;
    }
    if (!wanted->present || (!value && arg->optional))
        return 0;
    if (!value && arg->role != OUT)
        return RAISE(PyExc_TypeError, "%s needs the argument %s", signature->name, arg->name);
    if (arg->role == SCALAR)
        return bind_scalar(bound, index, wanted->type);
    if (arg->role == LIST) {
        const List *list = &bound->list;
        bound->passed_list =
            (segops_list){sizeof(segops_list), list->data, list->lengths, list->count};
        *pointer = &bound->passed_list;
        return check_list(bound, arg, array, wanted);
    }
    if (value ? check_array(bound, arg, array, wanted) : make_output(bound, arg, wanted, array))
        return -1;
    *pointer = array->data;
    return 0;
}

int bind_pointers(Bound *bound) {
    const Signature *signature = bound->signature;
    segops_argument wanted[MAX_ARGS];
    wanted->size = sizeof *wanted;
    if (raise_if(segops_arguments(signature->op, bound->shape, (size_t)signature->axis_count,
                                  wanted, (size_t)signature->arg_count)))
        return -1;
    for (int i = 0; i < signature->arg_count; i++)
        if (bind_pointer(bound, signature->positional[i], &wanted[signature->positional[i]]))
            return -1;
    return 0;
}
