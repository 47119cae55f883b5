// A reference for twice.cu.
#define FACTOR by
extern "C" __global__ void plain(long long n, int by, const int *x, int *y) {
    for (long long i = 0; i < n; i++)
        y[i] = FACTOR * x[i];
}
