/* Loaded cubins, their kernels, and each context's functions. */
#include "tests/double/driver/driver.h"

#include "tests/double/compiler/host_library.h"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

struct CUlib_st {
    char *image; /* a copy of the cubin, and of its recipe */
    size_t cubin_bytes;
    bool has_recipe, unloaded;
    Recipe recipe;
    Kernel *kernels;
    void *host_library;
};

static size_t elf_bytes(const Elf64_Ehdr *header) {
    size_t sections = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    size_t segments = header->e_phoff + (size_t)header->e_phnum * header->e_phentsize;
    return sections > segments ? sections : segments;
}

static int add_kernel(const KernelInfo *info, void *user) {
    Library *library = user;
    Kernel *kernel = allocate_handle(sizeof *kernel);
    *kernel = (Kernel){
        .kind = HANDLE_KERNEL, .library = library, .info = *info, .next = library->kernels};
    library->kernels = kernel;
    return 0;
}

CUresult cuLibraryLoadData(CUlibrary *handle, const void *code, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count) {
    (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    ENTER(NEEDS_INIT);
    TRY(sticky_fault);
    if (!code || memcmp(code, ELFMAG, SELFMAG) != 0)
        return CUDA_ERROR_INVALID_IMAGE;
    Library *library = allocate_handle(sizeof *library);
    size_t bytes = recipe_image_bytes(code);
    library->has_recipe = bytes > 0;
    library->cubin_bytes = bytes ? bytes : elf_bytes(code);
    library->image = memcpy(allocate(library->cubin_bytes), code, library->cubin_bytes);
    if (library->has_recipe)
        library->recipe = recipe_in(library->image);
    if (cubin_each_kernel(library->image, library->cubin_bytes, add_kernel, library))
        return CUDA_ERROR_INVALID_IMAGE;
    counters.library_loads++;
    callback_module(library->image, library->cubin_bytes);
    *handle = library;
    return CUDA_SUCCESS;
}

static CUresult check_library(const Library *library) {
    return library && !library->unloaded ? sticky_fault : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuLibraryUnload(CUlibrary library) {
    ENTER(NEEDS_INIT);
    TRY(check_library(library));
    queue_drain();
    library->unloaded = true;
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *symbol) {
    ENTER(NEEDS_INIT);
    TRY(check_library(library));
    for (*kernel = library->kernels; *kernel; *kernel = (*kernel)->next)
        if (!strcmp((*kernel)->info.symbol, symbol))
            return CUDA_SUCCESS;
    return CUDA_ERROR_NOT_FOUND;
}

static CUresult build_for_host(Library *library) {
    if (!library->host_library)
        library->host_library =
            host_library_open(library->recipe, library->image, library->cubin_bytes);
    return library->host_library ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuLibraryGetGlobal(CUdeviceptr *pointer, size_t *bytes, CUlibrary library,
                            const char *name) {
    ENTER(NEEDS_CONTEXT);
    TRY(check_library(library));
    if (!library->has_recipe)
        return CUDA_ERROR_NOT_SUPPORTED;
    TRY(build_for_host(library));
    void *address = dlsym(library->host_library, name);
    Dl_info where;
    const ElfW(Sym) *symbol = NULL;
    if (!address || !dladdr1(address, &where, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
        ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT)
        return CUDA_ERROR_NOT_FOUND;
    memory_add_symbol(address, symbol->st_size);
    if (pointer)
        *pointer = (CUdeviceptr)address;
    if (bytes)
        *bytes = symbol->st_size;
    return CUDA_SUCCESS;
}

CUresult kernel_emulation(const Kernel *kernel, EmuMachine **machine, const EmuKernel **entry) {
    Library *library = kernel->library;
    if (library->unloaded) {
        report("a graph ran %s, which has been unloaded", kernel->info.symbol);
        return CUDA_ERROR_ILLEGAL_INSTRUCTION;
    }
    if (!library->has_recipe)
        return CUDA_SUCCESS;
    TRY(build_for_host(library));
    *machine = dlsym(library->host_library, "emu_machine");
    for (*entry = (*machine)->kernels; strcmp((*entry)->symbol, kernel->info.symbol) != 0;)
        ++*entry;
    return CUDA_SUCCESS;
}

static Function *function_of(Kernel *kernel) {
    for (Function *function = kernel->functions; function; function = function->next)
        if (function->context == current_context())
            return function;
    Function *function = allocate_handle(sizeof *function);
    *function = (Function){.kind = HANDLE_FUNCTION,
                           .kernel = kernel,
                           .context = current_context(),
                           .max_dynamic_shared = DEFAULT_SHARED_BYTES - kernel->info.static_shared,
                           .next = kernel->functions};
    return kernel->functions = function;
}

CUresult function_resolve(CUfunction handle, Function **function) {
    *function = handle && handle->kind == HANDLE_KERNEL ? function_of((Kernel *)handle) : handle;
    if (!handle || (*function)->kind != HANDLE_FUNCTION ||
        (*function)->context != current_context())
        return CUDA_ERROR_INVALID_HANDLE;
    return check_library((*function)->kernel->library);
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    ENTER(NEEDS_CONTEXT);
    if (strikes(&settings.refused_code))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    return function_resolve((CUfunction)kernel, function);
}

const char *function_symbol(CUfunction handle) {
    return !handle
               ? NULL
               : (handle->kind == HANDLE_KERNEL ? (Kernel *)handle : handle->kernel)->info.symbol;
}

/* A library is its own module. */
CUresult cuFuncGetModule(CUmodule *module, CUfunction handle) {
    ENTER(NEEDS_CONTEXT);
    if (!handle || handle->kind != HANDLE_FUNCTION)
        return CUDA_ERROR_INVALID_HANDLE;
    *module = (CUmodule)handle->kernel->library;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *pointer, size_t *bytes, CUmodule module, const char *name) {
    return cuLibraryGetGlobal(pointer, bytes, (CUlibrary)module, name);
}

/* Each quarter of an SM has 16384 registers, and hands them to warps in units of 256. */
int kernel_thread_limit(const Kernel *kernel) {
    int per_warp = (kernel->info.registers * 32 + 255) / 256 * 256;
    int limit = per_warp > 2048 ? 16384 / per_warp * 4 * 32 : 1024;
    int bound = kernel->info.max_threads;
    return bound && bound < limit ? bound : limit;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle) {
    ENTER(NEEDS_CONTEXT);
    Function *function;
    TRY(function_resolve(handle, &function));
    const KernelInfo *info = &function->kernel->info;
    const int facts[][2] = {
        {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel_thread_limit(function->kernel)},
        {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, info->static_shared},
        {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, info->local_bytes},
        {CU_FUNC_ATTRIBUTE_NUM_REGS, info->registers},
        {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function->max_dynamic_shared},
    };
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        if (facts[i][0] == (int)attribute) {
            *value = facts[i][1];
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
    ENTER(NEEDS_CONTEXT);
    Function *function;
    TRY(function_resolve(handle, &function));
    int limit = device_attribute(function->context->device,
                                 CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        if (value < 0 || value > limit - function->kernel->info.static_shared)
            return CUDA_ERROR_INVALID_VALUE;
        function->max_dynamic_shared = value;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
        function->large_clusters = value;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}
