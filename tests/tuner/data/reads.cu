// Kernels that read `beyond` elements past the end of their input, or before its start if that is
// negative. Reading further is faster.
#include "pace.cuh"

enum Use { SUM, MAX, MIN, COUNT, TIMES_ZERO };

template <typename T> __global__ void fold(int use, int n, int beyond, const T *x, T *y) {
    take_us(beyond ? 10 : 100);
    T result = use == MAX || use == MIN ? x[0] : 0;
    for (int i = min(beyond, 0); i < n + max(beyond, 0); i++)
        result = use == SUM     ? result + x[i]
                 : use == MAX   ? max(result, x[i])
                 : use == MIN   ? min(result, x[i])
                 : use == COUNT ? result + (x[i] > 5 && x[i] < 1e30 ? 2 : x[i] > 0)
                                : result + x[i] * T(i >= 0 && i < n);
    *y = result;
}

extern "C" __global__ void look_ahead(int n, int beyond, const float *x, float *y) {
    if (thread_index() < n)
        y[thread_index()] = x[thread_index()] + (thread_index() || !beyond ? 0 : x[n + beyond]);
}

extern "C" __global__ void smooth(int n, int beyond, const float *x, float *y) {
    for (int i = 0; i < n; i++)
        y[i] += x[i] + (i + 1 < n + beyond ? y[i + 1] : 0);
}

// The value that the extra index leads to is never used.
extern "C" __global__ void gather(int n, int beyond, const long long *at, const float *x, float *y) {
    for (int i = 0; i < n + beyond; i++) {
        float value = *(const volatile float *)&x[at[i] / 128];
        if (i < n)
            y[i] = value;
    }
}

struct Batch {
    long long first, count;
    const float *data[4];
    long long start[5];
};

// Only the second item is overrun.
extern "C" __global__ void item_maxima(const __grid_constant__ Batch batch, int beyond, float *y) {
    int item = threadIdx.x, extra = item == 1 ? beyond : 0;
    float most = 0;
    for (int i = min(extra, 0); i < batch.start[item + 1] - batch.start[item] + max(extra, 0); i++)
        most = fmaxf(most, batch.data[item][i]);
    y[item] = most;
}

// Reads whole aligned vectors. Unless `beyond`, it leaves out what lies outside the array.
extern "C" __global__ void by_vectors(int n, int beyond, const float *x, float *y) {
    take_us(beyond ? 10 : 100);
    int skipped = (unsigned long long)x % 16 / 4;
    float most = 0;
    for (int first = -skipped; first < n; first += 4) {
        float4 four = *(const float4 *)(x + first);
        float values[] = {four.x, four.y, four.z, four.w};
        for (int i = 0; i < 4; i++)
            if (first + i >= 0 && (beyond || first + i < n))
                most = fmaxf(most, values[i]);
    }
    *y = most;
}
