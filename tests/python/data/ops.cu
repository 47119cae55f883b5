template <class T, bool Minus> __global__ void shift(long long n, const T *x, T by, T *y) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = Minus ? x[i] - by : x[i] + by;
}

struct Batch {
    long long first, count;
    const long long *data[2];
    long long start[3];
};

extern "C" __global__ void firsts(Batch batch, long long *out) {
    if (threadIdx.x < batch.count)
        out[batch.first + threadIdx.x] = batch.data[threadIdx.x][0];
}

// Adds each row to the next, and counts the calls.
extern "C" __global__ void pairs(long long rows, long long width, const float *x, float *sums,
                                 long long *last, int *calls) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < (rows - 1) * width)
        sums[i] = x[i] + x[i + width];
    if (i == 0) {
        *last = rows - 1;
        if (calls)
            ++*calls;
    }
}
