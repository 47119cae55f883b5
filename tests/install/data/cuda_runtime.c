/* The few calls of CUDA's runtime API that the tutorial makes, which the test double lacks. */
#include <cuda.h>
#include <cuda_runtime_api.h>

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
    CUcontext context;
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
           cuMemAlloc((CUdeviceptr *)pointer, bytes);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    CUresult result = kind == cudaMemcpyHostToDevice
                          ? cuMemcpyHtoDAsync((CUdeviceptr)to, from, bytes, NULL)
                          : cuMemcpyDtoHAsync(to, (CUdeviceptr)from, bytes, NULL);
    return result || cuStreamSynchronize(NULL);
}
