/* What a kernel receives: its own call's constants, and numbers in its parameters' types. */
#include "tests/support/sample_ops.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum { CALLS = 96, THREADS = 12 };

static segops *handles[2];
static int *gains, *results;

static segops_op *op_of(int handle, const char *name) {
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){"tests/gpu/data/arguments.yaml", NULL};
    options.caches = (const char *[]){NULL};
    segops_op *op;
    if (!handles[handle])
        assert_ok(segops_open(&options, &handles[handle]));
    assert_ok(segops_find(handles[handle], name, &op));
    return op;
}

/* Call i gives the result i, or twice that. Both ops and both handles share one binary. */
static segops_op *ops[4];

static void begin(void) {
    require_device();
    for (int i = 0; i < 4; i++) {
        ops[i] = op_of(i / 2, i % 2 ? "twice" : "once");
        assert_ok(segops_warm(ops[i], NULL, 0));
    }
    gains = device_counting(CALLS);
    results = device_alloc(CALLS * sizeof *results, 0);
}

static int launch_call(int call, CUstream stream) {
    return segops_launch(ops[call % 4], NULL, 0, ARGS(gains + call, results + call), NULL, stream);
}

static void check_results(int count) {
    int host[CALLS];
    device_read(host, results, sizeof host);
    for (int call = 0; call < count; call++)
        assert_int_equal(host[call], call % 2 ? 2 * call : call);
    device_fill(results, 0xff, sizeof host);
    assert_ok(driver_check(cu.CtxSynchronize(), "the driver"));
}

static int end(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        segops_close(handles[i]);
        handles[i] = NULL;
    }
    device_free_all();
    return 0;
}

static void test_each_stream_gets_its_own_constants(void **state) {
    (void)state;
    begin();
    for (int count = 2; count < 30; count += 9) {
        CUstream streams[30];
        for (int i = 0; i < count; i++)
            streams[i] = new_stream();
        for (int call = 0; call < CALLS; call++)
            assert_ok(launch_call(call, streams[call % count]));
        check_results(CALLS);
    }
}

static void test_a_stream_for_each_call(void **state) {
    (void)state;
    begin();
    for (int call = 0; call < CALLS; call++) {
        CUstream stream = new_stream();
        assert_ok(launch_call(call, stream));
        assert_ok(CU(StreamDestroy, stream));
    }
    check_results(CALLS);
}

typedef struct {
    int first, error;
    CUcontext context;
    CUstream stream;
} Worker;

static pthread_barrier_t start;

static void *launch_share(void *own) {
    Worker *worker = own;
    worker->error = CU(CtxSetCurrent, worker->context);
    pthread_barrier_wait(&start);
    for (int call = worker->first; call < CALLS && !worker->error; call += THREADS)
        worker->error = launch_call(call, worker->stream);
    return NULL;
}

static void test_threads_on_one_stream_or_each_on_its_own(void **state) {
    (void)state;
    begin();
    CUstream streams[] = {new_stream(), NULL, CU_STREAM_PER_THREAD};
    for (size_t s = 0; s < COUNT_OF(streams); s++) {
        Worker workers[THREADS];
        pthread_t threads[THREADS];
        pthread_barrier_init(&start, NULL, THREADS);
        for (int i = 0; i < THREADS; i++) {
            workers[i] = (Worker){.first = i, .stream = streams[s]};
            assert_ok(CU(CtxGetCurrent, &workers[i].context));
            assert_int_equal(pthread_create(&threads[i], NULL, launch_share, &workers[i]), 0);
        }
        for (int i = 0; i < THREADS; i++)
            assert_int_equal(pthread_join(threads[i], NULL) || workers[i].error, 0);
        pthread_barrier_destroy(&start);
        check_results(CALLS);
    }
}

static CUgraph capture_calls(int first, int count, CUstream stream) {
    CUgraph graph;
    assert_cuda(cu_extra.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int call = first; call < first + count; call++)
        assert_ok(launch_call(call, stream));
    assert_cuda(cu_extra.StreamEndCapture(stream, &graph));
    return graph;
}

static CUgraphExec instantiate(CUgraph graph) {
    CUgraphExec replay;
    assert_cuda(cu_extra.GraphInstantiateWithFlags(&replay, graph, 0));
    assert_cuda(cu_extra.GraphDestroy(graph));
    return replay;
}

/* All are captured on one stream, and replayed on others, beside plain calls. */
static void test_graphs_replayed_at_once(void **state) {
    (void)state;
    enum { GRAPHS = 5, EACH = 4 };
    begin();
    CUstream capturing = new_stream(), streams[GRAPHS];
    for (int round = 0; round < 3; round++) {
        CUgraphExec replays[GRAPHS];
        for (int i = 0; i < GRAPHS; i++) {
            streams[i] = new_stream();
            replays[i] = instantiate(capture_calls(i * EACH, EACH, capturing));
        }
        for (int i = 0; i < GRAPHS; i++) {
            assert_cuda(cu_extra.GraphLaunch(replays[i], streams[i]));
            assert_ok(launch_call(GRAPHS * EACH + i, capturing));
        }
        check_results(GRAPHS * EACH + GRAPHS);
        for (int i = 0; i < GRAPHS; i++)
            assert_cuda(cu_extra.GraphExecDestroy(replays[i]));
    }
}

/* The graph that it was updated from is gone, and a later capture must not get its copy. */
static void test_an_updated_graph_keeps_its_constants(void **state) {
    (void)state;
    enum { GRAPHS = 6, EACH = 4 };
    require_real_gpu();
    begin();
    PFN_cuGraphExecUpdate_v12000 update =
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGraphExecUpdate_v2");
    CUstream streams[GRAPHS];
    CUgraphExec replays[GRAPHS];
    for (int i = 0; i < GRAPHS; i++) {
        streams[i] = new_stream();
        replays[i] = instantiate(capture_calls(CALLS - EACH, EACH, streams[i]));
        CUgraph later = capture_calls(i * EACH, EACH, streams[i]);
        assert_cuda(update(replays[i], later, &(CUgraphExecUpdateResultInfo){0}));
        assert_cuda(cu_extra.GraphDestroy(later));
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL); /* for the driver's own thread */
    }
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < GRAPHS; i++)
            assert_cuda(cu_extra.GraphLaunch(replays[i], streams[i]));
        check_results(GRAPHS * EACH);
    }
    for (int i = 0; i < GRAPHS; i++)
        assert_cuda(cu_extra.GraphExecDestroy(replays[i]));
}

static void test_branches_of_one_graph(void **state) {
    (void)state;
    enum { BRANCHES = 20 };
    require_real_gpu();
    begin();
    CUstream origin = new_stream();
    CUevent fork, join;
    CUgraph graph;
    assert_ok(CU(EventCreate, &fork, CU_EVENT_DISABLE_TIMING));
    assert_ok(CU(EventCreate, &join, CU_EVENT_DISABLE_TIMING));
    CUstream branches[BRANCHES];
    for (int i = 0; i < BRANCHES; i++)
        branches[i] = new_stream();
    assert_cuda(cu_extra.StreamBeginCapture(origin, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(CU(EventRecord, fork, origin));
    for (int i = 0; i < BRANCHES; i++) {
        assert_ok(CU(StreamWaitEvent, branches[i], fork, 0));
        assert_ok(launch_call(i, branches[i]));
        assert_ok(CU(EventRecord, join, branches[i]));
        assert_ok(CU(StreamWaitEvent, origin, join, 0));
    }
    assert_cuda(cu_extra.StreamEndCapture(origin, &graph));
    CUgraphExec replay = instantiate(graph);
    assert_cuda(cu_extra.GraphLaunch(replay, origin));
    check_results(BRANCHES);
    assert_cuda(cu_extra.GraphExecDestroy(replay));
}

static void test_numbers_arrive_in_their_parameters_types(void **state) {
    (void)state;
    require_device();
    segops_op *op = op_of(0, "convert");
    double host[4], *y = device_alloc(sizeof host, 0);
    assert_ok(segops_launch(op, SHAPE(5), ARGS(&(int){-7}, &(float){0.1F}, &(double){-300}, y),
                            NULL, NULL));
    assert_refused(
        segops_launch(op, SHAPE(5), ARGS(&(int){1}, &(float){1}, &(double){2.5}, y), NULL, NULL),
        SEGOPS_ERR_ARGUMENT, "c is the f64 2.5, but the kernel's parameter 3 is short");
    assert_refused(segops_launch(op, SHAPE((1 << 24) + 1),
                                 ARGS(&(int){1}, &(float){1}, &(double){2}, y), NULL, NULL),
                   SEGOPS_ERR_RESOURCES, "float(...) rounds it");
    device_read(host, y, sizeof host); /* a refused call has not cleared it */
    assert_memory_equal(host, ((double[]){-7, 0.1F, -300, 5}), sizeof host);
}

#define TEST(name) cmocka_unit_test_teardown(name, end)

int main(void) {
    setenv("SEGOPS_DOUBLE", "interleave", 1);
    const struct CMUnitTest tests[] = {
        TEST(test_each_stream_gets_its_own_constants),       TEST(test_a_stream_for_each_call),
        TEST(test_threads_on_one_stream_or_each_on_its_own), TEST(test_graphs_replayed_at_once),
        TEST(test_an_updated_graph_keeps_its_constants),     TEST(test_branches_of_one_graph),
        TEST(test_numbers_arrive_in_their_parameters_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
