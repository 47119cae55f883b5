#include "tests/support/module.h"

#include "base/file.h"
#include "runtime/compile/compile.h"
#include "runtime/compile/cubin.h"

#include <string.h>

enum { MOST_MODULES = 8 };

typedef struct {
    const char *path;
    Buffer binary;
    CUlibrary library;
} Module;

static const Module *compiled(const char *path) {
    static Module modules[MOST_MODULES];
    Module *module = modules;
    for (; module->path; module++)
        if (!strcmp(module->path, path))
            return module;
    assert_true(module < modules + MOST_MODULES - 1);
    Buffer text = {0};
    Gpu gpu;
    assert_ok(file_read(path, SIZE_MAX, &text));
    assert_ok(gpu_query(0, &gpu));
    Source source = {.file = {path, text.data, text.length}};
    assert_ok(compile_binary(&(CompileRequest){.source = &source, .cc = gpu.cc}, &module->binary));
    buffer_free(&text);
    const char *cubin = module->binary.data + 8; /* after the empty name of an instance */
    assert_ok(CU(LibraryLoadData, &module->library, cubin, NULL, NULL, 0, NULL, NULL, 0));
    module->path = path;
    return module;
}

CUlibrary module_load(const char *path) { return compiled(path)->library; }

CUfunction module_function(const char *path, const char *name) {
    const Module *module = compiled(path);
    KernelInfo info;
    CUkernel kernel;
    CUfunction function;
    assert_ok(binary_find_kernel(module->binary.data, module->binary.length, name, &info));
    assert_ok(CU(LibraryGetKernel, &kernel, module->library, info.symbol));
    assert_ok(CU(KernelGetFunction, &function, kernel));
    return function;
}

CUresult launch_1d(CUfunction function, unsigned blocks, unsigned threads, unsigned shared_bytes,
                   CUstream stream, void **params) {
    return cu.LaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, params,
                           NULL);
}
