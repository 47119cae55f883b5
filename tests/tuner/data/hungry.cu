// Keeps more values alive than 64 registers hold. Only the right bounds make it fast.
#include "pace.cuh"

#if TUNE_BOUNDED
#define BOUNDS __launch_bounds__(1024)
#else
#define BOUNDS
#endif

enum { LIVE = 96 };

extern "C" __global__ void BOUNDS hungry(const unsigned *x, unsigned *y, int rounds) {
    take_us(blockDim.x == 1024 ? 200 : 2000);
    if (threadIdx.x != 0)
        return;
    unsigned live[LIVE];
#pragma unroll
    for (int i = 0; i < LIVE; i++)
        live[i] = x[i];
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 0; i < LIVE; i++)
            live[i] = live[i] * live[(i + 1) % LIVE] + round;
#pragma unroll
    for (int i = 0; i < LIVE; i++)
        y[i] = live[i];
}
