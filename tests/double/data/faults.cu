// Kernels that go wrong, and kernels that state their own speed.

extern "C" __global__ void store(int *x, long long at) { x[at] = 1; }

extern "C" __global__ void load_vector(const int *x, int at, int4 *y) {
    *y = *(const int4 *)(x + at);
}

extern "C" __global__ void store_shared(int at) {
    extern __shared__ int staged[];
    ((volatile int *)staged)[at] = 1;
}

extern "C" __global__ void read_unset_shared(int *x) {
    __shared__ volatile int word;
    x[blockIdx.x] = word;
    word = 0;
}

extern "C" __global__ void forget_barrier(int *x) {
    __shared__ int first;
    if (threadIdx.x == 0)
        first = 7;
    x[threadIdx.x] = first;
}

extern "C" __global__ void deadlock() {
    if (threadIdx.x < 16)
        __syncthreads();
    else
        __syncwarp();
}

extern "C" __global__ void trap_at(int thread) {
    if (threadIdx.x == thread)
        __trap();
}

extern "C" __global__ void __launch_bounds__(128) bounded() {}

extern "C" __global__ void sleep_for(unsigned nanoseconds) {
    if (threadIdx.x == 0)
        __nanosleep(nanoseconds);
}

extern "C" __global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;)
        continue;
}
