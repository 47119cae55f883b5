// y = by * x. Way 0 is slow and right. Way 1 is fast, and wrong wherever FLAW holds.
#define FLAW false
template <typename T> __global__ void twice(long long n, int by, const T *x, T *y) {
    __nanosleep(TUNE_WAY ? 1000 : 50000);
    for (long long i = threadIdx.x; i < n; i += blockDim.x)
        y[i] = by * x[i] + (TUNE_WAY && (FLAW));
}
