// Launchers that only a GPU can run: y = 2x + 1 in two halves, each of which takes `us`.
#include <stdio.h>
#include <stdlib.h>

__global__ void affine(int n, const float *x, float *y, long long us) {
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < 1000 * us);
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        y[i] = 2 * x[i] + 1;
}

// The second half goes on the caller's stream, the default one, or one that is never joined.
void run(int n, const float *x, float *y, int us, int second, int threads, cudaStream_t stream) {
    static cudaStream_t own;
    if (second == 2 && !own)
        cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
    affine<<<1, threads, 0, stream>>>(n / 2, x, y, second == 2 ? us : us / 4);
    affine<<<1, threads, 0, second == 0 ? stream : second == 1 ? nullptr : own>>>(n - n / 2, x + n / 2, y + n / 2, second == 2 ? us : 2 * us);
    if (cudaGetLastError() != cudaSuccess) {
        puts("a launch failed");
        exit(1);
    }
}
