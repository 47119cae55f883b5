// c[m, n] = a[m, k] * b[k, n], row-major, summed in float.
#include <cuda_fp16.h>

// A block makes a TileM x TileN tile of c, and each thread EachM x EachN of its elements.
template <class T, int TileM, int TileN, int TileK, int EachM, int EachN>
__global__ void matmul(int m, int n, int k, const T *a, const T *b, T *c) {
    constexpr int Columns = TileN / EachN, Threads = Columns * (TileM / EachM);
    __shared__ __align__(16) float a_tile[TileK][TileM + 4], b_tile[TileK][TileN];
    const int top = blockIdx.y * TileM, left = blockIdx.x * TileN;
    const int thread = threadIdx.y * Columns + threadIdx.x;
    float sums[EachM][EachN] = {};

    for (int depth = 0; depth < k; depth += TileK) {
        for (int i = thread; i < TileM * TileK; i += Threads) {
            int row = top + i / TileK, column = depth + i % TileK;
            a_tile[i % TileK][i / TileK] =
                row < m && column < k ? float(a[size_t(row) * k + column]) : 0;
        }
        for (int i = thread; i < TileK * TileN; i += Threads) {
            int row = depth + i / TileN, column = left + i % TileN;
            b_tile[i / TileN][i % TileN] =
                row < k && column < n ? float(b[size_t(row) * n + column]) : 0;
        }
        __syncthreads();
#pragma unroll
        for (int d = 0; d < TileK; d++)
            for (int i = 0; i < EachM; i++)
                for (int j = 0; j < EachN; j++)
                    sums[i][j] +=
                        a_tile[d][threadIdx.y * EachM + i] * b_tile[d][threadIdx.x * EachN + j];
        __syncthreads();
    }
    for (int i = 0; i < EachM; i++)
        for (int j = 0; j < EachN; j++) {
            int row = top + threadIdx.y * EachM + i, column = left + threadIdx.x * EachN + j;
            if (row < m && column < n)
                c[size_t(row) * n + column] = T(sums[i][j]);
        }
}

template <class T> __global__ void plain_matmul(int m, int n, int k, const T *a, const T *b, T *c) {
    size_t row = blockIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= m || column >= n)
        return;
    float sum = 0;
    for (size_t d = 0; d < k; d++)
        sum += float(a[row * k + d]) * float(b[d * n + column]);
    c[row * n + column] = T(sum);
}
