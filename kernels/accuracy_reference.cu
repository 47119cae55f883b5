// What the tuner checks accuracy against: a thread for each row, then one for the ratio.

template <class Index, class Label>
__global__ void count_rows(const Index *indices, const Label *labels, long long rows, long long k,
                           unsigned long long *counts) {
    unsigned long long correct = 0;
    for (long long row = blockIdx.x * blockDim.x + threadIdx.x; row < rows;
         row += gridDim.x * blockDim.x) {
        bool found = false;
        for (long long j = 0; j < k; j++)
            found |= indices[row * k + j] == labels[row];
        correct += found;
    }
    atomicAdd(&counts[0], correct);
}

extern "C" __global__ void divide(long long rows, long long *counts, float *ratio) {
    counts[1] = rows;
    *ratio = rows ? (float)((double)counts[0] / (double)rows) : 0.0f;
}
