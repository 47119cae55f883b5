/* The ops of tests/runtime/data/ops.yaml, and caches for them. */
#ifndef TESTS_SUPPORT_SAMPLE_OPS_H
#define TESTS_SUPPORT_SAMPLE_OPS_H

#include "cache/cache.h"
#include "tests/support/device.h"
#include "tests/support/driver_extras.h"

#define SAMPLE_SPACE "tests/runtime/data/ops.yaml"
#define SHAPE(...) (int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__}))
#define ARGS(...) (const void *[]){__VA_ARGS__}, COUNT_OF(((const void *[]){__VA_ARGS__}))

/* Fails unless `call` returns `error`, with a message that holds `part`. */
#define assert_refused(call, error, part)                                                          \
    do {                                                                                           \
        assert_int_equal(call, error);                                                             \
        assert_contains(segops_last_error(), part);                                                \
    } while (0)

/* A fresh record for device 0. `settings` is like "mark=7,block_size=32". */
Record sample_winner(const char *op, const char *bucket, const char *settings);
/* Writes a new cache file, and returns its path. */
const char *sample_cache(const Record *records, size_t count);
#define CACHE_OF(...)                                                                              \
    sample_cache((Record[]){__VA_ARGS__}, sizeof((Record[]){__VA_ARGS__}) / sizeof(Record))

/* An op of a new handle with these caches, which may be NULL. Nothing here needs a device. */
segops_op *sample_open(const char *op, const char *first_cache, const char *second_cache);
/* A test after which those handles are closed. */
#define sample_test(name) cmocka_unit_test_teardown(name, sample_close_all)
int sample_close_all(void **state);

#endif
