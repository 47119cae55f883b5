// Shows whether a candidate has touched its inputs, or the memory round an array.
#include "elements.cuh"

KERNEL segtune_checksum(const ulonglong2 *words, long long count, Findings *findings) {
    Bits sum = 0;
#pragma unroll 4
    FOR_EACH(i, count) {
        ulonglong2 word = words[i];
        sum += (word.x ^ word.x >> 31) * (4 * i + 1) + (word.y ^ word.y >> 31) * (4 * i + 3);
    }
    for (int lanes = 16; lanes; lanes /= 2)
        sum += __shfl_xor_sync(~0U, sum, lanes);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&findings->checksum, sum);
}

// A block for each guard.
KERNEL segtune_set_guards(Guards guards) {
    for (int i = threadIdx.x; i < guards.bytes[blockIdx.x]; i += HARNESS_BLOCK)
        ((unsigned char *)guards.start[blockIdx.x])[i] = GUARD_BYTE;
}

KERNEL segtune_check_guards(Guards guards, Findings *findings) {
    for (int i = threadIdx.x; i < guards.bytes[blockIdx.x]; i += HARNESS_BLOCK)
        if (((const unsigned char *)guards.start[blockIdx.x])[i] != GUARD_BYTE)
            atomicMax(&findings->last_wrong, blockIdx.x + 1ULL);
}

// A block for each margin. `bits` has an element's value in each of its places.
KERNEL segtune_paint(const Margin *margins, int sides, Bits bits) {
    Margin margin = margins[blockIdx.x];
    Bits end = margin.start + margin.bytes;
    if (!(margin.side & sides))
        return;
    for (Bits word = margin.start / 8 * 8 + 8 * threadIdx.x; word < end; word += 8 * HARNESS_BLOCK)
        if (word >= margin.start && word + 8 <= end)
            *(Bits *)word = bits;
        else
            for (int i = 0; i < 8; i++)
                if (word + i >= margin.start && word + i < end)
                    ((unsigned char *)word)[i] = (unsigned char)(bits >> 8 * i);
}
