/* The launch path, where a real driver has a say: capture, streams, contexts and resources. */
#include "tests/support/sample_ops.h"

#include <stdlib.h>

enum { N = 1000, SUM = N * (N - 1) / 2 };

static int launch_total(segops_op *op, const int *x, int scale, int *sum,
                        const segops_scratch *scratch, CUstream stream) {
    return segops_launch(op, SHAPE(N), ARGS(x, &scale, sum), scratch, stream);
}

/* Must come first: here the runtime compiles, loads and makes its pool during a capture. */
static void test_first_use_during_capture(void **state) {
    (void)state;
    require_device();
    int *x = device_counting(N), *sum = device_upload(&(int){-1}, sizeof(int), 0);
    CUstream stream;
    CUgraph graph;
    CUgraphExec replay;
    assert_ok(CU(StreamCreate, &stream, CU_STREAM_DEFAULT));
    assert_cuda(cu_extra.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    segops_op *op = sample_open("total", NULL, NULL);
    assert_ok(launch_total(op, x, 3, sum, NULL, stream));
    assert_cuda(cu_extra.StreamEndCapture(stream, &graph));
    assert_cuda(cu_extra.GraphInstantiateWithFlags(&replay, graph, 0));
    assert_int_equal(device_int(sum), -1);

    assert_ok(launch_total(op, x, 1, sum, NULL, stream));
    assert_int_equal(device_int(sum), SUM);
    sample_close_all(NULL); /* the graph outlives the handle */
    for (int first = 0; first < 3; first++) {
        device_write(x, &first, sizeof first);
        assert_cuda(cu_extra.GraphLaunch(replay, stream));
        assert_int_equal(device_int(sum), 3 * (SUM + first));
    }
    assert_cuda(cu_extra.GraphExecDestroy(replay));
    assert_cuda(cu_extra.GraphDestroy(graph));
    device_free_all();
}

static void test_the_stored_winner_runs(void **state) {
    (void)state;
    require_device();
    const char *cache = CACHE_OF(sample_winner("stamp", "dtype=i32,n=101..1000", "mark=40"));
    int *x = device_counting(N), *y = device_alloc(N * sizeof *y, 4);
    segops_op *tuned = sample_open("stamp", cache, NULL), *plain = sample_open("stamp", NULL, NULL);
    assert_ok(segops_launch(tuned, SHAPE(SEGOPS_I32, N), ARGS(x, y), NULL, NULL));
    assert_int_equal(device_int(y + N - 1), N - 1 + 40);
    assert_ok(segops_launch(plain, SHAPE(SEGOPS_I32, N), ARGS(x, y), NULL, CU_STREAM_PER_THREAD));
    assert_int_equal(device_int(y + N - 1), N - 1 + 2);
    device_free_all();
}

static void test_a_winner_that_needs_too_many_registers_is_passed_over(void **state) {
    (void)state;
    require_device();
    segops_op *op =
        sample_open("hungry", CACHE_OF(sample_winner("hungry", "", "block_size=1024")), NULL);
    int *x = device_counting(96);
    char *why;
    assert_ok(segops_launch(op, NULL, 0, ARGS(x), NULL, NULL));
    assert_int_equal(device_int(x), 95);
    assert_ok(segops_explain(op, NULL, 0, &why));
    assert_contains(why, "x 1024 threads > 65536");
    assert_false(was_served(why));
    device_free_all();
}

static void test_streams_at_once_get_right_sums(void **state) {
    (void)state;
    enum { STREAMS = 8, ROUNDS = 25, CALLS = STREAMS * ROUNDS };
    require_device();
    segops_op *op = sample_open("total", NULL, NULL);
    int host[CALLS], *x = device_counting(N), *sums = device_alloc(sizeof host, 0);
    CUstream streams[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        streams[i] = new_stream();
    for (int i = 0; i < CALLS; i++)
        assert_ok(launch_total(op, x, i, sums + i, NULL, streams[i % STREAMS]));
    device_read(host, sums, sizeof host);
    for (int i = 0; i < CALLS; i++)
        assert_int_equal(host[i], i * SUM);
    for (int i = 0; i < STREAMS; i++)
        assert_ok(CU(StreamDestroy, streams[i]));
    device_free_all();
}

static void *allocate_guarded(void *calls, size_t bytes) {
    ++*(int *)calls;
    return device_alloc(bytes, 0);
}

static void test_scratch_from_the_caller(void **state) {
    (void)state;
    require_device();
    segops_op *op = sample_open("total", NULL, NULL);
    int *x = device_counting(N), *sum = device_alloc(sizeof *sum, 0), calls = 0;
    segops_scratch scratch = {sizeof scratch, .allocate = allocate_guarded, .user = &calls};
    assert_ok(launch_total(op, x, 1, sum, &scratch, NULL));
    assert_int_equal(device_int(sum), SUM);
    assert_ok(segops_scratch_size(op, SHAPE(N), &scratch.bytes));
    scratch.data = device_alloc(scratch.bytes, 0);
    assert_ok(launch_total(op, x, 2, sum, &scratch, NULL));
    assert_int_equal(device_int(sum), 2 * SUM);
    assert_int_equal(device_int(scratch.data), 4500); /* 0 + 100 + ... + 900 */
    assert_int_equal(calls, 1);
    device_free_all();
}

static void check_total_here(segops_op *op) {
    int *x = device_counting(N), *sum = device_alloc(sizeof *sum, 0);
    assert_ok(launch_total(op, x, 1, sum, NULL, NULL));
    assert_int_equal(device_int(sum), SUM);
    device_free_all();
}

static void test_contexts_come_and_go(void **state) {
    (void)state;
    require_device();
    segops_op *op = sample_open("total", NULL, NULL);
    for (int round = 0; round < 2; round++) {
        CUcontext own, current;
        assert_cuda(cu_extra.CtxCreate(&own, 0, 0));
        check_total_here(op);
        assert_ok(CU(CtxGetCurrent, &current));
        assert_ptr_equal(current, own);
        assert_cuda(cu_extra.CtxDestroy(own));
        check_total_here(op);
    }
}

static void test_a_thread_without_a_context_borrows_the_primary_one(void **state) {
    (void)state;
    require_device();
    int *x = device_counting(N), *sum = device_alloc(sizeof *sum, 0);
    CUcontext current;
    assert_ok(CU(CtxSetCurrent, NULL));
    assert_ok(launch_total(sample_open("total", NULL, NULL), x, 1, sum, NULL, NULL));
    assert_ok(CU(CtxGetCurrent, &current));
    assert_null(current);
    require_device();
    assert_int_equal(device_int(sum), SUM);
    device_free_all();
}

static void test_constants_and_all_the_shared_memory(void **state) {
    (void)state;
    require_device();
    int most;
    assert_ok(
        CU(DeviceGetAttribute, &most, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0));
    segops_op *op = sample_open("look_up", NULL, NULL);
    int host[8], *table = device_counting(8), *y = device_alloc(sizeof host, 0);
    assert_ok(segops_launch(op, SHAPE(most / 4), ARGS(table, y), NULL, NULL));
    assert_ok(segops_launch(op, SHAPE(4), ARGS(table + 4, y + 4), NULL, NULL));
    device_read(host, y, sizeof host);
    assert_memory_equal(host, ((int[]){3, 2, 1, 0, 7, 6, 5, 4}), sizeof host);
    device_free_all();
}

static void test_a_list_goes_in_batches_and_is_not_kept(void **state) {
    (void)state;
    require_device();
    int host[10], *x = device_counting(100), *y = device_alloc(sizeof host, 0);
    const void *data[] = {x + 10, NULL, x + 20, x + 30, x + 40, x + 50, x + 60};
    int64_t lengths[] = {2, 0, 1, 3, 1, 1, 2};
    segops_list list = {sizeof list, data, lengths, 7};
    assert_ok(
        segops_launch(sample_open("join", NULL, NULL), SHAPE(7, 10), ARGS(&list, y), NULL, NULL));
    data[0] = NULL;
    lengths[6] = 99;
    device_read(host, y, sizeof host);
    assert_memory_equal(host, ((int[]){10, 11, 20, 30, 31, 32, 40, 50, 60, 61}), sizeof host);
    device_free_all();
}

int main(void) {
    setenv("XDG_CACHE_HOME", temp_path("xdg"), 1);
    const struct CMUnitTest tests[] = {
        sample_test(test_first_use_during_capture),
        sample_test(test_the_stored_winner_runs),
        sample_test(test_a_winner_that_needs_too_many_registers_is_passed_over),
        sample_test(test_streams_at_once_get_right_sums),
        sample_test(test_scratch_from_the_caller),
        sample_test(test_contexts_come_and_go),
        sample_test(test_a_thread_without_a_context_borrows_the_primary_one),
        sample_test(test_constants_and_all_the_shared_memory),
        sample_test(test_a_list_goes_in_batches_and_is_not_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
