// Kernels whose outputs need more than a plain comparison. `flaw` spoils one in some way.
#define EACH(i, n) for (long long i = threadIdx.x; i < (n); i += blockDim.x)

// Rows of `pitch`, with junk in the padding.
extern "C" __global__ void padded(int rows, int columns, int pitch, const float *x, float *y, int flaw) {
    EACH(i, rows * pitch) {
        int row = i / pitch, column = i % pitch;
        y[i] = column < columns ? 2 * x[row * columns + column] : float(flaw + pitch);
        if (flaw == 2 && row == rows - 1 && column == columns - 1)
            y[i] += 1;
    }
    if (flaw == 3 && threadIdx.x == 0)
        y[rows * pitch] = 0;
}

extern "C" __global__ void partial_sums(int n, int parts, const float *x, float *sums, int flaw) {
    EACH(part, parts) {
        double sum = 0;
        for (int i = part; i < n - (flaw ? n / 2 : 0); i += parts)
            sum += x[i];
        sums[part] = sum;
    }
}

extern "C" __global__ void two_outputs(int n, const float *x, float *exact, float *rough, int flaw) {
    EACH(i, n) {
        exact[i] = x[i] * (flaw == 1 ? 1.01F : 1);
        rough[i] = x[i] * (flaw == 2 ? 1.01F : flaw == 3 ? 1.1F : 1);
    }
}

// A launch costs 300 us, and each step 100 more.
extern "C" __global__ void steps(int n, float *y, int count) {
#ifdef SEGOPS_EMULATED
    __nanosleep(300000 + 100000 * count);
#else
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < 300000 + 100000 * count);
#endif
    EACH(i, n) { y[i] += count == 8 ? 7 : count; }
}

// Negates the chosen e4m3 numbers, and moves them by `flaw` steps.
extern "C" __global__ void small_types(int n, const unsigned char *x, const bool *is_chosen, const float4 *unused, unsigned char *y, bool *is_valid, int flaw) {
    EACH(i, n) {
        unsigned char flag = *(const unsigned char *)&is_chosen[i];
        y[i] = (flag ? x[i] ^ 0x80 : x[i]) + flaw;
        is_valid[i] = flag == 1 && size_t(unused) % 16 == 0;
        if (flag > 1)
            __trap();
    }
}
