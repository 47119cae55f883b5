/* Copies of the cubins that the program has loaded: CUPTI shows each only while it is loading. */
#include "tuner/inject/inject.h"

#include <stdlib.h>
#include <string.h>

typedef struct module {
    struct module *older;
    size_t bytes;
    char cubin[];
} Module;

static _Atomic(Module *) newest;

void modules_add(const CUpti_ModuleResourceData *loaded) {
    Module *module = loaded && loaded->pCubin ? malloc(sizeof *module + loaded->cubinSize) : NULL;
    if (!module)
        return;
    module->bytes = loaded->cubinSize;
    memcpy(module->cubin, loaded->pCubin, module->bytes);
    module->older = newest;
    while (!atomic_compare_exchange_weak(&newest, &module->older, module))
        continue;
}

int modules_find_kernel(const char *symbol, int registers, KernelInfo *kernel) {
    KernelInfo other;
    *kernel = (KernelInfo){0};
    for (const Module *module = newest; module; module = module->older) {
        if (cubin_find_kernel(module->cubin, module->bytes, symbol, &other))
            continue;
        if (!kernel->symbol || other.registers == registers)
            *kernel = other;
        if (other.registers == registers)
            break;
    }
    return kernel->symbol ? SEGOPS_OK : FAIL(SEGOPS_ERR_NOT_FOUND, "CUPTI did not show its cubin");
}
