/* segops._native. A function that returns int gives 0, or -1 with a Python exception set. */
#ifndef PYTHON_MODULE_H
#define PYTHON_MODULE_H

#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include "runtime/segops.h"

#include <stdbool.h>

#define RAISE(type, ...) (PyErr_Format(type, __VA_ARGS__), -1)

extern PyObject *segops_exception, *data_exception;

/* Turns a segops_error into an exception. */
int raise_if(int error);
/* Frees the text. */
PyObject *take_json(char *text);
int read_integer(PyObject *object, const char *name, int64_t *value);
int read_real(PyObject *object, const char *name, double *value);
/* Also takes a float without a fraction. */
int read_whole_number(PyObject *object, const char *name, int64_t *value);
int read_size(PyObject *object, const char *name, int64_t least, int64_t *value);

/* The module's functions; _native.pyi has their arguments. */
typedef PyObject *Function(PyObject *module, PyObject *const *args, Py_ssize_t count);
Function native_framework, native_survey, native_inspect, native_take_flags, native_open,
    native_find, native_describe, native_explain;

/* Those that launch take a framework and a Mode, and then the `args` that these get. */
typedef struct Call Call;
typedef int Launcher(Call *call, PyObject *const *args, PyObject **result);
Launcher launch_bincount, launch_histc, launch_segment_reduce, launch_segment_backward, launch_cat,
    launch_accuracy, launch_custom;

int expect_arguments(Py_ssize_t count, Py_ssize_t expected);

#endif
