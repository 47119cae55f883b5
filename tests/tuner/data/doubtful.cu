// y = 2x + 1 or something else, as `how` says; the numbers are those of test_sanity.c.
#include "pace.cuh"

enum { RIGHT, IDLE, ZEROS, TRIPLE, NEGATED, ODD_SIZES, ONE_ELEMENT, READS_ON };

extern "C" __global__ void variant(int how, int n, const float *x, float *y, int us) {
    take_us(us);
    int i = thread_index();
    if (i >= n || how == IDLE)
        return;
    bool slips = (how == ODD_SIZES && n % 2 && n > 1 && i == n - 1) || (how == ONE_ELEMENT && n == 1);
    y[i] = how == ZEROS              ? 0
           : how == TRIPLE || slips  ? 3 * x[i] + 1
           : how == NEGATED          ? -2 * x[i] - 1
           : how == READS_ON         ? 2 * x[i] + 1 + 0 * x[i + 1]
                                     : 2 * x[i] + 1;
}

extern "C" __global__ void add_scaled(int n, float factor, const float *x, float *y) {
    if (thread_index() < n)
        y[thread_index()] += factor * x[thread_index()];
}

extern "C" __global__ void divide_by_count(int n, const float *x, float *y) {
    if (thread_index() < n)
        y[thread_index()] = x[thread_index()] / n;
}

extern "C" __global__ void flag_negatives(int n, const float *x, int *flags) {
    if (thread_index() < n)
        flags[thread_index()] = x[thread_index()] < 0;
}

extern "C" __global__ void sort(int n, float *y) {
    for (int i = 1; i < n; i++)
        for (int j = i; j > 0 && y[j - 1] > y[j]; j--) {
            float kept = y[j];
            y[j] = y[j - 1];
            y[j - 1] = kept;
        }
}

// What is left of the sum of the deviations from the mean is rounding error.
extern "C" __global__ void deviations(int how, int n, const float *x, float *y, int us) {
    take_us(us);
    float mean = 0, sum = 0;
    for (int i = 0; i < n; i++)
        mean += x[i] / n;
    for (int i = 0; i < n; i++)
        sum += x[i] - mean;
    *y = how == ZEROS ? 0 : sum;
}

// Its first launch in a process is a little off, as after a race.
__device__ int launches;
extern "C" __global__ void slips_once(int n, const float *x, float *y) {
    float error = launches++ ? 0 : 0.01f;
    for (int i = 0; i < n; i++)
        y[i] = 2 * x[i] + 1 + error;
}
