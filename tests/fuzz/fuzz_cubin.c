/* Binaries come from caches and from files given to segtune audit. */
#include "runtime/compile/cubin.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    static const Gpu gpu = {.cc = 90, .registers_per_block = 65536, .shared_per_block = 232448};
    KernelInfo kernel;
    if (binary_find_kernel(bytes, length, "k", &kernel) != SEGOPS_OK)
        return 0;
    cubin_find_variable(&kernel, "lib::taps");
    if (kernel_check_fit(&kernel, &gpu, kernel_max_threads(&kernel, &gpu) + 1, 0) == SEGOPS_OK)
        abort();
    return 0;
}
