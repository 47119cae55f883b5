// Compares an output with what is expected.
#include "compare.cuh"

KERNEL segtune_compare(Array output, Tolerance t, Findings *findings) {
    Findings found = {};
    FOR_EACH(i, output.count) {
        Bits got = load(output, output.data, i);
        if (judge(output, t, i, got, found))
            continue;
        if (found.wrong++ == 0)
            found.last_wrong = output.count - i;
        // The last bits of a float may differ from run to run.
        found.digest += mix(mix(i + 1) + (is_float(output) ? got >> (4 * output.bytes - 8) : got));
    }
    raise_to(&findings->error, found.error.real);
    raise_to(&findings->most_absolute, found.most_absolute.real);
    raise_to(&findings->most_relative, found.most_relative.real);
    if (found.hopeless)
        findings->hopeless = 1;
    if (found.far)
        findings->far = 1;
    if (found.wrong) {
        atomicAdd(&findings->wrong, found.wrong);
        atomicAdd(&findings->digest, found.digest);
        atomicMax(&findings->last_wrong, found.last_wrong);
    }
}
