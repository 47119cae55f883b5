/* An array library, as described by a segops._frameworks.Framework. */
#ifndef PYTHON_FRAMEWORK_H
#define PYTHON_FRAMEWORK_H

#include "python/extension/module.h"

#include "python/extension/dlpack.h"

/* See segops/_torch/shortcuts.py. */
typedef bool (*Predicate)(const void *);
typedef struct {
    Py_ssize_t offset; /* 0 where there are no shortcuts */
    Predicate is_neg, is_conj, requires_grad;
} Shortcuts;

/* What survey() finds among a call's tensors, if anything. */
enum { FOR_AUTOGRAD = 1, FOR_DISPATCHER = 2 };

typedef struct {
    PyObject *array_type, *name, *to_gpu, *dtypes;
    PyObject *empty, *contiguous, *promote, *export, *stream, *is_neg, *is_conj;
    Shortcuts shortcuts;
    int device_type;
    const DlExchange *exchange; /* replaces `export` and `stream`; may be NULL */
} Framework;

const Framework *framework_from(PyObject *capsule);
int framework_stream(const Framework *framework, int device, void **stream);
/* Whether the memory of this array holds other values than it shows. */
int framework_is_lazy(const Framework *framework, PyObject *array, DlType type, bool *lazy);

#endif
