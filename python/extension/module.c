#include "python/extension/call.h"

PyObject *segops_exception, *data_exception, *unreadable_exception, *native_name,
    *requires_grad_name;

int raise_if(int error) {
    if (!error)
        return 0;
    PyObject *type = error == SEGOPS_ERR_ARGUMENT ? PyExc_ValueError
                     : error == SEGOPS_ERR_DATA   ? data_exception
                     : error == SEGOPS_ERR_MEMORY ? PyExc_MemoryError
                                                  : segops_exception;
    return RAISE(type, "%s", segops_last_error());
}

PyObject *take_json(char *text) {
    PyObject *string = PyUnicode_FromString(text);
    segops_free(text);
    return string;
}

int read_integer(PyObject *object, const char *name, int64_t *value) {
    if (!PyIndex_Check(object))
        return RAISE(PyExc_TypeError, "%s must be an integer, not %R", name, object);
    int overflow;
    *value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow)
        return RAISE(PyExc_ValueError, "%s is %R, which does not fit in int64", name, object);
    return *value == -1 && PyErr_Occurred() ? -1 : 0;
}

PyObject *tuple_of_integers(int count, const int64_t *values) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value))
            Py_CLEAR(tuple);
    }
    return tuple;
}

int expect_arguments(Py_ssize_t count, Py_ssize_t expected) {
    if (count != expected)
        return RAISE(PyExc_TypeError, "expected %zd arguments, but got %zd", expected, count);
    return 0;
}

#define METHOD(name, flags)                                                                        \
    { #name, (PyCFunction)(void (*)(void))native_##name, METH_FASTCALL | (flags), NULL }
static PyMethodDef methods[] = {
    METHOD(framework, 0),
    METHOD(stream, 0),
    METHOD(survey, 0),
    METHOD(take_flags, 0),
    METHOD(open, 0),
    METHOD(reload, 0),
    METHOD(find, 0),
    METHOD(describe, 0),
    METHOD(signature, 0),
    METHOD(join, 0),
    METHOD(launch, METH_KEYWORDS),
    {0},
};

static int add_exception(PyObject *module, const char *name, const char *doc, PyObject *base,
                         PyObject **type) {
    *type = PyErr_NewExceptionWithDoc(name, doc, base, NULL);
    return PyModule_AddObjectRef(module, strchr(name, '.') + 1, *type);
}

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "segops._native",
                                     .m_size = -1, .m_methods = methods};
    PyObject *module = PyModule_Create(&definition);
    if (!module || !(native_name = PyUnicode_InternFromString("native")) ||
        !(requires_grad_name = PyUnicode_InternFromString("requires_grad")) ||
        add_exception(module, "segops.Error", "A space, the compiler or the GPU failed.",
                      PyExc_RuntimeError, &segops_exception) ||
        add_exception(module, "segops.DataError", "An array on the GPU held bad values or ids.",
                      PyExc_ValueError, &data_exception) ||
        add_exception(module, "segops.Unreadable", "An array has no memory of its own to show.",
                      PyExc_TypeError, &unreadable_exception) ||
        PyModule_AddStringConstant(module, "VERSION", segops_version()) ||
        PyModule_AddIntConstant(module, "RUN", MODE_RUN) ||
        PyModule_AddIntConstant(module, "CHECK", MODE_CHECK) ||
        PyModule_AddIntConstant(module, "READ", MODE_READ) ||
        PyModule_AddIntConstant(module, "MAX_SITES", MAX_SITES) ||
        PyModule_AddIntConstant(module, "SHAPE", MODE_SHAPE) ||
        PyModule_AddIntConstant(module, "EXPLAIN", MODE_EXPLAIN) ||
        PyModule_AddIntConstant(module, "AUTOGRAD", FOR_AUTOGRAD) ||
        PyModule_AddIntConstant(module, "DISPATCHER", FOR_DISPATCHER))
        Py_CLEAR(module);
    return module;
}
