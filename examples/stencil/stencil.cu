// A 5 x 5 weighted sum round each pixel, with the image's border repeated outwards.
#include "stencil.h"

__constant__ float stencil_weights[STENCIL_SIDE][STENCIL_SIDE];

// A thread makes TUNE_ROWS pixels of one column, so that each value read serves several of them.
extern "C" __global__ void stencil(int height, int width, float gain, const float *__restrict__ in,
                                   float *__restrict__ out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int top = (blockIdx.y * blockDim.y + threadIdx.y) * TUNE_ROWS;
    if (x >= width)
        return;
    float sums[TUNE_ROWS] = {};
#pragma unroll
    for (int dy = 0; dy < TUNE_ROWS + STENCIL_SIDE - 1; dy++) {
        const float *line = in + size_t(CLAMP(top + dy - STENCIL_RADIUS, height)) * width;
#pragma unroll
        for (int dx = 0; dx < STENCIL_SIDE; dx++) {
            float value = line[CLAMP(x + dx - STENCIL_RADIUS, width)];
#pragma unroll
            for (int row = 0; row < TUNE_ROWS; row++)
                if (row <= dy && dy - row < STENCIL_SIDE)
                    sums[row] += stencil_weights[dy - row][dx] * value;
        }
    }
#pragma unroll
    for (int row = 0; row < TUNE_ROWS; row++)
        if (top + row < height)
            out[size_t(top + row) * width + x] = gain * sums[row];
}
