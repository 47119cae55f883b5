#include "python/extension/call.h"

#include <math.h>

PyObject *segops_exception, *data_exception;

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

int read_real(PyObject *object, const char *name, double *value) {
    *value = PyFloat_AsDouble(object);
    if (*value != -1 || !PyErr_Occurred())
        return 0;
    if (!PyErr_ExceptionMatches(PyExc_TypeError))
        return -1;
    PyErr_Clear();
    return RAISE(PyExc_TypeError, "%s must be a real number, not %R", name, object);
}

int read_whole_number(PyObject *object, const char *name, int64_t *value) {
    if (PyIndex_Check(object)) {
        int failed = read_integer(object, name, value);
        if (!failed || !PyErr_ExceptionMatches(PyExc_TypeError))
            return failed;
        PyErr_Clear(); /* a 0-d array of floats */
    }
    double real;
    if (read_real(object, name, &real))
        return -1;
    if (real != trunc(real) || real < -0x1p63 || real >= 0x1p63)
        return RAISE(PyExc_ValueError,
                     "%s is %R, but for an integer x it must be a whole number that fits in int64",
                     name, object);
    *value = (int64_t)real;
    return 0;
}

int read_size(PyObject *object, const char *name, int64_t least, int64_t *value) {
    if (read_integer(object, name, value))
        return -1;
    if (*value < least)
        return RAISE(PyExc_ValueError, "%s must be at least %d, not %R", name, (int)least, object);
    return 0;
}

int expect_arguments(Py_ssize_t count, Py_ssize_t expected) {
    if (count != expected)
        return RAISE(PyExc_TypeError, "expected %zd arguments, but got %zd", expected, count);
    return 0;
}

#define LAUNCHING(name, expected)                                                                  \
    static PyObject *native_##name(PyObject *module, PyObject *const *args, Py_ssize_t count) {    \
        (void)module;                                                                              \
        return expect_arguments(count, 2 + (expected)) ? NULL : call_run(launch_##name, args);     \
    }
LAUNCHING(bincount, 4)
LAUNCHING(histc, 4)
LAUNCHING(segment_reduce, 6)
LAUNCHING(segment_backward, 7)
LAUNCHING(cat, 2)
LAUNCHING(accuracy, 2)
LAUNCHING(custom, 3)

#define METHOD(name)                                                                               \
    { #name, (PyCFunction)(void (*)(void))native_##name, METH_FASTCALL, NULL }
static PyMethodDef methods[] = {
    METHOD(bincount), METHOD(histc),      METHOD(segment_reduce), METHOD(segment_backward),
    METHOD(cat),      METHOD(accuracy),   METHOD(custom),         METHOD(framework),
    METHOD(inspect),  METHOD(take_flags), METHOD(open),           METHOD(describe),
    METHOD(explain),  METHOD(find),       METHOD(survey),         {0},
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
    if (!module ||
        add_exception(module, "segops.Error", "A space, the compiler or the GPU failed.",
                      PyExc_RuntimeError, &segops_exception) ||
        add_exception(module, "segops.DataError", "An array on the GPU held bad values or ids.",
                      PyExc_ValueError, &data_exception) ||
        PyModule_AddStringConstant(module, "VERSION", segops_version()) ||
        PyModule_AddIntConstant(module, "RUN", MODE_RUN) ||
        PyModule_AddIntConstant(module, "CHECK", MODE_CHECK) ||
        PyModule_AddIntConstant(module, "EXPLAIN", MODE_EXPLAIN) ||
        PyModule_AddIntConstant(module, "AUTOGRAD", FOR_AUTOGRAD) ||
        PyModule_AddIntConstant(module, "DISPATCHER", FOR_DISPATCHER))
        Py_CLEAR(module);
    return module;
}
