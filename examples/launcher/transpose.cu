// A kernel behind a launcher, as most are written. cuBLAS is the reference.
#include <cublas_v2.h>

template <int TILE, int ROWS>
__global__ void transpose_tiles(int rows, int columns, const float *x, float *y) {
    __shared__ float tile[TILE][TILE + 1];
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    for (int i = threadIdx.y; i < TILE; i += ROWS)
        if (top + i < rows && left + threadIdx.x < columns)
            tile[i][threadIdx.x] = x[size_t(top + i) * columns + left + threadIdx.x];
    __syncthreads();
    for (int i = threadIdx.y; i < TILE; i += ROWS)
        if (left + i < columns && top + threadIdx.x < rows)
            y[size_t(left + i) * rows + top + threadIdx.x] = tile[threadIdx.x][i];
}

template <int TILE, int ROWS>
cudaError_t transpose(int rows, int columns, const float *x, float *y, cudaStream_t stream) {
    dim3 grid((columns + TILE - 1) / TILE, (rows + TILE - 1) / TILE), block(TILE, ROWS);
    transpose_tiles<TILE, ROWS><<<grid, block, 0, stream>>>(rows, columns, x, y);
    return cudaGetLastError();
}

cublasStatus_t transpose_by_cublas(int rows, int columns, const float *x, float *y) {
    static cublasHandle_t handle;
    const float one = 1, zero = 0;
    if (cublasStatus_t status = handle ? CUBLAS_STATUS_SUCCESS : cublasCreate(&handle))
        return status;
    return cublasSgeam(handle, CUBLAS_OP_T, CUBLAS_OP_N, rows, columns, &one, x, columns, &zero,
                       nullptr, rows, y, rows);
}
