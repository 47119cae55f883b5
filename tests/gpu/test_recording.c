/* SEGOPS_RECORD_DATA, and tuning on what it keeps. With arguments, this program is the one that is
 * recorded: test_recording plain|captured|threads SIZE... */
#include "runtime/launch/context.h"
#include "tests/support/project.h"
#include "tests/support/sample_ops.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define TUNE "segtune --cache c --json --workload "
#define WITH_DATA "SEGOPS_RECORD=w SEGOPS_RECORD_DATA=1"
#define PRINT_FIRST(file) "for f in w.data/*/" file "; do od -An -td4 -N4 $f; done | tr -d ' '"

enum { LARGE = 0x11111111, ADD = 7, THREADS = 4 };

typedef struct {
    segops_op *op;
    int n, *x, *y;
    CUstream stream;
} Call;

static Call prepare(segops_op *op, int n) {
    size_t bytes = (size_t)n * sizeof(int);
    Call call = {op, n, device_counting(n), device_alloc(bytes, 0), new_stream()};
    assert_ok(segops_warm(op, SHAPE(n)));
    return call;
}

/* The input is still being made on the stream when the op is launched. */
static void *launch(void *user) {
    const Call *call = user;
    Entered entered;
    assert_ok(context_enter(&entered));
    assert_ok(CU(MemsetD8Async, (uintptr_t)call->x, 0x11, sizeof(int), call->stream));
    assert_ok(segops_launch(call->op, SHAPE(call->n), ARGS(&(int){ADD}, call->x, call->y), NULL,
                            call->stream));
    context_leave(&entered);
    return NULL;
}

/* One call is captured, and meanwhile another shape is launched on another stream. */
static void launch_captured(Call *call) {
    Call other = prepare(call->op, call->n + 1);
    CUgraph graph;
    CUgraphExec replay;
    assert_cuda(cu_extra.StreamBeginCapture(call->stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(call);
    launch(&other);
    assert_cuda(cu_extra.StreamEndCapture(call->stream, &graph));
    assert_cuda(cu_extra.GraphInstantiateWithFlags(&replay, graph, 0));
    assert_cuda(cu_extra.GraphLaunch(replay, call->stream));
    assert_int_equal(device_int(call->y), LARGE + ADD);
    assert_int_equal(system("test $(grep -c '\"data\"' w) = 1"), 0); // NOLINT(cert-env33-c)
    assert_cuda(cu_extra.GraphExecDestroy(replay));
    assert_cuda(cu_extra.GraphDestroy(graph));
    launch(call);
}

static void launch_in_threads(const Call *call) {
    Call calls[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        calls[i] = prepare(call->op, call->n + i / 2);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, launch, &calls[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static int run_program(const char *how, char **sizes) {
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){"guess.yaml", NULL};
    segops *handle;
    segops_op *op;
    require_device();
    assert_ok(segops_open(&options, &handle));
    assert_ok(segops_find(handle, "guess", &op));
    for (; *sizes; sizes++) {
        Call call = prepare(op, (int)strtol(*sizes, NULL, 10));
        if (strcmp(how, "threads") == 0)
            launch_in_threads(&call);
        if (strcmp(how, "captured") == 0)
            launch_captured(&call);
        else
            launch(&call);
        assert_int_equal(device_int(call.y), LARGE + ADD);
    }
    device_free_all();
    segops_close(handle);
    return 0;
}

static const char *program(void) {
    require_driver();
    return format_text("SEGOPS_CACHE=none '%s'", build_path("tests/gpu/test_recording"));
}

static void assert_way(json_t *tuned, int bucket, const char *shape, int way) {
    assert_json_text(tuned, format_text("buckets.%d.bucket", bucket), shape);
    assert_json_text(tuned, format_text("buckets.%d.record.params.way", bucket),
                     format_text("%d", way));
}

static void real_inputs_choose_the_winner(void **state) {
    (void)state;
    project_run(0, "SEGOPS_RECORD=shapes %s plain 100 && test ! -e shapes.data", program());
    assert_way(project_json(0, TUNE "shapes"), 0, "n=100", 0);
    project_run(0, "umask 0 && " WITH_DATA " %s plain 100 100", program());
    assert_string_equal(project_run(0, PRINT_FIRST("*")).out, format_text("%d\n%d\n", ADD, LARGE));
    assert_string_equal(project_run(0, "find w w.data -printf '%%y%%m\\n' | sort -u").out,
                        "d700\nf600\n");
    json_t *tuned = project_json(0, "mkdir moved && mv w w.data moved && " TUNE "moved/w");
    assert_way(tuned, 0, "n=100", 1);
    assert_contains(json_text_at(tuned, "rejected.0.reason"),
                    "[data set uniform"); /* way 2, on the space's own data */
    assert_json_int(project_json(0, TUNE "moved/w"), "fresh", 1);
}

static void format_2_opens(void **state) {
    (void)state;
    require_driver();
    json_t *tuned = project_json(0, TUNE "format2.workload");
    assert_way(tuned, 0, "n=4", 1);
    assert_way(tuned, 1, "n=3", 0);
}

static void data_that_does_not_suit_is_refused(void **state) {
    (void)state;
    require_driver();
    project_edit("guess.yaml", "x: {in: i32, count: n}", "x: {in: i32, count: 2 * n}");
    assert_contains(project_run(2, TUNE "format2.workload").err,
                    "x.i32 has 16 bytes, but the argument has 32; record the data again");
    project_edit("guess.yaml", "x: {in: i32, count: 2 * n}", "x: {in: u32, count: n}");
    assert_contains(project_run(2, TUNE "format2.workload").err, "x.u32: No such file");
    assert_contains(project_run(2, "rm -r format2.workload.data && " TUNE "format2.workload").err,
                    "format2.workload:1: cannot read");
}

static void a_capture_is_not_disturbed(void **state) {
    (void)state;
    assert_string_equal(project_run(0, WITH_DATA " %s captured 100", program()).err, "");
    assert_string_equal(project_run(0, PRINT_FIRST("x.i32")).out,
                        format_text("%d\n%d\n", LARGE, LARGE));
}

static void threads_and_processes_keep_one_copy(void **state) {
    (void)state;
    Ran ran = project_run(
        0, "for i in 1 2 3; do (" WITH_DATA " %s threads 10 || echo bad) & done; wait", program());
    assert_string_equal(format_text("%s%s", ran.out, ran.err), "");
    assert_string_equal(project_run(0, "stat -c %%s w.data/*/x.i32 | sort; cat w.data/bytes").out,
                        "40\n44\n24576\n");
    assert_json_int(project_json(0, TUNE "w"), "tuned", 2);
}

static void the_cap_holds_for_all_processes(void **state) {
    (void)state;
    Ran ran = project_run(0,
                          "for n in 100000 100001 100002; do SEGOPS_RECORD_MIB=1 " WITH_DATA
                          " %s plain $n 300000 & done; wait; ls w.data/*/x.i32 | wc -l",
                          program());
    assert_string_equal(ran.out, "2\n");
    assert_contains(ran.err, "w.data would pass its cap of 1 MiB (see SEGOPS_RECORD_MIB)");
    project_run(0, "grep -q n=300000 w");
}

static void a_bad_setting_costs_only_the_data(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"SEGOPS_RECORD=w SEGOPS_RECORD_DATA=maybe", "must be 0 or 1"},
        {"SEGOPS_RECORD_MIB=2G " WITH_DATA, "SEGOPS_RECORD_MIB=2G is no whole number"},
        {"mkdir -m 755 w.data && " WITH_DATA, "w.data must be a folder of your own"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Ran ran = project_run(0, "rm -f w && %s %s plain 5", cases[i][0], program());
        assert_contains(ran.err, cases[i][1]);
        project_run(0, "grep -q n=5 w && test ! -e w.data/bytes");
    }
}

int main(int argc, char **argv) {
    if (argc > 1)
        return run_program(argv[1], argv + 2);
    const struct CMUnitTest tests[] = {
        project_test(real_inputs_choose_the_winner),
        project_test(format_2_opens),
        project_test(data_that_does_not_suit_is_refused),
        project_test(a_capture_is_not_disturbed),
        project_test(threads_and_processes_keep_one_copy),
        project_test(the_cap_holds_for_all_processes),
        project_test(a_bad_setting_costs_only_the_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
