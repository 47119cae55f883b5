// Kernels with known needs. CUDA 13 cannot compile for a V100, so its cubin is kept beside this:
//   nvcc -cubin -arch=sm_70 kernels.cu -o kernels.sm_70.cubin     (CUDA 12.9)

// Keeps more values alive than any limit below allows.
__device__ __forceinline__ void juggle(float *x, int rounds) {
    float v[72];
#pragma unroll
    for (int i = 0; i < 72; i++)
        v[i] = x[threadIdx.x + 32 * i];
#pragma unroll 1
    while (rounds--)
#pragma unroll
        for (int i = 0; i < 72; i++)
            v[i] *= v[(i + 1) % 72];
#pragma unroll
    for (int i = 0; i < 72; i++)
        x[threadIdx.x + 32 * i] = v[i];
}

namespace lib {
template <int Registers> __global__ void __maxnreg__(Registers) hungry(float *x, int rounds) {
    juggle(x, rounds);
}
} // namespace lib

extern "C" __global__ void __launch_bounds__(256) bounded(int *x, char at, double by) {
    __shared__ int some[100];
    some[threadIdx.x] = x[0] * by;
    __syncthreads();
    x[1] = some[at];
}

struct Table {
    char bytes[20000];
};

__global__ void wide(short at, Table table, int *x) {
    extern __shared__ int more[];
    more[threadIdx.x] = table.bytes[at];
    __syncthreads();
    *x = more[at];
}

void launch(float *x) {
    lib::hungry<64><<<1, 1024>>>(x, 1);
    lib::hungry<66><<<1, 1024>>>(x, 1);
}
