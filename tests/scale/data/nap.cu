// y = x + 1 + error, in a time that the caller states.
extern "C" __global__ void nap(long long n, int nanoseconds, int error, const int *x, int *y) {
    __nanosleep(nanoseconds);
    for (long long i = threadIdx.x; i < n; i += blockDim.x)
        y[i] = x[i] + 1 + error;
}
