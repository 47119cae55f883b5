/* The one way from Python to a kernel. */
#include "python/extension/bind.h"

static PyObject *explain(Bound *bound) {
    char *json;
    PyThreadState *thread = PyEval_SaveThread();
    int error = segops_explain(bound->signature->op, bound->shape,
                               (size_t)bound->signature->axis_count, &json);
    PyEval_RestoreThread(thread);
    return raise_if(error) ? NULL : take_json(json);
}

/* The `out` arrays that the call left out: one as it is, any other number as a tuple. */
static PyObject *made_outputs(const Bound *bound) {
    const Signature *signature = bound->signature;
    PyObject *made[MAX_ARGS];
    int count = 0;
    for (int i = 0; i < signature->arg_count; i++)
        if (signature->args[i].role == OUT && !signature->args[i].optional && !bound->values[i])
            made[count++] = bound->arrays[i].object ? bound->arrays[i].object : Py_None;
    if (count == 1)
        return Py_NewRef(made[0]);
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++)
        PyTuple_SetItem(tuple, i, Py_NewRef(made[i]));
    return tuple;
}

static PyObject *read_output(const Bound *bound) {
    const Array *output =
        &bound->arrays[bound->signature->positional[bound->signature->arg_count - 1]];
    Py_ssize_t bytes = output->count * array_element_bytes(output);
    PyObject *copy = PyBytes_FromStringAndSize(NULL, bytes);
    if (copy &&
        status_read(PyBytes_AsString(copy), output->data, (size_t)bytes, bound->call.stream, false))
        Py_CLEAR(copy);
    return copy;
}

static PyObject *run(Bound *bound) {
    const Signature *signature = bound->signature;
    Call *call = &bound->call;
    if (call->mode == MODE_EXPLAIN)
        return explain(bound);
    if (call->mode == MODE_SHAPE)
        return PyBytes_FromStringAndSize((const char *)bound->shape,
                                         signature->axis_count * (Py_ssize_t)sizeof *bound->shape);
    if (!call->first)
        return PyErr_Format(PyExc_TypeError,
                            "pass at least one array, if only an output: it decides the device");
    if (call->mode == MODE_READ &&
        status_refuse_capture(call->stream, "this call waits for the GPU to learn a size, which a "
                                            "captured stream cannot do: give the size yourself"))
        return NULL;
    if (bind_pointers(bound) ||
        call_launch(call, signature->op, bound->shape, (size_t)signature->axis_count,
                    bound->pointers, (size_t)signature->arg_count))
        return NULL;
    return call->mode == MODE_READ ? read_output(bound) : made_outputs(bound);
}

/* framework, mode, binding, and then the op's arguments and axes */
PyObject *native_launch(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                        PyObject *names) {
    if (count < 3 && expect_arguments(count, 3))
        return NULL;
    Bound bound;
    bound.call = (Call){.framework = args[0] == Py_None ? NULL : framework_from(args[0]),
                        .mode = (Mode)PyLong_AsLong(args[1])};
    PyObject *signature = PyErr_Occurred() ? NULL : PyObject_GetAttr(args[2], native_name);
    bound.signature = signature ? PyCapsule_GetPointer(signature, SIGNATURE_CAPSULE) : NULL;
    DeviceGuard guard = {0};
    PyObject *result = NULL;
    if (bound.signature && !bind_values(&bound, args + 3, count - 3, names) &&
        !bind_shape(&bound) && !(bound.call.first && device_enter(bound.call.device, &guard)))
        result = run(&bound);
    device_leave(&guard);
    Py_XDECREF(bound.call.kept);
    Py_XDECREF(signature);
    return result;
}
