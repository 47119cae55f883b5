// What the timer launches round a sample. See timer.c.
#include "elements.cuh"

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
