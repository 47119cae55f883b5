// Host functions for `call` steps. These use only the driver, and so run on the test double too.
#include <assert.h>
#include <cuda.h>
#include <stdexcept>
#include <stdlib.h>

extern "C" cudaError_t __wrap_cudaGetLastError() { return cudaSuccess; }

struct Copy {
    int elements;
    const float *from;
};

// With no stream, it works on the default one.
CUresult copy(Copy what, float *to, short mode, CUstream stream = nullptr) {
    assert(mode != 1);
    if (mode == 2)
        exit(3);
    if (mode == 3)
        throw std::runtime_error("no such mode");
    if (mode == 4)
        return CUDA_ERROR_NOT_SUPPORTED;
    return cuMemcpyDtoDAsync(CUdeviceptr(to), CUdeviceptr(what.from), what.elements * sizeof(float), stream);
}

// Its types follow from its arguments.
template <int FIRST, class T, class Size> void copy_from(const T *x, T *y, Size n, CUstream stream) {
    cuMemcpyDtoDAsync(CUdeviceptr(y), CUdeviceptr(x + FIRST), n * sizeof(T), stream);
}
