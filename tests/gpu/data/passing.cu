// Kernels that write down what they are passed.
struct Inner {
    short flag;
    double scale;
    const float *__restrict__ x;
};

template <class T> struct Outer {
    char tag;
    Inner inner[2];
    T sizes[3];
    float2 pair;
    bool is_set;
    int left_out;
    float *y;
};

template <class T> __global__ void by_struct(Outer<T> p, int2 more) {
    const float values[] = {float(p.tag), float(p.inner[1].flag), float(p.inner[1].scale), p.inner[1].x[0], float(p.sizes[2]), p.pair.y,
                            float(p.is_set), float(p.left_out), float(p.inner[0].x == nullptr), float(more.x), float(more.y)};
    for (int i = 0; i < 11; i++)
        p.y[i] = values[i];
}

struct Scaled {
    float scale;
    const float *x;
};

extern "C" __global__ void by_bytes(Scaled p, float *y) { *y = p.scale * *p.x; }

#ifndef STEP
#define STEP 0
#endif
#ifndef FROM_OPTION
#define FROM_OPTION 0
#endif

extern "C" __global__ void by_macros(float *y) { y[STEP] = 10 * STEP + FROM_OPTION; }

extern "C" __global__ void count_blocks(float *y) {
    if (blockIdx.x == 0 && threadIdx.x == 0)
        y[0] = gridDim.x;
}

struct alignas(64) TensorMap {
    unsigned long long words[16];
};

// Only the test double lays a map out like this.
extern "C" __global__ void by_map(TensorMap map, const float *x, float *y) {
    y[0] = (const float *)map.words[0] - x;
    for (int i = 1; i < 9; i++)
        y[i] = map.words[i];
}
