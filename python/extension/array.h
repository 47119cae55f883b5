/* Contiguous arrays on the device of a call. They are valid until it ends. */
#ifndef PYTHON_ARRAY_H
#define PYTHON_ARRAY_H

#include "python/extension/call.h"

enum { MAX_RANK = 64, TYPE_OF_FIRST = -1, TYPE_OTHER = -2 };

typedef struct {
    PyObject *object;
    void *data;
    DlType element;
    int rank;
    const int64_t *shape;
    int64_t count;
} Array;

/* The types that an argument may have. */
typedef struct {
    unsigned mask; /* of TYPE_BIT()s */
    const char *names;
} TypeSet;
#define TYPE_BIT(name) (1u << SEGOPS_##name)
#define INDEX_BITS (TYPE_BIT(I32) | TYPE_BIT(I64))
#define FLOAT_BITS (TYPE_BIT(F16) | TYPE_BIT(BF16) | TYPE_BIT(F32) | TYPE_BIT(F64))
extern const TypeSet index_types;

/* Copies nothing. `direct` says whether a kernel can use the memory as it is. */
int array_view(Call *call, PyObject *object, const char *name, Array *array, bool *direct);
/* Reads an input, through a contiguous copy if need be. */
int array_read(Call *call, PyObject *object, const char *name, Array *array);
/* The same, and its type, which must be one of `allowed`. */
int array_read_typed(Call *call, PyObject *object, const char *name, TypeSet allowed, Array *array,
                     segops_type *type);
/* Reads an array that will be written, and so cannot be copied. */
int array_read_in_place(Call *call, PyObject *object, const char *name, Array *array);
/* `type` is a segops_type or TYPE_OF_FIRST. The call holds the only reference. */
int array_new(Call *call, int type, int rank, const int64_t *shape, Array *array);

/* A segops_type or TYPE_OTHER. */
int array_type(const Array *array);
int array_expect_rank(const Array *array, const char *name, int rank);
/* The product of the dimensions from `first` up to but not including `end`. */
int64_t array_span(const Array *array, int first, int end);

#endif
