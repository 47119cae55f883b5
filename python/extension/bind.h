/* From the arguments of a Python call to those of segops_launch(), by the op's space alone. */
#ifndef PYTHON_BIND_H
#define PYTHON_BIND_H

#include "python/extension/list.h"
#include "python/extension/signature.h"

typedef union {
    float f32;
    double f64;
    int64_t i64;
} Scalar;

typedef struct {
    Call call;
    const Signature *signature;
    PyObject *values[MAX_ARGS + MAX_AXES]; /* by slot; NULL where none is given */
    Array arrays[MAX_ARGS];                /* for a list, its first array */
    List list;
    int64_t shape[MAX_AXES];
    unsigned known; /* a bit for each axis that has its value */
    const void *pointers[MAX_ARGS];
    Scalar scalars[MAX_ARGS];
    segops_list passed_list;
} Bound;

/* `args` are `count` positional values, and then one for each of `names`, which may be NULL. */
int bind_values(Bound *bound, PyObject *const *args, Py_ssize_t count, PyObject *names);
/* Reads the arrays, and sets the shape from them and from the axes that were named. */
int bind_shape(Bound *bound);
/* With the device entered: checks the arrays, allocates missing outputs and sets the pointers. */
int bind_pointers(Bound *bound);

#endif
