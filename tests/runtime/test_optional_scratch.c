/* A launch gets as much of an optional scratch array as can be had. */
#include "tests/support/double.h"
#include "tests/support/sample_ops.h"

enum { WANTED = 1000, NEEDED = 64, NEEDED_BYTES = 256, ALL_BYTES = NEEDED_BYTES + 4096 };

static segops *handle;
static segops_op *op;
static int *count;

static int set_up(void **state) {
    (void)state;
    const char *spaces[] = {"tests/runtime/data/optional_scratch.yaml", NULL};
    require_device();
    assert_ok(segops_open(&(segops_options){sizeof(segops_options), .spaces = spaces}, &handle));
    assert_ok(segops_find(handle, "granted", &op));
    count = device_alloc(sizeof *count, 0);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    use_double("");
    segops_close(handle);
    device_free_all();
    return 0;
}

static int granted(int64_t needed, const segops_scratch *scratch) {
    assert_ok(segops_launch(op, SHAPE(needed, WANTED), ARGS(count), scratch, NULL));
    return device_int(count);
}

static segops_scratch buffer_of(size_t bytes) {
    return (segops_scratch){sizeof(segops_scratch), device_alloc(bytes, 0), .bytes = bytes};
}

static void test_the_pool_gives_all_or_what_it_can(void **state) {
    (void)state;
    size_t bytes;
    assert_ok(segops_scratch_size(op, SHAPE(NEEDED, WANTED), &bytes));
    assert_int_equal(bytes, ALL_BYTES);
    use_double("out_of_memory");
    assert_int_equal(granted(0, NULL), 0);
    assert_refused(segops_launch(op, SHAPE(NEEDED, WANTED), ARGS(count), NULL, NULL),
                   SEGOPS_ERR_MEMORY, "out of memory");
    use_double("");
    assert_int_equal(granted(NEEDED, NULL), WANTED);
}

static void test_a_buffer_gives_what_is_left_of_it(void **state) {
    (void)state;
    const int sizes[][2] = {{NEEDED_BYTES, 0},
                            {NEEDED_BYTES + 43, 10},
                            {NEEDED_BYTES + 2000, 500},
                            {NEEDED_BYTES + 4004, WANTED},
                            {2 * ALL_BYTES, WANTED}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        segops_scratch scratch = buffer_of((size_t)sizes[i][0]);
        assert_int_equal(granted(NEEDED, &scratch), sizes[i][1]);
    }
    segops_scratch scratch = buffer_of(NEEDED_BYTES - 1);
    assert_refused(segops_launch(op, SHAPE(NEEDED, WANTED), ARGS(count), &scratch, NULL),
                   SEGOPS_ERR_SCRATCH, "needs 256 bytes of scratch, but got 255");
}

static void *allocate_up_to(void *limit, size_t bytes) {
    return bytes <= *(size_t *)limit ? device_alloc(bytes, 0) : NULL;
}

static void test_an_allocator_that_refuses_is_asked_for_less(void **state) {
    (void)state;
    size_t limit = ALL_BYTES;
    segops_scratch scratch = {sizeof scratch, .allocate = allocate_up_to, .user = &limit};
    assert_int_equal(granted(NEEDED, &scratch), WANTED);
    limit--;
    assert_int_equal(granted(NEEDED, &scratch), 256);
    limit = NEEDED_BYTES;
    assert_int_equal(granted(NEEDED, &scratch), 0);
    limit = 0;
    assert_int_equal(granted(0, &scratch), 0);
    scratch.data = device_alloc(scratch.bytes = 2000, 0);
    assert_int_equal(granted(0, &scratch), 500);
}

static void test_a_graph_gets_all_without_allocation_nodes(void **state) {
    (void)state;
    CUstream stream = new_stream();
    CUgraph graph;
    CUgraphExec instance;
    DoubleCounters before = double_counters();
    assert_cuda(cu_extra.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(segops_launch(op, SHAPE(0, WANTED), ARGS(count), NULL, stream));
    assert_cuda(cu_extra.StreamEndCapture(stream, &graph));
    assert_cuda(cu_extra.GraphInstantiateWithFlags(&instance, graph, 0));
    assert_cuda(cu_extra.GraphLaunch(instance, stream));
    assert_int_equal(device_int(count), WANTED);
    assert_int_equal(double_counters().pool_allocations, before.pool_allocations);
    assert_cuda(cu_extra.GraphExecDestroy(instance));
    assert_cuda(cu_extra.GraphDestroy(graph));
}

int main(void) {
    use_double("");
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(test_the_pool_gives_all_or_what_it_can),
        TEST(test_a_buffer_gives_what_is_left_of_it),
        TEST(test_an_allocator_that_refuses_is_asked_for_less),
        TEST(test_a_graph_gets_all_without_allocation_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
