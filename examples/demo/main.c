/* Counts values with the shipped histogram through segops_launch(), and says what was served. */
#include "../example.h"

#include <string.h>

enum { N = 1 << 24, BINS = 2000 };

int main(void) {
    static int32_t values[N];
    static int64_t expected[BINS], counts[BINS];
    for (int64_t i = 0; i < N; i++) {
        values[i] = (int32_t)(i * i % BINS);
        expected[values[i]]++;
    }
    void *x = to_device(values, sizeof values), *out = to_device(NULL, sizeof counts);

    segops_op *op;
    check(segops_find(NULL, "bincount", &op));
    const int64_t shape[] = {SEGOPS_I32, N, BINS};
    const void *args[] = {x, out, NULL}; /* x, counts, and no status word */
    check(segops_launch(op, shape, 3, args, 3, NULL, NULL));
    check_cuda(cudaMemcpy(counts, out, sizeof counts, cudaMemcpyDeviceToHost));

    segops_choice choice = SEGOPS_INIT(segops_choice);
    const char *strategy, *block_size;
    check(segops_lookup(op, shape, 3, &choice));
    check(segops_choice_text(&choice, "strategy", &strategy));
    check(segops_choice_text(&choice, "block_size", &block_size));
    int right = memcmp(counts, expected, sizeof counts) == 0;
    printf("%d values in %d bins, counted by %s (strategy=%s block_size=%s): %s\n", N, BINS,
           describe_match(&choice), strategy, block_size, right ? "right" : "WRONG");
    return !right;
}
