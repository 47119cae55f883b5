/* What happens once in a process: finding the driver, the environment, forks. Each test has a
 * process of its own. */
#include "base/file.h"
#include "tests/support/double.h"
#include "tests/support/forked.h"
#include "tests/support/sample_ops.h"

#include <stdlib.h>
#include <string.h>

static segops_op *opened_before_fork;

/* Launches an op, and returns the mark that it added. */
static int run_stamp(segops_op *op) {
    require_device();
    int *x = device_counting(500), *y = device_alloc(2000, 0);
    assert_ok(segops_launch(op, SHAPE(SEGOPS_I32, 500), ARGS(x, y), NULL, NULL));
    int mark = device_int(y + 499) - 499;
    device_free_all();
    return mark;
}

static void stamp_by_default(void) {
    assert_int_equal(run_stamp(sample_open("stamp", NULL, NULL)), 2);
}

/* The same sentence each time, from a handle that still opens and describes its ops. */
static void expect_refusal(int error, const char *part) {
    segops_op *op = sample_open("stamp", NULL, NULL);
    char *json;
    assert_ok(segops_describe(op, NULL, 0, &json));
    segops_free(json);
    for (int i = 0; i < 2; i++) {
        assert_refused(segops_warm(op, SHAPE(SEGOPS_I32, 500)), error, part);
        assert_null(strchr(segops_last_error(), '\n'));
    }
}

static void test_no_driver(void) {
    setenv("SEGOPS_DRIVER", temp_path("missing.so"), 1);
    expect_refusal(SEGOPS_ERR_NO_GPU, "no NVIDIA driver is installed");
}

static void test_no_device(void) {
    use_double("no_device");
    expect_refusal(SEGOPS_ERR_NO_GPU, "sees no GPU");
}

static void test_an_old_driver(void) {
    use_double("old_driver");
    expect_refusal(SEGOPS_ERR_NO_GPU, "supports CUDA 11.8, but CUDA 12.1 or later is needed");
}

static void test_no_nvrtc_still_looks_up(void) {
    setenv("SEGOPS_NVRTC", temp_path("missing.so"), 1);
    setenv("XDG_CACHE_HOME", temp_path("empty"), 1);
    expect_refusal(SEGOPS_ERR_NO_COMPILER, "NVRTC cannot be loaded");
    segops_choice choice = SEGOPS_INIT(segops_choice);
    assert_ok(segops_lookup(sample_open("stamp", NULL, NULL), SHAPE(SEGOPS_I32, 500), &choice));
    assert_int_equal(choice.block[0], 128);
}

static void test_no_home(void) {
    unsetenv("HOME");
    unsetenv("XDG_CACHE_HOME");
    stamp_by_default();
}

static void test_a_home_that_cannot_be_written(void) {
    setenv("HOME", temp_file("not-a-folder", ""), 1);
    unsetenv("XDG_CACHE_HOME");
    stamp_by_default();
}

static void stamp_without_compiling(void) {
    stamp_by_default();
    assert_int_equal(double_counters().compiles, 0);
}

static void test_a_second_process_compiles_nothing(void) {
    run_forked(stamp_by_default);
    run_forked(stamp_without_compiling);
}

static void stamp_with_inherited_handle(void) {
    assert_int_equal(run_stamp(opened_before_fork), 2);
}

static void test_a_fork_before_first_use(void) {
    opened_before_fork = sample_open("stamp", NULL, NULL);
    run_forked(stamp_with_inherited_handle);
    stamp_with_inherited_handle();
}

static void expect_fork_refusal(void) {
    assert_refused(segops_warm(opened_before_fork, SHAPE(SEGOPS_I32, 500)), SEGOPS_ERR_CUDA,
                   "fork");
}

static void test_a_fork_after_first_use_is_named(void) {
    opened_before_fork = sample_open("stamp", NULL, NULL);
    stamp_with_inherited_handle();
    run_forked(expect_fork_refusal);
    stamp_with_inherited_handle();
}

static void test_each_device_gets_its_own_winner(void) {
    use_double("mixed");
    Record other = sample_winner("stamp", "dtype=i32,n=101..1000", "mark=20");
    other.gpu = "Test Double B";
    other.sms = 6;
    segops_op *op = sample_open(
        "stamp", CACHE_OF(other, sample_winner("stamp", "dtype=i32,n=101..1000", "mark=10")), NULL);
    for (int call = 0; call < 4; call++) {
        CUcontext context;
        assert_ok(CU(DevicePrimaryCtxRetain, &context, call % 2));
        assert_ok(CU(CtxSetCurrent, context));
        int *x = device_counting(500), *y = device_alloc(2000, 0);
        assert_ok(segops_launch(op, SHAPE(SEGOPS_I32, 500), ARGS(x, y), NULL, NULL));
        assert_int_equal(double_last_launch().device, call % 2);
        assert_int_equal(device_int(y), call % 2 ? 20 : 10);
        device_free_all();
    }
    assert_int_equal(double_counters().library_loads, 1);
}

static void test_an_earlier_fault_comes_back_as_an_error(void) {
    require_device();
    segops_op *op = sample_open("stamp", NULL, NULL);
    int *x = device_counting(500), *y = device_alloc(4, 0);
    assert_ok(segops_launch(op, SHAPE(SEGOPS_I32, 500), ARGS(x, y), NULL, NULL));
    assert_int_equal(cu.CtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_refused(segops_launch(op, SHAPE(SEGOPS_I32, 1), ARGS(x, y), NULL, NULL), SEGOPS_ERR_CUDA,
                   "illegal memory access");
}

static void stamp_from_a_stale_record(void) {
    Record record = sample_winner("stamp", "dtype=i32,n=101..1000", "mark=10");
    record.fingerprint++;
    const char *damaged = temp_file("damaged.lmdb", "not a cache");
    assert_int_equal(run_stamp(sample_open("stamp", damaged, CACHE_OF(record))), 2);
}

static void test_it_prints_only_when_asked(void) {
    assert_string_equal(run_forked(stamp_from_a_stale_record), "");
    setenv("SEGOPS_LOG", "0", 1);
    assert_string_equal(run_forked(stamp_from_a_stale_record), "");
    setenv("SEGOPS_LOG", "1", 1);
    const char *log = run_forked(stamp_from_a_stale_record);
    assert_contains(log, "damaged.lmdb");
    assert_contains(log, "segops: stamp(dtype=i32,n=500): mark=2 block_size=128 shared_per_item=0 "
                         "[default; its own winner is stale]");
}

static void stamp_eleven_times(void) {
    segops_op *op = sample_open("stamp", NULL, NULL);
    for (int i = 0; i < 11; i++)
        run_stamp(op);
}

static void test_processes_record_their_calls_in_one_file(void) {
    const char *path = temp_path("calls.jsonl");
    setenv("SEGOPS_RECORD", path, 1);
    run_forked(stamp_eleven_times);
    run_forked(stamp_eleven_times);
    Buffer text = {0};
    assert_ok(file_read(path, SIZE_MAX, &text));
    json_int_t calls = 0;
    for (char *rest = text.data, *line; *(line = strsep(&rest, "\n"));) {
        json_t *entry = json_loads(line, 0, NULL);
        const char *op, *shape;
        json_int_t count;
        assert_int_equal(
            json_unpack(entry, "{ss,ss,sI}", "op", &op, "shape", &shape, "count", &count), 0);
        assert_string_equal(op, "stamp");
        assert_string_equal(shape, "dtype=i32,n=500");
        calls += count;
        json_decref(entry);
    }
    assert_int_equal(calls, 22);
    buffer_free(&text);
}

static void test_a_record_file_that_cannot_be_written_stops_nothing(void) {
    setenv("SEGOPS_RECORD", temp_path("missing/calls.jsonl"), 1);
    assert_contains(run_forked(stamp_by_default), "cannot write SEGOPS_RECORD");
}

int main(void) {
    use_double("");
    unsetenv("SEGOPS_LOG");
    const struct CMUnitTest tests[] = {
        forked_test(test_no_driver),
        forked_test(test_no_device),
        forked_test(test_an_old_driver),
        forked_test(test_no_nvrtc_still_looks_up),
        forked_test(test_no_home),
        forked_test(test_a_home_that_cannot_be_written),
        forked_test(test_a_second_process_compiles_nothing),
        forked_test(test_a_fork_before_first_use),
        forked_test(test_a_fork_after_first_use_is_named),
        forked_test(test_each_device_gets_its_own_winner),
        forked_test(test_an_earlier_fault_comes_back_as_an_error),
        forked_test(test_it_prints_only_when_asked),
        forked_test(test_processes_record_their_calls_in_one_file),
        forked_test(test_a_record_file_that_cannot_be_written_stops_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
