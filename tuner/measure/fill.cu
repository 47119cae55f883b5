// Sets, copies and poisons arrays.
#include "elements.cuh"

KERNEL segtune_set(Array array, Bits bits) {
    FOR_EACH(i, array.count) { store(array, i, bits); }
}

KERNEL segtune_copy(Array to, Bits from) {
    FOR_EACH(i, to.count) { store(to, i, load(to, from, i)); }
}

// Gives the padding its values in `from`, or else zeros. Its divisions are slow to compile, so
// they are not unrolled.
KERNEL segtune_blank(Array array, Window window, Bits from) {
    FOR_EACH(i, array.count) {
        bool is_padding = false;
        long long rest = i;
#pragma unroll 1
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
#pragma unroll 1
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
