/* Lookups among many records: each finds its own, and their cost is printed. */
#include "runtime/cuda/gpu.h"
#include "tests/support/cache_samples.h"
#include "tests/support/double.h"

#include <stdlib.h>

enum { SHAPES_IN_USE = 100, LOOKUPS = 1000000 };

static const Setting sizes[] = {{"size", "64"}, {"size", "128"}};

static const char *store_shapes(int count) {
    Gpu gpu;
    assert_ok(gpu_query(0, &gpu));
    Record *records = calloc((size_t)count, sizeof *records);
    assert_non_null(records);
    for (int i = 0; i < count; i++)
        records[i] = sample_exact_winner(&gpu, i, &sizes[i % 2]);
    const char *path = store_records(format_text("%d.lmdb", count), records, (size_t)count);
    free(records);
    return path;
}

static void look_up(segops_op *op, int64_t n) {
    segops_choice choice = SEGOPS_INIT(segops_choice);
    assert_ok(segops_lookup(op, &n, 1, &choice));
    assert_true(choice.match == SEGOPS_MATCH_SHAPE && choice.block[0] == 64U << n % 2);
}

static void print_costs(int count) {
    segops *handle;
    segops_op *op = open_sample_op((const char *[]){store_shapes(count), NULL}, &handle);
    double start = cpu_ms();
    look_up(op, 0);
    double first = cpu_ms();
    for (int64_t i = 0; i < LOOKUPS; i++)
        look_up(op, i % SHAPES_IN_USE * (count / SHAPES_IN_USE));
    print_message("%6d records: first lookup %.1f ms, then %.0f ns each\n", count, first - start,
                  (cpu_ms() - first) * 1e6 / LOOKUPS);
    for (int n = 0; n < count; n++)
        look_up(op, n);
    segops_close(handle);
}

static void up_to_a_hundred_thousand_records(void **state) {
    (void)state;
    use_double("");
    for (int count = 100; count <= 100000; count *= 10)
        print_costs(count);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(up_to_a_hundred_thousand_records)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
