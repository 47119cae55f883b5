/* The arrays of a `list` argument. */
#ifndef PYTHON_LIST_H
#define PYTHON_LIST_H

#include "python/extension/array.h"

typedef struct {
    size_t count;
    const void **data;
    int64_t *lengths;
} List;

/* Reads a sequence of arrays of one type, and gives their element counts as the lengths. A result
 * of native_join() is taken as it is, and leaves `first` alone. */
int list_read(Call *call, PyObject *value, const char *name, List *list, Array *first);

#endif
