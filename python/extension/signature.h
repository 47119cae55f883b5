/* What a launch needs to know about an op, as segops._binding.Binding lays it out. */
#ifndef PYTHON_SIGNATURE_H
#define PYTHON_SIGNATURE_H

#include "python/extension/module.h"

#define OP_CAPSULE "segops.op"
#define SIGNATURE_CAPSULE "segops.signature"

/* The limits of a space. */
enum { MAX_AXES = 16, MAX_ARGS = 48, NO_AXIS = -1 };

/* In the order of _ROLES in _binding.py. */
typedef enum { IN, OUT, INOUT, CONSTANT, SCALAR, LIST, STATUS } Role;

typedef struct {
    const char *name;
    PyObject *codes; /* a dict from each symbol or type to its number in a shape, or None */
    PyObject *only;  /* the value, if there is no other; else None */
    unsigned mask;   /* a bit for each segops_type, or the values that are powers of two */
    const char *taken, *array_types; /* its values for messages, as named and as arrays have them */
} Axis;

typedef struct {
    const char *name;
    int role, optional, shaped;
    /* The axis that each is exactly, or NO_AXIS. Without a `shape`, the count is the one dimension.
     */
    int type_axis, align_axis, rank, dim_axes[SEGOPS_MAX_RANK];
} Arg;

typedef struct {
    segops_op *op;
    const char *name;
    PyObject *slots; /* a dict from a name to a position in args, or MAX_ARGS plus that in axes */
    PyObject *type_names;  /* by segops_type */
    PyObject *pack_scalar; /* (position, segops_type, value) -> bytes */
    PyObject *find_word;   /* for the STATUS argument */
    int untyped;           /* the caller has checked the arrays, whose types mean nothing */
    int axis_count, arg_count;
    Axis axes[MAX_AXES];
    Arg args[MAX_ARGS];
    int positional[MAX_ARGS]; /* positions in args, as a call passes them */
} Signature;

#endif
