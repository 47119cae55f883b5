// Lets a kernel state how long it takes.

__device__ inline long long thread_index() {
    return blockIdx.x * (long long)blockDim.x + threadIdx.x;
}

// A GPU may sleep for anything up to twice what is asked, so there the clock decides.
__device__ inline void take_us(long long us) {
    if (thread_index() != 0)
        return;
#ifdef SEGOPS_EMULATED
    __nanosleep(1000 * us);
#else
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    for (now = start; now - start < 1000 * us;) {
        __nanosleep(200);
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    }
#endif
}

// Far longer than any deadline in the tests, but not for ever.
__device__ inline void hang() {
#ifdef SEGOPS_EMULATED
    const long long ticks = 60000000000;
#else
    const long long ticks = 8000000000;
#endif
    for (long long start = clock64(); thread_index() == 0 && clock64() - start < ticks;)
        continue;
}
