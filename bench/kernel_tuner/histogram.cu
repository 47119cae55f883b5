// A plain histogram for both tuners. Knobs, as bare macros: items, copies (0 is global atomics).
extern "C" __global__ void histogram(int n, int bins, const int *__restrict__ x,
                                     unsigned int *counts) {
    extern __shared__ unsigned tables[];
#if copies
    for (int i = threadIdx.x; i < copies * bins; i += blockDim.x)
        tables[i] = 0;
    __syncthreads();
    unsigned *table = tables + threadIdx.x / 32 % copies * bins;
#else
    unsigned *table = counts;
#endif
    for (int start = blockIdx.x * blockDim.x * items; start < n;
         start += gridDim.x * blockDim.x * items) {
        int values[items];
#pragma unroll
        for (int item = 0; item < items; item++) {
            int i = start + item * blockDim.x + threadIdx.x;
            values[item] = i < n ? x[i] : -1;
        }
#pragma unroll
        for (int item = 0; item < items; item++)
            if (values[item] >= 0)
                atomicAdd(&table[values[item]], 1);
    }
#if copies
    __syncthreads();
    for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) {
        unsigned count = 0;
        for (int copy = 0; copy < copies; copy++)
            count += tables[copy * bins + bin];
        if (count)
            atomicAdd(&counts[bin], count);
    }
#endif
}
