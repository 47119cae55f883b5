// The kernels of tests/capture/program.c. Each takes its number of elements first.
#ifndef STEP
#define STEP 3
#endif
#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i = n)

__global__ void axpy(int n, float a, const float *x, float *y) { EACH(i, n) y[i] += a * x[i]; }

__global__ void add_step(int n, const int *in, int *out) { EACH(i, n) out[i] = in[i] + STEP; }

// Takes so long on the test double, and about that on a GPU.
__global__ void pause(int n, int *out, int microseconds) {
    __nanosleep(1000 * microseconds);
    EACH(i, n) out[i] = i + microseconds;
}

// Covers only the first 64 elements of a block's.
__global__ void fixed_block(int n, int *out) {
    if (threadIdx.x < 64 && blockIdx.x * blockDim.x + threadIdx.x < n)
        out[blockIdx.x * blockDim.x + threadIdx.x] = 7;
}

struct Gather {
    int n;
    const int *index;
    const void *from;
    float scale;
    void *to;
};

namespace lib {
namespace {
__global__ void gather(Gather job) {
    EACH(i, job.n) ((float *)job.to)[i] = job.scale * ((const float *)job.from)[job.index[i]];
}
} // namespace
} // namespace lib

__global__ void sum_pairs(int n, const int *even, const int *odd, int *out) {
    EACH(i, n) out[i] = even[2 * i] + odd[2 * i];
}

__global__ void every_other(int n, int *out) { EACH(i, n) out[2 * i] = i; }

__global__ void scale(int n, const float *x, float beta, float *y) {
    EACH(i, n) y[i] = x[i] + beta * y[i];
}

__global__ void total(int n, const float *x, void *sum) { EACH(i, n) atomicAdd((float *)sum, x[i] / 7); }

__constant__ int taps[2];
__constant__ int others_taps[2];
__device__ int calls;

__global__ void filter(int n, const int *in, int *out) { EACH(i, n) out[i] = taps[0] * in[i] + taps[1]; }

__global__ void count_calls(int n, int *out) {
    EACH(i, n) out[i] = others_taps[0] + i;
    if (!blockIdx.x && !threadIdx.x)
        calls++;
}

__global__ void through_table(int n, const int *const *table, int *out) { EACH(i, n) out[i] = table[0][i]; }

__global__ void stamp(int n, long long *out) { EACH(i, n) out[i] = clock64(); }
