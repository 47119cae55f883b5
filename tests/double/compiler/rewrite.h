/* The few changes to CUDA source that macros cannot make. Lines keep their numbers. */
#ifndef TESTS_DOUBLE_COMPILER_REWRITE_H
#define TESTS_DOUBLE_COMPILER_REWRITE_H

#include "tests/double/compiler/recipe.h"

/* Appends the file as host C++:
 *   #include "name"               becomes "header-N", for the recipe's N-th header
 *   static __shared__ T a;        loses its `static`, which the macro brings
 *   extern __shared__ T a[];      becomes a pointer to the dynamic shared memory */
void rewrite_source(Item file, Recipe recipe, Buffer *out);
/* The N of the header with this name, or -1. */
int rewrite_header_number(Recipe recipe, const char *name, size_t length);

#endif
