// A library as it is: templates built by nvcc, host code beside them, and one function that sizes
// every launch. segtune tunes this file unchanged, and the program needs no NVRTC.
// usage: library SPACE
#include "../example.h"

#include <algorithm>
#include <vector>

namespace library {

template <class T> __global__ void leaky_relu(long long n, T slope, const T *x, T *y) {
    for (long long i = blockIdx.x * 1LL * blockDim.x + threadIdx.x; i < n;
         i += 1LL * gridDim.x * blockDim.x)
        y[i] = x[i] > 0 ? x[i] : slope * x[i];
}

template <class T> __global__ void add(long long n, const T *a, const T *b, T *sum) {
    for (long long i = blockIdx.x * 1LL * blockDim.x + threadIdx.x; i < n;
         i += 1LL * gridDim.x * blockDim.x)
        sum[i] = a[i] + b[i];
}

struct LaunchSize {
    unsigned blocks, threads;
};

// Before: 1024 threads, and at most one block for each SM.
LaunchSize fixed_size(segops_op *, long long n) {
    int sms;
    check_cuda(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    return {unsigned(std::min<long long>((n + 1023) / 1024, sms)), 1024};
}

// After: the cache decides.
LaunchSize tuned_size(segops_op *op, long long n) {
    const int64_t shape[] = {SEGOPS_F32, n};
    segops_choice choice = SEGOPS_INIT(segops_choice);
    check(segops_lookup(op, shape, 2, &choice));
    return {choice.grid[0], choice.block[0]};
}

} // namespace library

using namespace library;

template <class Launch> float microseconds(Launch launch) {
    constexpr int repeats = 50;
    cudaEvent_t start, end;
    check_cuda(cudaEventCreate(&start));
    check_cuda(cudaEventCreate(&end));
    launch();
    check_cuda(cudaEventRecord(start));
    for (int i = 0; i < repeats; i++)
        launch();
    check_cuda(cudaEventRecord(end));
    check_cuda(cudaEventSynchronize(end));
    check_cuda(cudaGetLastError());
    float ms;
    check_cuda(cudaEventElapsedTime(&ms, start, end));
    return 1000 * ms / repeats;
}

template <class Kernel> void compare(segops *handle, const char *name, long long n, Kernel kernel) {
    segops_op *op;
    check(segops_find(handle, name, &op));
    float fixed = microseconds([&] { kernel(fixed_size(op, n)); });
    float tuned = microseconds([&] { kernel(tuned_size(op, n)); });
    printf("%-10s fixed rule %6.1f us, looked up %6.1f us: %.2fx\n", name, fixed, tuned,
           fixed / tuned);
}

int main(int argc, char **argv) {
    const long long n = 1 << 26;
    std::vector<float> values(n, -2);
    auto *x = static_cast<float *>(to_device(values.data(), n * sizeof(float)));
    auto *y = static_cast<float *>(to_device(nullptr, n * sizeof(float)));
    auto *sum = static_cast<float *>(to_device(nullptr, n * sizeof(float)));

    segops *handle = open_space(argc > 1 ? argv[1] : "library.yaml");
    compare(handle, "leaky_relu", n,
            [&](LaunchSize size) { leaky_relu<<<size.blocks, size.threads>>>(n, 0.25F, x, y); });
    compare(handle, "add", n,
            [&](LaunchSize size) { add<<<size.blocks, size.threads>>>(n, x, y, sum); });
    segops_close(handle);

    check_cuda(cudaMemcpy(values.data(), sum, n * sizeof(float), cudaMemcpyDeviceToHost));
    return std::count(values.begin(), values.end(), -2.5F) != n;
}
