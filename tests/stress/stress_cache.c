/* The ordeals of a cache at full length, and its costs by size. */
#include "tests/support/cache_ordeals.h"
#include "tests/support/cache_samples.h"

#include <math.h>

static void ten_thousand_damaged_copies(void **state) {
    (void)state;
    check_damaged_copies(10000);
}

static void thirty_two_writers(void **state) {
    (void)state;
    check_concurrent_writers(32, 10);
}

static void two_hundred_kills(void **state) {
    (void)state;
    check_killed_writers(200);
}

static double decode_ms(const Cache *cache, const char *op, size_t expected) {
    Arena arena = {0};
    Record *records;
    size_t count;
    double start = cpu_ms();
    assert_ok(cache_records(cache, op, &arena, &records, &count));
    double elapsed = cpu_ms() - start;
    assert_int_equal(count, expected);
    arena_free(&arena);
    return elapsed;
}

/* Prints the least CPU time of five. One op always has 100 records. */
static void print_costs(int count) {
    const char *path = temp_path(format_text("%d.lmdb", count));
    assert_ok(store_samples(path, "many", 0, count - 100));
    assert_ok(store_samples(path, "few", 0, 100));
    double open = INFINITY, few = INFINITY, all = INFINITY, update = INFINITY;
    for (int i = 0; i < 5; i++) {
        Cache *cache;
        double start = cpu_ms();
        assert_ok(cache_open(path, &cache));
        open = fmin(open, cpu_ms() - start);
        few = fmin(few, decode_ms(cache, "few", 100));
        all = fmin(all, decode_ms(cache, NULL, (size_t)count));
        cache_close(cache);
        start = cpu_ms();
        assert_ok(store_samples(path, "few", 0, 1));
        update = fmin(update, cpu_ms() - start);
    }
    print_message("%8d %10.2f %14.2f %14.2f %10.2f\n", count, open, few, all, update);
}

static void a_hundred_thousand_records(void **state) {
    (void)state;
    print_message(" records    open ms  decode 100 ms  decode all ms  update ms\n");
    for (int count = 100; count <= 100000; count *= 10)
        print_costs(count);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_thousand_damaged_copies),
        cmocka_unit_test(thirty_two_writers),
        cmocka_unit_test(two_hundred_kills),
        cmocka_unit_test(a_hundred_thousand_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
