#include "python/extension/signature.h"

static int read_numbers(PyObject *tuple, int most, int *numbers, int *count) {
    *count = (int)PyTuple_Size(tuple);
    if (*count > most)
        return RAISE(PyExc_ValueError, "%R is over the limit of %d items", tuple, most);
    for (int i = 0; i < *count; i++)
        numbers[i] = (int)PyLong_AsLong(PyTuple_GetItem(tuple, i));
    return PyErr_Occurred() ? -1 : 0;
}

static int read_signature(PyObject *layout, Signature *own) {
    PyObject *op, *axes, *args, *positional, *dims;
    if (!PyArg_ParseTuple(layout, "OsOOOOpO!O!O", &op, &own->name, &own->slots, &own->type_names,
                          &own->pack_scalar, &own->find_word, &own->untyped, &PyTuple_Type, &axes,
                          &PyTuple_Type, &args, &positional) ||
        !(own->op = PyCapsule_GetPointer(op, OP_CAPSULE)) ||
        read_numbers(positional, MAX_ARGS, own->positional, &own->arg_count))
        return -1;
    own->axis_count = (int)PyTuple_Size(axes);
    if (own->axis_count > MAX_AXES || PyTuple_Size(args) != own->arg_count)
        return RAISE(PyExc_ValueError, "%s has too many axes or arguments", own->name);
    for (Axis *axis = own->axes; axis < own->axes + own->axis_count; axis++)
        if (!PyArg_ParseTuple(PyTuple_GetItem(axes, axis - own->axes), "sOOIss", &axis->name,
                              &axis->codes, &axis->only, &axis->mask, &axis->taken,
                              &axis->array_types))
            return -1;
    for (Arg *arg = own->args; arg < own->args + own->arg_count; arg++)
        if (!PyArg_ParseTuple(PyTuple_GetItem(args, arg - own->args), "sippiiO", &arg->name,
                              &arg->role, &arg->optional, &arg->shaped, &arg->type_axis,
                              &arg->align_axis, &dims) ||
            read_numbers(dims, SEGOPS_MAX_RANK, arg->dim_axes, &arg->rank))
            return -1;
    return 0;
}

static void free_signature(PyObject *capsule) {
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
    PyMem_Free(PyCapsule_GetPointer(capsule, SIGNATURE_CAPSULE));
}

/* The layout, a tuple, which the result keeps alive. */
PyObject *native_signature(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (expect_arguments(count, 1))
        return NULL;
    Signature *signature = PyMem_Malloc(sizeof *signature);
    if (!signature)
        return PyErr_NoMemory();
    PyObject *capsule = read_signature(args[0], signature)
                            ? NULL
                            : PyCapsule_New(signature, SIGNATURE_CAPSULE, free_signature);
    if (capsule)
        PyCapsule_SetContext(capsule, Py_NewRef(args[0]));
    else
        PyMem_Free(signature);
    return capsule;
}
