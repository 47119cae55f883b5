/* An array library, as described by a segops._frameworks.Framework. */
#ifndef PYTHON_FRAMEWORK_H
#define PYTHON_FRAMEWORK_H

#include "python/extension/module.h"

#include "python/extension/dlpack.h"

/* What survey() finds among a call's tensors, if anything. */
enum { FOR_AUTOGRAD = 1, FOR_DISPATCHER = 2 };

typedef struct {
    PyObject *array_type, *name, *to_gpu, *dtypes;
    PyObject *empty, *contiguous, *export, *stream, *is_neg, *is_conj;
    int device_type;
    const DlExchange *exchange; /* replaces `export` and `stream`; may be NULL */
} Framework;

const Framework *framework_from(PyObject *capsule);
int framework_stream(const Framework *framework, int device, void **stream);
/* Whether the memory of this array holds other values than it shows. */
int framework_is_lazy(const Framework *framework, PyObject *array, DlType type, bool *lazy);

#endif
