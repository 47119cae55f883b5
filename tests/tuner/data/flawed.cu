#include "flaws.h"
#include "pace.cuh"

#if TUNE_HAS_TYPO
#error this variant has a typo
#endif

extern "C" __global__ void plain(int n, int offset, const float *x, float *y) {
    if (thread_index() < n)
        y[thread_index()] = 2 * x[thread_index()] + offset;
}

__device__ bool skips(int flaw, int i, int n, const float *x) {
    bool takes_vector_path = (unsigned long long)x % 16 == 0;
    return (flaw == HALF_OUTPUT && i >= n / 2) || (flaw == ODD_SIZES && i >= n / 2 * 2) ||
           (flaw == LOWER_EDGE && n == 257) ||
           (flaw == VECTOR_TAIL && takes_vector_path && i > n / 4 * 4);
}

extern "C" __global__ void flawed(int flaw, int n, int offset, float *x, float *y, float *sums) {
    take_us(flaw == SLOW ? 400 : flaw == RIGHT ? 200 : 20);
    if (flaw == HANG)
        hang();
    int i = thread_index();
    if (i >= n || skips(flaw, i, n, x))
        return;
    float value = flaw == UNTIMED_DATA ? fabsf(x[i]) : x[i];
    if (flaw == NEEDS_ALIGNMENT && i == 0) {
        float4 four = *(const float4 *)x;
        value = four.x + 0 * (four.y + four.z + four.w);
    }
    sums[i] = (flaw == NEEDS_ZEROED_SCRATCH ? sums[i] : 0) + 2 * value;
    y[i] = sums[i] + (flaw == OTHER_CHOICE ? 1 : offset);
    if (i != 7)
        return;
    if (flaw == GIVES_NAN)
        y[i] = __int_as_float(0x7fc00000);
    float *stray = flaw == WILD_WRITE      ? y + (1LL << 44)
                   : flaw == PAST_OUTPUT   ? y + n
                   : flaw == BEFORE_OUTPUT ? y - 1
                   : flaw == PAST_SCRATCH  ? sums + n
                   : flaw == CHANGES_INPUT ? x + i
                                           : nullptr;
    if (stray)
        *stray = 0;
}
