// y = a * x + y. Each thread takes TUNE_ITEMS elements, a block's width apart.
extern "C" __global__ void saxpy(long long n, float a, const float *__restrict__ x,
                                 float *__restrict__ y) {
    long long first = (long long)blockIdx.x * blockDim.x * TUNE_ITEMS + threadIdx.x;
    float sums[TUNE_ITEMS];
#pragma unroll
    for (int item = 0; item < TUNE_ITEMS; item++) {
        long long i = first + item * blockDim.x;
        sums[item] = i < n ? a * x[i] + y[i] : 0;
    }
#pragma unroll
    for (int item = 0; item < TUNE_ITEMS; item++) {
        long long i = first + item * blockDim.x;
        if (i < n)
            y[i] = sums[item];
    }
}
