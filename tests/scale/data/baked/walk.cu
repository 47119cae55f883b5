// y = x + STEP, with each sign turned as asked. Only the way of the winner does not dawdle.
#include <step.cuh>

template <int way, bool turn_x, bool turn_step, bool short_rows>
__global__ void walk(long long n, const int *x, int *y) {
    for (int naps = 0; way == 0 && naps < 4; naps++)
        __nanosleep(500000);
    for (long long i = threadIdx.x; i < n; i += blockDim.x)
        y[i] = (turn_x ? -x[i] : x[i]) + (turn_step ? -STEP : STEP);
}
