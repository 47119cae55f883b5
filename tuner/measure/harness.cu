// The kernels that poison and guard outputs, and mark the start of a timed launch. Each name in the
// harness starts with segtune_, which is how timing tells its kernels from a candidate's.
#include "elements.cuh"

KERNEL segtune_set(Array array, Bits bits) {
    FOR_EACH(i, array.count) { store(array, i, bits); }
}

KERNEL segtune_copy(Array to, Bits from) {
    FOR_EACH(i, to.count) { store(to, i, load(to, from, i)); }
}

// Gives the padding its values in `from`, or else zeros.
KERNEL segtune_blank(Array array, Window window, Bits from) {
    FOR_EACH(i, array.count) {
        bool is_padding = false;
        long long rest = i;
        for (int d = window.rank - 1; d >= 0; rest /= window.dims[d--])
            is_padding |= rest % window.dims[d] >= window.valid[d];
        if (is_padding)
            store(array, i, from ? load(array, from, i) : 0);
    }
}

// Copies all but the padding of `from`.
KERNEL segtune_gather(Array to, Window window, Bits from) {
    FOR_EACH(i, to.count) {
        long long rest = i, at = 0, stride = 1;
        for (int d = window.rank - 1; d >= 0; rest /= window.valid[d], stride *= window.dims[d--])
            at += rest % window.valid[d] * stride;
        store(to, i, load(to, from, at));
    }
}

KERNEL segtune_poison(Array output, Bits expected) {
    FOR_EACH(i, output.count) {
        store(output, i, poison_for(load(output, expected, i), output.bytes, output.kind));
    }
}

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

// Keeps the GPU busy while the host queues a candidate's steps.
KERNEL segtune_wait(unsigned nanoseconds) { __nanosleep(nanoseconds); }

// Fills L2 with other data, and leaves `written` of each WRITTEN_PARTS parts to be written back.
KERNEL segtune_start(ulonglong2 *words, long long count, int written) {
    Bits seen = 0;
#pragma unroll 4
    FOR_EACH(i, count) {
        ulonglong2 word = words[i];
        seen |= word.x | word.y;
        if ((i / 32 * 7 & (WRITTEN_PARTS - 1)) < written)
            words[i] = {word.y, word.x};
    }
    if (seen) // never, but it keeps the loads
        words[0].x = seen;
}

KERNEL segtune_nothing(int) {}
KERNEL segtune_nothing_large(LargeParameter) {}
