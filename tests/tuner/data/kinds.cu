// A kernel for each kind of argument and launch, beside a reference that does without it.
#include "pace.cuh"

#include <cuda_fp16.h>

extern "C" __global__ void scale(int n, float factor, float *y, int us) {
    take_us(us);
    if (thread_index() < n)
        y[thread_index()] *= factor;
}

__constant__ int weights[4];

extern "C" __global__ void weigh(int *y, int us) {
    take_us(us);
    y[threadIdx.x] = weights[threadIdx.x % 4];
}

extern "C" __global__ void plain_weigh(const int *table, int *y) {
    y[threadIdx.x] = table[threadIdx.x % 4];
}

extern "C" __global__ void number_cells(int side, int *y, int us) {
    take_us(us);
    int column = thread_index(), row = blockIdx.y * blockDim.y + threadIdx.y;
    int layer = blockIdx.z * blockDim.z + threadIdx.z, cell = (layer * side + row) * side + column;
    if (column < side && row < side && layer < side)
        y[cell] = cell;
}

extern "C" __global__ void plain_number_cells(int cells, int *y) {
    for (int cell = threadIdx.x; cell < cells; cell += blockDim.x)
        y[cell] = cell;
}

template <typename T, int US> __global__ void twice(int n, const T *x, T *y) {
    take_us(US);
    if (thread_index() < n)
        y[thread_index()] = T(2 * float(x[thread_index()]));
}

extern "C" __global__ void plain_twice(int n, const unsigned short *x, unsigned short *y) {
    if (thread_index() < n)
        y[thread_index()] = x[thread_index()] + 0x400; // the exponent
}

template <int N> struct Batch {
    long long first, count;
    const int *data[N];
    long long start[N + 1];
};

template <int N> __device__ void gather(const Batch<N> &batch, int *y) {
    for (int i = threadIdx.x; i < batch.count; i += blockDim.x)
        y[batch.first + i] = batch.data[i][0];
}

extern "C" __global__ void gather_one(const __grid_constant__ Batch<1> batch, int *y) {
    gather(batch, y);
}

extern "C" __global__ void gather_many(const __grid_constant__ Batch<200> batch, int *y, int us) {
    take_us(us);
    gather(batch, y);
}

extern "C" __global__ void copy_last(int n, const long long *x, long long *y, long long us) {
    take_us(us);
    *y = x[n - 1];
}
