// Finds what the check of an output is worth.
#include "compare.cuh"

// Of a float output, before there is a tolerance.
KERNEL segtune_survey(Array output, Bits expected, Survey *survey) {
    Bits nans = 0;
    double peak = 0;
    FOR_EACH(i, output.count) {
        double want = load_real(output, expected, i);
        nans += want != want;
        peak = is_finite(want) ? fmax(peak, fabs(want)) : peak;
    }
    raise_to(&survey->peak, peak);
    if (nans)
        atomicAdd(&survey->nans, nans);
}

// Whether zeros, and the first values of an in-place array, would pass.
KERNEL segtune_audit(Array output, Tolerance t, Survey *survey) {
    Bits unwritten = 0x0101010101010101ULL * UNWRITTEN_BYTE >> (64 - 8 * output.bytes);
    Bits magnitude = is_float(output) ? ~0ULL >> (65 - 8 * output.bytes) : ~0ULL;
    Findings unused = {};
    unused.far = 1;
    bool written = false, nonzero = false, changed = false;
    int fails = 0; // a bit for zeros, and one for the first values
    FOR_EACH(i, output.count) {
        Bits want = load(output, t.expected, i);
        Bits initial = t.initial ? load(output, t.initial, i) : want;
        written |= want != unwritten;
        nonzero |= (want & magnitude) != 0;
        changed |= want != initial;
#pragma unroll 1
        for (int bit = 1; bit <= 2; bit++)
            if (!(fails & bit) && !judge(output, t, i, bit == 1 ? 0 : initial, unused))
                fails |= bit;
    }
    bool flags[] = {written, nonzero, changed, (fails & 1) != 0, (fails & 2) != 0};
    volatile int *notes[] = {&survey->written, &survey->nonzero, &survey->changed,
                             &survey->zeros_fail, &survey->initial_fails};
    for (int i = 0; i < 5; i++)
        if (flags[i] && !*notes[i])
            *notes[i] = 1;
}
