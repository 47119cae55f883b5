/* Any op, through segops_launch(). segops/_custom.py checks types and sizes against its space. */
#include "python/extension/array.h"

static const char CAPSULE[] = "segops.op";

/* More than a space may have. */
enum { MAX_VALUES = 128 };

typedef struct {
    segops_op *op;
    int64_t values[MAX_VALUES];
    size_t axes;
} Shape;

static int read_shape(PyObject *op, PyObject *tuple, Shape *shape) {
    shape->op = PyCapsule_GetPointer(op, CAPSULE);
    Py_ssize_t axes = shape->op ? PyTuple_Size(tuple) : -1;
    if (axes < 0)
        return -1;
    if (axes > MAX_VALUES)
        return RAISE(PyExc_ValueError, "a shape has at most %d axes", MAX_VALUES);
    shape->axes = (size_t)axes;
    for (Py_ssize_t i = 0; i < axes; i++)
        if (read_integer(PyTuple_GetItem(tuple, i), "an axis", &shape->values[i]))
            return -1;
    return 0;
}

/* Host memory that lasts until the call ends. */
static void *call_memory(Call *call, size_t bytes) {
    PyObject *memory = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)bytes);
    return call_keep(call, memory) ? NULL : PyByteArray_AsString(memory);
}

static int read_list(Call *call, const char *name, PyObject *value, const void **argument) {
    PyObject *arrays;
    long long repeat;
    if (!PyArg_ParseTuple(value, "O!L", &PyTuple_Type, &arrays, &repeat))
        return -1;
    size_t count = (size_t)PyTuple_Size(arrays);
    segops_list *list = call_memory(call, sizeof *list);
    const void **data = list ? call_memory(call, count * sizeof *data) : NULL;
    int64_t *lengths = data ? call_memory(call, count * sizeof *lengths) : NULL;
    if (!lengths)
        return -1;
    for (size_t i = 0; i < count; i++) {
        Array array;
        if (array_read(call, PyTuple_GetItem(arrays, (Py_ssize_t)i), name, &array))
            return -1;
        data[i] = array.data;
        lengths[i] = repeat > 0 ? array.count / repeat : 0;
    }
    *list = (segops_list){.size = sizeof *list, .data = data, .lengths = lengths, .count = count};
    *argument = list;
    return 0;
}

/* Reads (name, role, value). A scalar's value is its bytes, and a list's is (arrays, repeat). */
static int read_argument(Call *call, PyObject *triple, const void **argument) {
    const char *name, *role;
    PyObject *value;
    *argument = NULL;
    if (!PyArg_ParseTuple(triple, "ssO", &name, &role, &value))
        return -1;
    if (value == Py_None)
        return 0;
    if (strcmp(role, "scalar") == 0)
        return (*argument = PyBytes_AsString(value)) ? 0 : -1;
    if (strcmp(role, "list") == 0)
        return read_list(call, name, value, argument);
    Array array;
    bool written = strcmp(role, "out") == 0 || strcmp(role, "inout") == 0;
    if ((written ? array_read_in_place : array_read)(call, value, name, &array))
        return -1;
    *argument = array.data;
    return 0;
}

/* op, shape, arguments */
int launch_custom(Call *call, PyObject *const *args, PyObject **result) {
    Shape shape;
    const void *arguments[MAX_VALUES];
    Py_ssize_t count = read_shape(args[0], args[1], &shape) ? -1 : PyTuple_Size(args[2]);
    if (count < 0)
        return -1;
    if (count > MAX_VALUES)
        return RAISE(PyExc_ValueError, "an op has at most %d arguments", MAX_VALUES);
    for (Py_ssize_t i = 0; i < count; i++)
        if (read_argument(call, PyTuple_GetItem(args[2], i), &arguments[i]))
            return -1;
    *result = Py_NewRef(Py_None);
    return CALL(call, segops_launch(shape.op, shape.values, shape.axes, arguments, (size_t)count,
                                    &call->scratch, call->options.stream));
}

/* framework, array, name: gives its array_type(), its element count and its device. */
PyObject *native_inspect(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (expect_arguments(count, 3))
        return NULL;
    Call call = {.framework = framework_from(args[0])};
    const char *name = call.framework ? PyUnicode_AsUTF8AndSize(args[2], NULL) : NULL;
    Array array;
    bool direct;
    PyObject *result = NULL;
    if (name && !array_view(&call, args[1], name, &array, &direct))
        result = Py_BuildValue("iLi", array_type(&array), (long long)array.count, call.device);
    Py_XDECREF(call.kept);
    return result;
}

/* op, shape or None, device or None for the current one */
static PyObject *ask(int (*question)(segops_op *, const int64_t *, size_t, char **),
                     PyObject *const *args, Py_ssize_t count) {
    if (expect_arguments(count, 3))
        return NULL;
    Shape shape = {0};
    DeviceGuard guard = {0};
    int64_t device;
    bool sized = args[1] != Py_None;
    if ((sized ? read_shape(args[0], args[1], &shape)
               : !(shape.op = PyCapsule_GetPointer(args[0], CAPSULE))) ||
        (args[2] != Py_None &&
         (read_integer(args[2], "device", &device) || device_enter((int)device, &guard))))
        return NULL;
    char *json;
    PyThreadState *thread = PyEval_SaveThread();
    int error = question(shape.op, sized ? shape.values : NULL, shape.axes, &json);
    PyEval_RestoreThread(thread);
    device_leave(&guard);
    return raise_if(error) ? NULL : take_json(json);
}

PyObject *native_describe(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    return ask(segops_describe, args, count);
}

PyObject *native_explain(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    return ask(segops_explain, args, count);
}

static const char HANDLE[] = "segops.handle";

static void close_handle(PyObject *capsule) { segops_close(PyCapsule_GetPointer(capsule, HANDLE)); }

/* path: gives the handle, and the names of its ops as JSON. */
PyObject *native_open(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    const char *paths[] = {expect_arguments(count, 1) ? NULL : PyBytes_AsString(args[0]), NULL};
    if (!paths[0])
        return NULL;
    segops_options options = {.size = sizeof options, .spaces = paths};
    segops *handle;
    char *names;
    if (raise_if(segops_open(&options, &handle)))
        return NULL;
    PyObject *capsule = PyCapsule_New(handle, HANDLE, close_handle);
    if (!capsule)
        segops_close(handle);
    else if (raise_if(segops_list_ops(handle, &names)))
        Py_DECREF(capsule);
    else
        return Py_BuildValue("NN", capsule, take_json(names));
    return NULL;
}

/* handle or None, name. The caller keeps the handle as long as the op. */
PyObject *native_find(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (expect_arguments(count, 2))
        return NULL;
    segops *handle = args[0] == Py_None ? NULL : PyCapsule_GetPointer(args[0], HANDLE);
    const char *name = PyErr_Occurred() ? NULL : PyUnicode_AsUTF8AndSize(args[1], NULL);
    segops_op *op;
    if (!name || raise_if(segops_find(handle, name, &op)))
        return NULL;
    return PyCapsule_New(op, CAPSULE, NULL);
}
