/* NumPy's .npy files. */
#ifndef TUNER_MEASURE_NPY_H
#define TUNER_MEASURE_NPY_H

#include "base/buffer.h"

/* Reads the file into `contents`, and points `elements` into that. It must hold `count` elements of
 * `type`, in C order; bf16 is any type of two bytes that NumPy calls void or unsigned. */
int npy_read(const char *path, segops_type type, int64_t count, Buffer *contents,
             const char **elements);

#endif
