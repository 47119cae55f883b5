// A plain CUDA program that knows nothing of segtune: y = 2 * x + y, 100 times over.
#include <cstdio>
#include <vector>

__global__ void fill(int n, float *x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        x[i] = i % 100;
}

__global__ void axpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = a * x[i] + y[i];
}

int main() {
    const int n = 10000000, steps = 100, threads = 64, blocks = (n + threads - 1) / threads;
    float *x, *y;
    cudaMalloc(&x, n * sizeof(float));
    cudaMalloc(&y, n * sizeof(float));
    fill<<<blocks, threads>>>(n, x);
    fill<<<blocks, threads>>>(n, y);
    for (int step = 0; step < steps; step++)
        axpy<<<blocks, threads>>>(n, 2.0f, x, y);

    std::vector<float> result(n);
    cudaError_t error = cudaMemcpy(result.data(), y, n * sizeof(float), cudaMemcpyDeviceToHost);
    if (error != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        return 1;
    }
    int wrong = 0;
    for (int i = 0; i < n; i++)
        wrong += result[i] != i % 100 * (2 * steps + 1);
    printf("%d of %d elements are wrong\n", wrong, n);
    return wrong != 0;
}
