// y = a * x, with each tile of x brought in by the tensor memory accelerator (TMA) of Hopper.
struct alignas(64) TensorMap { // as CUtensorMap in <cuda.h>
    unsigned long long opaque[16];
};

template <int ROWS, int COLUMNS>
__global__ void scale_tiles(const __grid_constant__ TensorMap x, float a, int rows, int columns,
                            float *y) {
    __shared__ alignas(128) float tile[ROWS * COLUMNS];
    __shared__ unsigned long long arrived;
    unsigned barrier = __cvta_generic_to_shared(&arrived), to = __cvta_generic_to_shared(tile);
    int top = blockIdx.y * ROWS, left = blockIdx.x * COLUMNS;
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier));
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier),
                     "r"(ROWS * COLUMNS * 4));
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {%2, %3}], [%4];" ::"r"(to),
                     "l"(&x), "r"(left), "r"(top), "r"(barrier)
                     : "memory");
    }
    __syncthreads();
    for (int done = 0; !done;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, "
                     "1, 0, p; }"
                     : "=r"(done)
                     : "r"(barrier)
                     : "memory");
    for (int i = threadIdx.x; i < ROWS * COLUMNS; i += blockDim.x) {
        int row = top + i / COLUMNS, column = left + i % COLUMNS;
        if (row < rows && column < columns)
            y[1LL * row * columns + column] = a * tile[i];
    }
}

extern "C" __global__ void scale_plainly(const float *x, float a, long long n, float *y) {
    long long i = blockIdx.x * 1LL * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = a * x[i];
}
