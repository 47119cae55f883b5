/* Handles, and the ops in them. */
#include "python/extension/signature.h"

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

static int read_handle(PyObject *object, segops **handle) {
    *handle = object == Py_None ? NULL : PyCapsule_GetPointer(object, HANDLE);
    return PyErr_Occurred() ? -1 : 0;
}

/* handle or None */
PyObject *native_reload(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    segops *handle;
    if (expect_arguments(count, 1) || read_handle(args[0], &handle))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    int error = segops_reload(handle);
    PyEval_RestoreThread(thread);
    return raise_if(error) ? NULL : Py_NewRef(Py_None);
}

/* handle or None, name. The caller keeps the handle as long as the op. */
PyObject *native_find(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    segops *handle;
    if (expect_arguments(count, 2) || read_handle(args[0], &handle))
        return NULL;
    const char *name = PyUnicode_AsUTF8AndSize(args[1], NULL);
    segops_op *op;
    if (!name || raise_if(segops_find(handle, name, &op)))
        return NULL;
    return PyCapsule_New(op, OP_CAPSULE, NULL);
}

/* op, and the bytes of a shape or None */
PyObject *native_describe(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    segops_op *op = expect_arguments(count, 2) ? NULL : PyCapsule_GetPointer(args[0], OP_CAPSULE);
    char *shape = NULL, *json;
    Py_ssize_t bytes = 0;
    if (!op || (args[1] != Py_None && PyBytes_AsStringAndSize(args[1], &shape, &bytes)) ||
        raise_if(segops_describe(op, (const int64_t *)shape, (size_t)bytes / 8, &json)))
        return NULL;
    return take_json(json);
}
