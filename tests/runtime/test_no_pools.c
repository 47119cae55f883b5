/* Scratch on a GPU without memory pools. */
#include "runtime/launch/context.h"
#include "tests/support/double.h"
#include "tests/support/project.h"
#include "tests/support/sample_ops.h"

enum { N = 1000, SUM = N * (N - 1) / 2, STREAMS = 3 };

static int launch_total(segops_op *op, const int *x, int scale, int *sum, CUstream stream) {
    return segops_launch(op, SHAPE(N), ARGS(x, &scale, sum), NULL, stream);
}

static void streams_do_not_share_scratch_and_never_wait(void **state) {
    (void)state;
    require_device();
    segops_op *op = sample_open("total", NULL, NULL);
    int *x = device_counting(N), *sums = device_alloc(STREAMS * sizeof *sums, 0);
    CUstream streams[STREAMS];
    for (int i = 0; i < STREAMS; i++)
        streams[i] = new_stream();
    assert_ok(segops_warm(op, SHAPE(N)));
    DoubleCounters before = double_counters();
    for (int i = 0; i < 10 * STREAMS; i++)
        assert_ok(launch_total(op, x, i, sums + i % STREAMS, streams[i % STREAMS]));
    assert_int_equal(double_counters().waits, before.waits);
    assert_in_range(double_counters().allocations - before.allocations, 1, STREAMS);
    for (int i = 0; i < STREAMS; i++)
        assert_int_equal(device_int(sums + i), (9 * STREAMS + i) * SUM);
    device_free_all();
}

static CUdeviceptr take_and_free(const Context *context, size_t bytes, CUstream stream) {
    CUdeviceptr memory;
    assert_ok(context_allocate(context, bytes, stream, &memory));
    assert_ok(context_free(context, memory, stream));
    return memory;
}

static void a_graph_keeps_its_scratch_until_it_is_gone(void **state) {
    (void)state;
    enum { BYTES = 1 << 20 };
    require_device();
    Entered entered;
    CUgraph graph;
    CUstream stream = new_stream();
    assert_ok(context_enter(&entered));
    assert_cuda(cu_extra.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUdeviceptr captured = take_and_free(entered.context, BYTES, stream), other;
    assert_int_equal(take_and_free(entered.context, BYTES, stream), captured);
    assert_cuda(cu_extra.StreamEndCapture(stream, &graph));
    assert_ok(context_allocate(entered.context, BYTES, stream, &other));
    assert_int_not_equal(other, captured);
    assert_cuda(cu_extra.GraphDestroy(graph));
    assert_int_equal(take_and_free(entered.context, BYTES, stream), captured);
    assert_ok(context_free(entered.context, other, stream));
}

static void kept_memory_gives_way_when_it_runs_out(void **state) {
    (void)state;
    require_device();
    Entered entered;
    CUdeviceptr memory;
    assert_ok(context_enter(&entered));
    for (size_t mib = 20; mib <= 60; mib += 10)
        take_and_free(entered.context, mib << 20, NULL);
    assert_int_equal(context_allocate(entered.context, 65 << 20, NULL, &memory), SEGOPS_ERR_MEMORY);
}

static void it_tunes(void **state) {
    (void)state;
    assert_json_int(project_json(0, "segtune --space twice.yaml --cache c --json"), "tuned", 2);
}

int main(void) {
    use_double("no_pools,interleave,memory_mb=64");
    const struct CMUnitTest tests[] = {
        sample_test(streams_do_not_share_scratch_and_never_wait),
        cmocka_unit_test(a_graph_keeps_its_scratch_until_it_is_gone),
        cmocka_unit_test(kept_memory_gives_way_when_it_runs_out),
        project_test(it_tunes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
