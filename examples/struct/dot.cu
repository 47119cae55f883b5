// A dot product whose arguments come in a struct, and which leaves one partial sum for each block.
struct Vector {
    const float *data;
    long long stride;
};

struct Dot {
    Vector a, b;
    long long length;
    float *partial_sums;
};

extern "C" __global__ void dot(Dot p) {
    __shared__ float of_warps[32];
    float sum = 0;
    for (long long i = blockIdx.x * 1LL * blockDim.x + threadIdx.x; i < p.length;
         i += 1LL * gridDim.x * blockDim.x)
        sum += p.a.data[i * p.a.stride] * p.b.data[i * p.b.stride];
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance);
    if (threadIdx.x % 32 == 0)
        of_warps[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < blockDim.x / 32; warp++)
            sum += of_warps[warp];
        p.partial_sums[blockIdx.x] = sum;
    }
}

extern "C" __global__ void add_up(int count, const float *partial_sums, float *total) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += partial_sums[i];
    *total = sum;
}
