// y = x + add. Way 0 is slow on large values and way 1 on small ones. Way 2 is the fastest, but
// right only on large ones.
extern "C" __global__ void guess(int n, int way, int add, const int *x, int *y) {
    bool is_large = x[0] >= 1000;
    for (int i = 0; i < (way == 2 ? 0 : way == is_large ? 1 : 8); i++)
        __nanosleep(100000);
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        y[i] = x[i] + (way == 2 && !is_large ? 0 : add);
}
