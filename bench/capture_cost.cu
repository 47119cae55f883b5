// What `segtune capture` costs kernels that it does not save. Run it alone, then under
// `segtune capture -o FOLDER --kernel none`, and compare the microseconds for each kernel.
#include <chrono>
#include <cstdio>

constexpr int GRAPH_KERNELS = 100;
constexpr double SECONDS = 1;

__global__ void spin(int cycles) {
    for (long long start = clock64(); clock64() - start < cycles;)
        continue;
}

template <class Launch> static void report(const char *name, int kernels, Launch launch) {
    using Clock = std::chrono::steady_clock;
    launch();
    cudaDeviceSynchronize();
    Clock::time_point start = Clock::now();
    auto seconds = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
    long long launched = 0;
    for (; seconds() < SECONDS; launched += kernels)
        launch();
    cudaDeviceSynchronize();
    printf("%s: %.3f us\n", name, 1e6 * seconds() / launched);
}

int main() {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    report("empty kernels", 1, [&] { spin<<<1, 32, 0, stream>>>(0); });
    report("kernels of 5 us", 1, [&] { spin<<<1, 32, 0, stream>>>(10000); });
    report("kernels of 50 us", 1, [&] { spin<<<1, 32, 0, stream>>>(100000); });

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < GRAPH_KERNELS; i++)
        spin<<<1, 32, 0, stream>>>(0);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph);
    report("empty kernels in a graph", GRAPH_KERNELS, [&] {
        cudaGraphLaunch(executable, stream);
        cudaStreamSynchronize(stream);
    });
    return cudaGetLastError() != cudaSuccess;
}
