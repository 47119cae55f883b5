// What all the harness's kernels use. Their names start with segtune_, which is how timing tells
// them from a candidate's.
#pragma once

#include "harness.cuh"

typedef unsigned long long Bits;

#define KERNEL extern "C" __global__ void __launch_bounds__(HARNESS_BLOCK)
#define FOR_EACH(i, count)                                                                         \
    for (long long i = blockIdx.x * (long long)HARNESS_BLOCK + threadIdx.x; i < (count);           \
         i += gridDim.x * (long long)HARNESS_BLOCK)

__device__ Bits load(const Array &array, Bits data, long long i) {
    switch (array.bytes) {
    case 1:
        return ((const unsigned char *)data)[i];
    case 2:
        return ((const unsigned short *)data)[i];
    case 4:
        return ((const unsigned *)data)[i];
    default:
        return ((const Bits *)data)[i];
    }
}

__device__ void store(const Array &array, long long i, Bits bits) {
    if (array.bytes == 1)
        ((unsigned char *)array.data)[i] = (unsigned char)bits;
    else if (array.bytes == 2)
        ((unsigned short *)array.data)[i] = (unsigned short)bits;
    else if (array.bytes == 4)
        ((unsigned *)array.data)[i] = (unsigned)bits;
    else
        ((Bits *)array.data)[i] = bits;
}

__device__ bool is_float(const Array &array) { return array.kind >= NUMBER_FLOAT; }

__device__ Bits mix(Bits x) {
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93ULL;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93ULL;
    return x ^ x >> 32;
}

__device__ double fraction(Bits random, int bits) {
    return (double)(random >> (64 - bits)) / (double)(1ULL << bits);
}

// Inlined at each use, this would double the harness's time to compile.
__device__ __noinline__ double load_as_real(int bytes, NumberKind kind, Bits data, long long i) {
    return number_to_real(load({0, 0, bytes, kind}, data, i), bytes, kind);
}

__device__ double load_real(const Array &array, Bits data, long long i) {
    return load_as_real(array.bytes, array.kind, data, i);
}

__device__ bool is_finite(double real) { return real - real == 0; }

// Few threads have a new maximum, so most are spared the atomic.
__device__ void raise_to(Double *most, double real) {
    Double value;
    value.real = real;
    if (real > 0 && value.bits > *(volatile Bits *)&most->bits)
        atomicMax(&most->bits, value.bits);
}
