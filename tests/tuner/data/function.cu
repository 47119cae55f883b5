// y = 2x + 1 + error, in about the time that the launch asks for.
extern "C" __global__ void affine(int n, const float *x, float *y, int us, float error) {
#ifdef SEGOPS_EMULATED
    __nanosleep(1000 * us);
#else
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < 1000 * us);
#endif
    if (threadIdx.x < n)
        y[threadIdx.x] = 2 * x[threadIdx.x] + 1 + error;
}

extern "C" __global__ void store_at(float *y, long long at) { y[at] = 0; }
