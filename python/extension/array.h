/* Contiguous arrays on the device of a call. They are valid until it ends. */
#ifndef PYTHON_ARRAY_H
#define PYTHON_ARRAY_H

#include "python/extension/call.h"

enum { MAX_RANK = 64, TYPE_OTHER = -1 };

typedef struct {
    PyObject *object;
    void *data;
    DlType element;
    int rank;
    const int64_t *shape;
    int64_t count;
} Array;

/* Reads an input, through a contiguous copy if need be. */
int array_read(Call *call, PyObject *object, const char *name, Array *array);
/* Reads an array that will be written, and so cannot be copied. */
int array_read_in_place(Call *call, PyObject *object, const char *name, Array *array);
/* The call holds the only reference. */
int array_new(Call *call, segops_type type, int rank, const int64_t *shape, Array *array);

/* A segops_type or TYPE_OTHER. */
int array_type(const Array *array);
/* The same, of the types that have a bit in the mask. Booleans are u8 unless bool is one. */
int array_type_among(const Array *array, uint64_t mask);
static inline int array_element_bytes(const Array *array) {
    return (array->element.bits * array->element.lanes + 7) / 8;
}
/* Raises TypeError, which names the types that are `allowed`. */
int array_refuse_type(const Array *array, const char *name, const char *allowed);
/* The product of the dimensions from `first` up to but not including `end`. */
int64_t array_span(const Array *array, int first, int end);

#endif
