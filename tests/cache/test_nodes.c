/* Writers on different nodes of a file system whose locks cover one node, or none. */
#include "tests/support/cache_ordeals.h"
#include "tests/support/cache_samples.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

static int flock_error;

/* This takes the place of the C library's, and excludes nobody. */
int flock(int fd, int operation) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    (void)fd, (void)operation;
    errno = flock_error;
    return flock_error ? -1 : 0;
}

static void writers_lose_no_record(void **state) {
    (void)state;
    check_concurrent_writers(6, 15);
}

static void a_dead_writers_claim_only_delays(void **state) {
    (void)state;
    const char *claim = temp_file("c.claim", "");
    flock_error = ENOSYS;
    assert_ok(store_samples(temp_path("c"), "op", 0, 3));
    assert_int_equal(count_records(temp_path("c")), 3);
    assert_int_not_equal(access(claim, F_OK), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writers_lose_no_record),
        cmocka_unit_test(a_dead_writers_claim_only_delays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
