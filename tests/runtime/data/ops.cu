// The kernels of ops.yaml. They name no parameter, so each is compiled once.

template <class T> __global__ void add_mark(long long n, int mark, const T *x, T *y) {
    long long step = (long long)gridDim.x * blockDim.x;
    for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += step)
        y[i] = x[i] + mark;
}

extern "C" __global__ void sum_parts(int n, const int *x, int *parts) {
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        atomicAdd(&parts[i % 100], x[i]);
}

extern "C" __global__ void finish_sum(const int *parts, int scale, int *total) {
    int sum = 0;
    for (int i = 0; i < 100; i++)
        sum += parts[i];
    *total = sum * scale;
}

// Holds 96 values at once, so it needs over 64 registers.
extern "C" __global__ void hungry(volatile int *x) {
    int held[96];
#pragma unroll
    for (int i = 0; i < 96; i++)
        held[i] = x[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 96; i++)
        x[i] = held[95 - i];
}

__constant__ int table[4];

// Goes through the far end of its shared memory.
extern "C" __global__ void look_up(int words, int *y) {
    extern __shared__ int staged[];
    staged[words - 1 - threadIdx.x] = table[threadIdx.x];
    __syncthreads();
    y[threadIdx.x] = staged[words - 4 + threadIdx.x];
}

struct Batch {
    long long first, count;
    const int *data[3];
    long long start[4];
};

extern "C" __global__ void join(Batch batch, int *y) {
    long long start = batch.start[blockIdx.x], length = batch.start[blockIdx.x + 1] - start;
    for (int i = threadIdx.x; i < length; i += blockDim.x)
        y[start + i] = batch.data[blockIdx.x][i];
}
