#include "python/extension/framework.h"

static const char CAPSULE[] = "segops.framework";

static const DlExchange *find_exchange(PyObject *array_type) {
    PyObject *capsule = PyObject_GetAttrString(array_type, "__dlpack_c_exchange_api__");
    const DlExchange *api = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    PyErr_Clear();
    return api && api->major == 1 && api->view ? api : NULL;
}

static int read_shortcuts(PyObject *description, Shortcuts *shortcuts) {
    PyObject *tuple = PyObject_GetAttrString(description, "shortcuts");
    Py_ssize_t offset = 0;
    unsigned long long is_neg = 0, is_conj = 0, requires_grad = 0;
    bool failed = !tuple || (tuple != Py_None && !PyArg_ParseTuple(tuple, "nKKK", &offset, &is_neg,
                                                                   &is_conj, &requires_grad));
    Py_XDECREF(tuple);
    *shortcuts =
        (Shortcuts){offset, (Predicate)is_neg, (Predicate)is_conj, (Predicate)requires_grad};
    return failed ? -1 : 0;
}

static int read_framework(PyObject *description, Framework *framework) {
#define TAKE(field) (framework->field = PyObject_GetAttrString(description, #field))
    if (!TAKE(array_type) || !TAKE(name) || !TAKE(to_gpu) || !TAKE(dtypes) || !TAKE(empty) ||
        !TAKE(contiguous) || !TAKE(promote) || !TAKE(export) || !TAKE(stream) || !TAKE(is_neg) ||
        !TAKE(is_conj))
        return -1;
    PyObject *device_type = PyObject_GetAttrString(description, "device_type");
    if (!device_type)
        return -1;
    framework->device_type = (int)PyLong_AsLong(device_type);
    Py_DECREF(device_type);
    if (PyErr_Occurred())
        return -1;
    framework->exchange = find_exchange(framework->array_type);
    return read_shortcuts(description, &framework->shortcuts);
}

/* A framework lasts as long as the process. */
PyObject *native_framework(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (expect_arguments(count, 1))
        return NULL;
    Framework *framework = PyMem_Malloc(sizeof *framework);
    if (!framework)
        return PyErr_NoMemory();
    PyObject *capsule =
        read_framework(args[0], framework) ? NULL : PyCapsule_New(framework, CAPSULE, NULL);
    if (!capsule)
        PyMem_Free(framework);
    return capsule;
}

const Framework *framework_from(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, CAPSULE);
}

int framework_stream(const Framework *framework, int device, void **stream) {
    if (framework->exchange)
        return framework->exchange->current_stream(framework->device_type, device, stream);
    PyObject *address = PyObject_CallFunction(framework->stream, "i", device);
    if (!address)
        return -1;
    *stream = PyLong_AsVoidPtr(address);
    Py_DECREF(address);
    return PyErr_Occurred() ? -1 : 0;
}

static int ask(PyObject *question, PyObject *array, bool *any) {
    if (question == Py_None)
        return 0;
    PyObject *answer = PyObject_CallFunctionObjArgs(question, array, NULL);
    if (!answer)
        return -1;
    *any |= answer == Py_True;
    Py_DECREF(answer);
    return 0;
}

int framework_is_lazy(const Framework *framework, PyObject *array, DlType type, bool *lazy) {
    const Shortcuts *shortcuts = &framework->shortcuts;
    const char *tensor = (const char *)array + shortcuts->offset;
    *lazy = shortcuts->offset && (shortcuts->is_neg(tensor) || shortcuts->is_conj(tensor));
    if (shortcuts->offset)
        return 0;
    if (type.code == DL_COMPLEX && ask(framework->is_conj, array, lazy))
        return -1;
    return ask(framework->is_neg, array, lazy);
}

/* 1, 0, or -1 for an exception. */
static int requires_grad(const Shortcuts *shortcuts, PyObject *array) {
    if (shortcuts->offset)
        return shortcuts->requires_grad(*(void **)((char *)array + shortcuts->offset));
    PyObject *answer = PyObject_GetAttrString(array, "requires_grad");
    int truth = answer ? answer == Py_True : -1;
    Py_XDECREF(answer);
    return truth;
}

/* framework, a list or tuple, and the one subclass that changes nothing. Where something is no
 * tensor at all, this finds nothing, since the direct call has the better message. */
PyObject *native_survey(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    const Framework *framework = expect_arguments(count, 3) ? NULL : framework_from(args[0]);
    if (!framework)
        return NULL;
    PyObject *arrays = args[1];
    PyObject *(*item)(PyObject *, Py_ssize_t) =
        PyList_Check(arrays) ? PyList_GetItem : PyTuple_GetItem;
    int found = 0;
    for (Py_ssize_t i = PyObject_Size(arrays) - 1; i >= 0 && found >= 0; i--) {
        PyObject *array = item(arrays, i);
        if (!array)
            return NULL;
        PyObject *type = (PyObject *)Py_TYPE(array);
        if (array == Py_None)
            continue;
        if (!PyObject_TypeCheck(array, (PyTypeObject *)framework->array_type))
            return PyLong_FromLong(0);
        if (type != framework->array_type && type != args[2])
            found = FOR_DISPATCHER;
        else if (!found)
            found = requires_grad(&framework->shortcuts, array) * FOR_AUTOGRAD;
    }
    return PyErr_Occurred() ? NULL : PyLong_FromLong(found);
}
