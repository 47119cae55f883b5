// What the tuner checks concat against: a row of blocks copies each input, element by element.

struct Batch {
    long long first, count;
    const void *data[128];
    long long start[129];
};

template <class T>
__global__ void place_inputs(const __grid_constant__ Batch batch, long long outer, long long total,
                             T *out) {
    const T *input = (const T *)batch.data[blockIdx.y];
    long long start = batch.start[blockIdx.y], width = batch.start[blockIdx.y + 1] - start;
    for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < outer * width;
         i += gridDim.x * blockDim.x)
        out[i / width * total + start + i % width] = input[i];
}
