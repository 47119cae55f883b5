// y = 2x + 1, in the time that the launch asks for.
#include "pace.cuh"

#if TUNE_COMPILE == 1
__device__ int double_compile_hang;
#elif TUNE_COMPILE == 2
__device__ int double_compile_crash;
#endif

// A negative time hangs.
extern "C" __global__ void affine(int n, const float *x, float *y, int us) {
    us < 0 ? hang() : take_us(us);
    if (thread_index() < n)
        y[thread_index()] = 2 * x[thread_index()] + 1;
}

extern "C" __global__ void affine_plus(int n, const float *x, float *y, int us, float error) {
    take_us(us);
    if (thread_index() < n)
        y[thread_index()] = 2 * x[thread_index()] + 1 + error;
}

// Takes another time where x is negative.
extern "C" __global__ void affine_by_sign(int n, const float *x, float *y, int us,
                                          int negative_us) {
    take_us(x[0] < 0 ? negative_us : us);
    if (thread_index() < n)
        y[thread_index()] = 2 * x[thread_index()] + 1;
}

extern "C" __global__ void affine_by_pairs(int n, const float *x, float *y) {
    if (thread_index() < n) {
        float2 pair = ((const float2 *)x)[thread_index() / 2];
        y[thread_index()] = 2 * (thread_index() % 2 ? pair.y : pair.x) + 1;
    }
}

extern "C" __global__ void square_root(int n, const float *x, float *y) {
    if (thread_index() < n)
        y[thread_index()] = sqrtf(x[thread_index()]);
}

extern "C" __global__ void store_at(float *y, long long at) { y[at] = 0; }

extern "C" __global__ void chatter() { printf("a kernel speaks\n"); }

extern "C" __global__ void trap(float *y) { __trap(); }
