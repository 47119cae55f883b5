/* Finding a call's shape. segops/_torch/shapes.py does the same for symbolic sizes. */
#include "python/extension/bind.h"

int bind_values(Bound *bound, PyObject *const *args, Py_ssize_t count, PyObject *names) {
    const Signature *signature = bound->signature;
    memset((void *)bound->values, 0, sizeof bound->values);
    if (count > signature->arg_count)
        return RAISE(PyExc_TypeError, "%zd arguments are too many for %s", count, signature->name);
    for (Py_ssize_t i = 0, end = count + (names ? PyTuple_Size(names) : 0); i < end; i++) {
        PyObject *name = i < count ? NULL : PyTuple_GetItem(names, i - count);
        PyObject *slot = name ? PyDict_GetItem(signature->slots, name) : NULL;
        if (name && !slot)
            return RAISE(PyExc_TypeError, "%U is no argument or axis of %s", name, signature->name);
        bound->values[slot ? PyLong_AsLong(slot) : signature->positional[i]] =
            args[i] == Py_None ? NULL : args[i];
    }
    return 0;
}

static bool is_open(const Bound *bound, int axis) {
    return axis != NO_AXIS && !(bound->known >> axis & 1);
}

static void offer(Bound *bound, int axis, int64_t value) {
    if (!is_open(bound, axis))
        return;
    bound->shape[axis] = value;
    bound->known |= 1U << axis;
}

static int offer_value(Bound *bound, int index, PyObject *value) {
    const Axis *axis = &bound->signature->axes[index];
    PyObject *code = axis->codes == Py_None ? value : PyDict_GetItem(axis->codes, value);
    int64_t number;
    if (!code)
        return RAISE(axis->mask ? PyExc_TypeError : PyExc_ValueError, "%s must be %s, not %R",
                     axis->name, axis->taken, value);
    if (read_integer(code, axis->name, &number))
        return -1;
    offer(bound, index, number);
    return 0;
}

static int offer_type(Bound *bound, const Arg *arg, const Array *array) {
    if (!is_open(bound, arg->type_axis))
        return 0;
    const Axis *axis = &bound->signature->axes[arg->type_axis];
    int type = array_type_among(array, axis->mask);
    if (type == TYPE_OTHER)
        return array_refuse_type(array, arg->name, axis->array_types);
    offer(bound, arg->type_axis, type);
    return 0;
}

/* The last dimension of a `shape` stands for all that the array has left, which may be none. */
static void offer_dimensions(Bound *bound, const Arg *arg, const Array *array) {
    int last = arg->rank - 1;
    for (int i = 0; i <= last && array->rank >= last; i++)
        offer(bound, arg->dim_axes[i],
              i < last ? array->shape[i] : array_span(array, last, array->rank));
}

static int read_argument(Bound *bound, int index) {
    const Arg *arg = &bound->signature->args[index];
    PyObject *value = bound->values[index];
    Array *array = &bound->arrays[index];
    *array = (Array){0};
    if (!value || arg->role == SCALAR)
        return 0;
    if (arg->role == LIST) {
        if (list_read(&bound->call, value, arg->name, &bound->list, array))
            return -1;
        offer(bound, arg->dim_axes[0], (int64_t)bound->list.count);
        return array->object ? offer_type(bound, arg, array) : 0;
    }
    bool written = arg->role == OUT || arg->role == INOUT;
    if ((written ? array_read_in_place : array_read)(&bound->call, value, arg->name, array))
        return -1;
    offer_dimensions(bound, arg, array);
    return offer_type(bound, arg, array);
}

/* The axis's largest value that suits every array whose `align` it is. If none does, the smallest,
 * for the launch to refuse by name. */
static void offer_alignment(Bound *bound, int axis) {
    const Signature *signature = bound->signature;
    unsigned values = signature->axes[axis].mask, suitable = values;
    bool aligns = false;
    for (int i = 0; i < signature->arg_count; i++) {
        uintptr_t address = (uintptr_t)bound->arrays[i].data;
        if (signature->args[i].align_axis == axis) {
            suitable &= (unsigned)(address ^ (address - 1));
            aligns = true;
        }
    }
    if (aligns && values)
        offer(bound, axis, suitable ? 1U << (31 - __builtin_clz(suitable)) : values & -values);
}

int bind_shape(Bound *bound) {
    const Signature *signature = bound->signature;
    bound->known = 0;
    for (int i = 0; i < signature->axis_count; i++)
        if (bound->values[MAX_ARGS + i] && offer_value(bound, i, bound->values[MAX_ARGS + i]))
            return -1;
    for (int i = 0; i < signature->arg_count; i++)
        if (read_argument(bound, signature->positional[i]))
            return -1;
    for (int i = 0; i < signature->axis_count; i++) {
        const Axis *axis = &signature->axes[i];
        if (is_open(bound, i) && bound->call.first)
            offer_alignment(bound, i);
        if (is_open(bound, i) && axis->only == Py_None)
            return RAISE(PyExc_TypeError, "%s cannot tell the axis %s: pass %s=...",
                         signature->name, axis->name, axis->name);
        if (is_open(bound, i) && offer_value(bound, i, axis->only))
            return -1;
    }
    return 0;
}
