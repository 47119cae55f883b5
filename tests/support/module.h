/* Kernels launched straight through the driver, without a space. */
#ifndef TESTS_SUPPORT_MODULE_H
#define TESTS_SUPPORT_MODULE_H

#include "tests/support/device.h"
#include "tests/support/driver_extras.h"

/* Compiles a CUDA file for device 0 and loads it, once for each path. */
CUlibrary module_load(const char *path);
/* One of its kernels, in the current context. */
CUfunction module_function(const char *path, const char *name);

#define PARAMS(...) ((void *[]){__VA_ARGS__})
/* A one-dimensional launch. */
CUresult launch_1d(CUfunction function, unsigned blocks, unsigned threads, unsigned shared_bytes,
                   CUstream stream, void **params);

#endif
