/* The program of docs/tutorial.md: y = 2 * x + y, launched as it was tuned. usage: saxpy N */
#include <cuda_runtime_api.h>
#include <segops.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int error) {
    if (error) {
        fprintf(stderr, "%s\n", segops_last_error());
        exit(1);
    }
}

static void check_cuda(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        exit(1);
    }
}

static void *to_device(const void *host, size_t bytes) {
    void *device;
    check_cuda(cudaMalloc(&device, bytes));
    check_cuda(cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice));
    return device;
}

int main(int argc, char **argv) {
    int64_t n = argc == 2 ? strtoll(argv[1], NULL, 10) : 0;
    float *host = n > 0 ? calloc(n, sizeof *host) : NULL;
    if (!host) {
        fprintf(stderr, "usage: saxpy N, where N floats fit in memory\n");
        return 2;
    }
    size_t bytes = n * sizeof *host;
    for (int64_t i = 0; i < n; i++)
        host[i] = (float)(i % 100);
    float a = 2, *x = to_device(host, bytes), *y = to_device(host, bytes);

    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){"saxpy.yaml", NULL};
    segops *handle;
    segops_op *op;
    check(segops_open(&options, &handle));
    check(segops_find(handle, "saxpy", &op));

    const int64_t shape[] = {n};     /* the values of `shape`, in order */
    const void *args[] = {&a, x, y}; /* `args`, in order: a scalar's address, device pointers */
    check(segops_launch(op, shape, 1, args, 3, NULL, NULL));

    check_cuda(cudaMemcpy(host, y, bytes, cudaMemcpyDeviceToHost));
    long long wrong = 0;
    for (int64_t i = 0; i < n; i++)
        wrong += host[i] != (float)(i % 100 * 3);
    printf("%lld of %lld elements are wrong\n", wrong, (long long)n);
    segops_close(handle);
    free(host);
    return wrong != 0;
}
