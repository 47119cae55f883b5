/* What the runtime asks of the host. The linker routes the library's allocations and locks through
 * the wrappers here (mk/double.mk). */
#include "runtime/serve/handle.h"
#include "tests/support/double.h"
#include "tests/support/forked.h"
#include "tests/support/sample_ops.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>

static long allocations, locks, failing_allocation = -1;

#define WRAP_ALLOCATOR(name, parameters, arguments)                                                \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        return allocations++ == failing_allocation ? NULL : __real_##name arguments;               \
    }
WRAP_ALLOCATOR(malloc, (size_t bytes), (bytes))
WRAP_ALLOCATOR(calloc, (size_t count, size_t bytes), (count, bytes))
WRAP_ALLOCATOR(realloc, (void *old, size_t bytes), (old, bytes))

int __real_pthread_mutex_lock(pthread_mutex_t *mutex);
int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex) {
    locks++;
    return __real_pthread_mutex_lock(mutex);
}

/* Launches are only recorded, so no address is ever followed. */
static const void *const x = (void *)0x10000000, *const y = (void *)0x20000000;

/* Ever new shapes, so that remembering each would show as growth. */
static void launch_many(segops_op *stamp, segops_op *total, int first, int count, CUstream stream) {
    for (int i = first; i < first + count; i++) {
        int64_t n = i % 4 ? 20000 : 10001 + i / 4 % 80000;
        assert_ok(segops_launch(stamp, SHAPE(SEGOPS_I32, n), ARGS(x, y), NULL, stream));
        assert_ok(segops_launch(total, SHAPE(n), ARGS(x, &i, y), NULL, stream));
    }
}

static void test_a_million_warm_launches_take_no_memory_lock_or_wait(void) {
    enum { ROUNDS = 500000 };
    require_device();
    const char *cache = CACHE_OF(sample_winner("stamp", "dtype=i32,n=10001..100000", "mark=10"));
    segops_op *stamp = sample_open("stamp", cache, NULL), *total = sample_open("total", NULL, NULL);
    CUstream stream = new_stream();
    launch_many(stamp, total, 0, 1, stream);
    assert_true(allocations > 0 && locks > 0);

    allocations = locks = 0;
    DoubleCounters before = double_counters();
    size_t heap_before = mallinfo2().uordblks;
    launch_many(stamp, total, 1, ROUNDS, stream);
    DoubleCounters after = double_counters();
    assert_int_equal(allocations, 0);
    assert_int_equal(locks, 0);
    assert_int_equal(mallinfo2().uordblks, heap_before);
    assert_int_equal(after.launches - before.launches, 3 * ROUNDS);
    assert_int_equal(after.waits, before.waits);
    assert_int_equal(after.device_bytes, before.device_bytes);
    assert_int_equal(after.pool_frees, after.pool_allocations);
}

static void test_warming_leaves_a_launch_nothing_to_do(void) {
    require_device();
    segops_op *total = sample_open("total", NULL, NULL);
    assert_ok(segops_warm(total, SHAPE(100)));
    assert_int_equal(double_counters().launches, 0);
    allocations = locks = 0;
    assert_ok(segops_launch(total, SHAPE(100), ARGS(x, &(int){1}, y), NULL, NULL));
    assert_int_equal(allocations + locks, 0);
}

static void test_constants_take_no_more_on_ever_new_streams_and_graphs(void) {
    require_device();
    segops_op *op = sample_open("look_up", NULL, NULL);
    assert_ok(segops_warm(op, SHAPE(4)));
    const void *table = device_counting(4);
    allocations = locks = 0;
    DoubleCounters before = double_counters();
    for (int i = 0; i < 2000; i++) {
        CUstream stream = new_stream();
        CUgraph graph;
        if (i % 100 == 0)
            assert_cuda(cu_extra.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        assert_ok(segops_launch(op, SHAPE(4), ARGS(table, y), NULL, stream));
        if (i % 100 == 0)
            assert_false(cu_extra.StreamEndCapture(stream, &graph) || cu_extra.GraphDestroy(graph));
        assert_ok(CU(StreamDestroy, stream));
    }
    assert_int_equal(allocations + locks, 0);
    assert_int_equal(double_counters().library_loads, before.library_loads);
    assert_int_equal(double_counters().waits, before.waits);
}

static void store_mark(const char *cache, int mark) {
    Record record = sample_winner("stamp", "dtype=i32,n=101..1000", format_text("mark=%d", mark));
    assert_ok(cache_update(cache, &(CacheChange){.records = &record, .record_count = 1}));
}

static void test_a_reload_with_nothing_new_keeps_no_memory_and_launches_stay_warm(void) {
    require_device();
    const char *cache = temp_path("reloaded.lmdb");
    segops_op *op = sample_open("stamp", cache, temp_path("missing.lmdb"));
    store_mark(cache, 10);
    for (int i = 0; i < 20; i++) /* until the allocator's own caches are full */
        assert_ok(segops_reload(op->handle));
    assert_ok(segops_warm(op, SHAPE(SEGOPS_I32, 500)));
    size_t heap_before = mallinfo2().uordblks;
    for (int i = 0; i < 1000; i++)
        assert_ok(segops_reload(op->handle));
    assert_in_range(mallinfo2().uordblks, 0, heap_before + 4096);
    allocations = locks = 0;
    assert_ok(segops_launch(op, SHAPE(SEGOPS_I32, 500), ARGS(x, y), NULL, NULL));
    assert_int_equal(allocations + locks, 0);
    assert_int_equal(double_last_launch().params[1], 10);
}

static void test_a_reload_frees_the_winners_that_it_replaces(void) {
    enum { RELOADS = 200, BYTES_FOR_EACH = 4096 }; /* an open cache alone takes 32 KiB */
    require_device();
    const char *cache = temp_path("replaced.lmdb");
    segops_op *op = sample_open("stamp", cache, NULL);
    size_t heap_before = 0;
    for (int i = -2; i < RELOADS; i++) {
        if (i == 0)
            heap_before = mallinfo2().uordblks;
        store_mark(cache, 10 + (i & 1));
        assert_ok(segops_reload(op->handle));
        assert_ok(segops_launch(op, SHAPE(SEGOPS_I32, 500), ARGS(x, y), NULL, NULL));
        assert_int_equal(double_last_launch().params[1], 10 + (i & 1));
    }
    assert_in_range(mallinfo2().uordblks, 0, heap_before + (size_t)RELOADS * BYTES_FOR_EACH);
}

static int open_and_launch(const char *cache) {
    segops *handle;
    segops_op *op;
    segops_choice choice = SEGOPS_INIT(segops_choice);
    char *json = NULL;
    segops_options options = {sizeof options, .spaces = (const char *[]){SAMPLE_SPACE, NULL},
                              .caches = (const char *[]){cache, NULL}};
    TRY(segops_open(&options, &handle));
    int error = segops_find(handle, "stamp", &op);
    if (!error)
        error = segops_reload(handle);
    if (!error)
        error = segops_lookup(op, SHAPE(SEGOPS_I32, 500), &choice);
    if (!error)
        error = segops_launch(op, SHAPE(SEGOPS_I32, 500), ARGS(x, y), NULL, NULL);
    if (!error)
        error = segops_explain(op, SHAPE(SEGOPS_I32, 500), &json);
    segops_free(json);
    segops_close(handle);
    return error;
}

static const char *winners;
static long allocation_to_fail;

/* From a cold runtime: the call fails for that reason or gets by, and the next one works. */
static void fail_one_allocation(void) {
    allocations = 0;
    failing_allocation = allocation_to_fail;
    int error = open_and_launch(winners);
    if (error && error != SEGOPS_ERR_MEMORY)
        fail_msg("allocation %ld: error %d: %s", failing_allocation, error, segops_last_error());
    fprintf(stderr, "%s", allocations > failing_allocation ? "reached" : "");
    failing_allocation = -1;
    assert_ok(open_and_launch(winners));
    assert_int_equal(double_last_launch().params[1], 10);
}

static void write_winners(void) {
    const char *path = CACHE_OF(sample_winner("stamp", "dtype=i32,n=101..1000", "mark=10"));
    assert_int_equal(rename(path, winners), 0);
    assert_ok(open_and_launch(winners)); /* leaves the binary on disk */
}

static void test_any_allocation_may_fail(void **state) {
    (void)state;
    winners = temp_path("winners.lmdb");
    run_forked(write_winners);
    while (*run_forked(fail_one_allocation))
        allocation_to_fail++;
    assert_true(allocation_to_fail > 20);
}

int main(void) {
    use_double("record");
    const struct CMUnitTest tests[] = {
        forked_test(test_a_million_warm_launches_take_no_memory_lock_or_wait),
        forked_test(test_warming_leaves_a_launch_nothing_to_do),
        forked_test(test_constants_take_no_more_on_ever_new_streams_and_graphs),
        forked_test(test_a_reload_with_nothing_new_keeps_no_memory_and_launches_stay_warm),
        forked_test(test_a_reload_frees_the_winners_that_it_replaces),
        cmocka_unit_test(test_any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
