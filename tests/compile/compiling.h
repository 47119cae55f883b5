/* Sources in memory, for the tests of this folder. */
#ifndef TESTS_COMPILE_COMPILING_H
#define TESTS_COMPILE_COMPILING_H

#include "runtime/compile/compile.h"
#include "runtime/compile/cubin.h"
#include "tests/support/testing.h"

#include <string.h>

static inline MemoryFile file_of(const char *path, const char *text) {
    return (MemoryFile){path, text, strlen(text)};
}

static inline Source source_of(Compiler compiler, const char *text) {
    return (Source){.file = file_of("src/my.cu", text), .compiler = compiler};
}

/* What it points to lasts until the next call. */
static inline KernelInfo compile_kernel(CompileRequest request, const char *name) {
    static Buffer binary;
    KernelInfo kernel;
    buffer_clear(&binary);
    request.cc = request.cc ? request.cc : 90;
    assert_ok(compile_binary(&request, &binary));
    assert_ok(binary_find_kernel(binary.data, binary.length, name, &kernel));
    return kernel;
}

/* The message of a request that must fail with `error`. */
static inline const char *compile_failure(CompileRequest request, const char *name, int error) {
    Buffer binary = {0};
    KernelInfo kernel;
    request.cc = request.cc ? request.cc : 90;
    int got = compile_binary(&request, &binary);
    if (!got)
        got = binary_find_kernel(binary.data, binary.length, name, &kernel);
    buffer_free(&binary);
    assert_int_equal(got, error);
    return segops_last_error();
}

#endif
