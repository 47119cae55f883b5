// Launches that only a GPU can run, each by the CUDA runtime. Prints a sum of all results.
#include <cooperative_groups.h>
#include <cstdio>
#include <cuda.h>
#include <thread>
#include <vector>

constexpr int N = 1 << 20, THREADS = 128;

template <typename T, int FACTOR, bool STORE = true>
static __global__ void times(const T *in, T *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (STORE)
        out[i] = in[i] * FACTOR;
}

__global__ void ranks(int *out) {
#if __CUDA_ARCH__ >= 900
    out[blockIdx.x * blockDim.x + threadIdx.x] = cooperative_groups::this_cluster().block_rank() + 1;
#endif
}

__global__ void mirror(int *staged, int *out) {
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    staged[grid.thread_rank()] = grid.thread_rank();
    grid.sync();
    out[grid.thread_rank()] = staged[grid.size() - 1 - grid.thread_rank()];
}

__global__ void packed(char step, const int *in, int *out) { out[threadIdx.x] = in[threadIdx.x] + step; }

__global__ void mapped(int *data) { data[blockIdx.x * blockDim.x + threadIdx.x] = blockIdx.x; }

__global__ void textured(cudaTextureObject_t texture, int *out) {
    out[threadIdx.x] = tex1Dfetch<int>(texture, threadIdx.x) + 1;
}

// Two pieces side by side in a larger reservation, as in PyTorch's expandable segments.
static int *map_pieces() {
    constexpr size_t PIECE = N * sizeof(int) / 2;
    CUdeviceptr start;
    CUmemAllocationProp kind = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE}};
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    cuMemAddressReserve(&start, 64 * PIECE, 0, 0, 0);
    for (int i = 0; i < 2; i++) {
        CUmemGenericAllocationHandle piece;
        cuMemCreate(&piece, PIECE, &kind, 0);
        cuMemMap(start + i * PIECE, PIECE, 0, piece, 0);
    }
    cuMemSetAccess(start, 2 * PIECE, &access, 1);
    return (int *)start;
}

static void launch_packed(const int *in, int *out) {
    struct {
        char step;
        const int *in;
        int *out;
    } all = {3, in, out};
    size_t bytes = sizeof all;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &all, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
    cudaFunction_t function;
    cudaGetFuncBySymbol(&function, (void *)packed);
    cuLaunchKernel(function, 1, 1, 1, THREADS, 1, 1, 0, nullptr, nullptr, extra);
}

static void launch_clustered(int *out) {
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {4, THREADS, 0, nullptr, &cluster, 1};
    cudaLaunchKernelEx(&config, ranks, out);
}

static void launch_textured(int *in, int *out) {
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {in, cudaCreateChannelDesc<int>(), THREADS * sizeof(int)};
    cudaTextureDesc reading = {};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &reading, nullptr);
    textured<<<1, THREADS>>>(texture, out);
}

int main() {
    int *in, *out[6];
    cudaMalloc(&in, N * sizeof(int));
    cudaMemset(in, 1, N * sizeof(int));
    for (int *&array : out) {
        cudaMallocAsync(&array, N * sizeof(int), nullptr);
        cudaMemset(array, 0, N * sizeof(int));
    }
    cudaDeviceSynchronize();
    std::thread other([&] {
        for (int i = 0; i < 100; i++)
            times<int, 3><<<N / THREADS, THREADS, 0, cudaStreamPerThread>>>(in, out[0]);
        cudaStreamSynchronize(cudaStreamPerThread);
    });
    launch_clustered(out[1]);
    void *arguments[] = {&out[2], &out[3]};
    cudaLaunchCooperativeKernel(mirror, 8, THREADS, arguments);
    launch_packed(in, out[4]);
    mapped<<<N / THREADS, THREADS>>>(map_pieces());
    launch_textured(in, out[5]);
    other.join();

    std::vector<int> host(N);
    long long sum = 0;
    for (int *array : out) {
        cudaMemcpy(host.data(), array, N * sizeof(int), cudaMemcpyDeviceToHost);
        for (int value : host)
            sum += value;
    }
    printf("%lld %s\n", sum, cudaGetErrorName(cudaGetLastError()));
}
