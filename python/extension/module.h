/* segops._native. A function that returns int gives 0, or -1 with a Python exception set. */
#ifndef PYTHON_MODULE_H
#define PYTHON_MODULE_H

#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include "runtime/segops.h"

#include <stdbool.h>

#define RAISE(type, ...) (PyErr_Format(type, __VA_ARGS__), -1)

extern PyObject *segops_exception, *data_exception, *unreadable_exception;
/* Interned names of attributes. */
extern PyObject *native_name, *requires_grad_name;

/* Turns a segops_error into an exception. */
int raise_if(int error);
/* Frees the text. */
PyObject *take_json(char *text);
int read_integer(PyObject *object, const char *name, int64_t *value);
PyObject *tuple_of_integers(int count, const int64_t *values);

/* The module's functions; _native.pyi has their arguments. */
typedef PyObject *Function(PyObject *module, PyObject *const *args, Py_ssize_t count);
Function native_framework, native_stream, native_survey, native_take_flags, native_open,
    native_reload, native_find, native_describe, native_signature, native_join;
PyObject *native_launch(PyObject *module, PyObject *const *args, Py_ssize_t count, PyObject *names);

int expect_arguments(Py_ssize_t count, Py_ssize_t expected);

#endif
