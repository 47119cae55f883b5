/* What the examples share: leaving on an error, and device copies of host arrays. */
#ifndef EXAMPLES_EXAMPLE_H
#define EXAMPLES_EXAMPLE_H

#include <cuda_runtime_api.h>
#include <segops.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(int error) {
    if (error) {
        fprintf(stderr, "%s: %s\n", segops_strerror(error), segops_last_error());
        exit(1);
    }
}

static inline void check_cuda(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        exit(1);
    }
}

/* With `host` NULL, only allocates. */
static inline void *to_device(const void *host, size_t bytes) {
    void *device;
    check_cuda(cudaMalloc(&device, bytes));
    if (host)
        check_cuda(cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice));
    return device;
}

/* Opens one space, with the usual caches. */
static inline segops *open_space(const char *path) {
    const char *spaces[] = {path, NULL};
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = spaces;
    segops *handle;
    check(segops_open(&options, &handle));
    return handle;
}

static inline const char *describe_match(const segops_choice *choice) {
    switch (choice->match) {
    case SEGOPS_MATCH_SHAPE:
    case SEGOPS_MATCH_BUCKET:
        return "the tuned winner";
    case SEGOPS_MATCH_DEFAULT:
        return "the default";
    default:
        return "a borrowed winner";
    }
}

#endif
