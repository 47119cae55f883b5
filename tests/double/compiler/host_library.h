/* A cubin's source, built with the host's C++ compiler against tests/double/device/. */
#ifndef TESTS_DOUBLE_COMPILER_HOST_LIBRARY_H
#define TESTS_DOUBLE_COMPILER_HOST_LIBRARY_H

#include "tests/double/compiler/recipe.h"

#include <stdint.h>

/* Returns a dlopen handle, or NULL after reporting why. Libraries are kept on disk. */
void *host_library_open(Recipe recipe, const void *cubin, size_t bytes);

/* Appends the path of a kept file: in SEGOPS_DOUBLE_CACHE, else beside the double. */
void kept_path(uint64_t key, const char *suffix, Buffer *path);

#endif
