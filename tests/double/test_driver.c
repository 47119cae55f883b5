/* The double refuses what the real driver refuses, and reports what kernels do wrong. */
#include "tests/support/double.h"
#include "tests/support/forked.h"
#include "tests/support/module.h"

#include <stdlib.h>

static CUfunction kernel(const char *name) {
    require_device();
    return module_function("tests/double/data/faults.cu", name);
}

static CUresult store(int *x, long long at, CUstream stream) {
    return launch_1d(kernel("store"), 1, 1, 0, stream, PARAMS(&x, &at));
}

static void expect_fault(CUresult launched, CUresult fault) {
    CUdeviceptr memory;
    assert_int_equal(launched, CUDA_SUCCESS);
    assert_int_equal(cu.CtxSynchronize(), fault);
    assert_int_equal(cu.MemAlloc(&memory, 4), fault);
}

static int *one_int(void) {
    require_device();
    return device_upload(&(int){0}, sizeof(int), 0);
}

static void store_far_ahead(void) {
    expect_fault(store(one_int(), INT32_MAX, NULL), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void store_after_free(void) {
    int *x = one_int();
    device_free_all();
    expect_fault(store(x, 0, NULL), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void load_misaligned(void) {
    CUfunction load = kernel("load_vector");
    int *x = device_counting(8), *y = device_alloc(16, 0);
    assert_cuda(launch_1d(load, 1, 1, 0, NULL, PARAMS(&x, &(int){4}, &y)));
    assert_int_equal(device_int(y + 3), 7);
    expect_fault(launch_1d(load, 1, 1, 0, NULL, PARAMS(&x, &(int){2}, &y)),
                 CUDA_ERROR_MISALIGNED_ADDRESS);
}

static void store_past_shared(int words) {
    assert_cuda(
        launch_1d(kernel("store_shared"), 1, 1, 4 * words, NULL, PARAMS(&(int){words - 1})));
    assert_cuda(cu.CtxSynchronize());
    expect_fault(launch_1d(kernel("store_shared"), 1, 1, 4 * words, NULL, PARAMS(&words)),
                 CUDA_ERROR_ILLEGAL_ADDRESS);
}
static void store_past_shared_word(void) { store_past_shared(5); }
static void store_past_shared_page(void) { store_past_shared(1024); }

static void wait_for_ever(void) {
    expect_fault(launch_1d(kernel("deadlock"), 1, 32, 0, NULL, NULL), CUDA_ERROR_LAUNCH_TIMEOUT);
}

static void trap(void) {
    expect_fault(launch_1d(kernel("trap_at"), 2, 64, 0, NULL, PARAMS(&(int){40})),
                 CUDA_ERROR_LAUNCH_FAILED);
}

static void test_faults_stick_and_are_described(void **state) {
    (void)state;
    assert_contains(run_forked(store_far_ahead), "illegal address");
    assert_contains(run_forked(store_after_free), "illegal address");
    assert_contains(run_forked(load_misaligned), "misaligned");
    assert_contains(run_forked(store_past_shared_word), "past its 20 bytes of dynamic shared");
    assert_contains(run_forked(store_past_shared_page), "past the dynamic shared");
    assert_contains(run_forked(wait_for_ever), "16 threads wait in __syncthreads, 16 in warp");
    assert_contains(run_forked(trap), "trap_at, block (0,0,0), thread (40,0,0)");
}

static void test_shared_memory_starts_as_junk_in_each_block(void) {
    require_device();
    int *x = device_counting(2);
    assert_cuda(launch_1d(kernel("read_unset_shared"), 2, 1, 0, NULL, PARAMS(&x)));
    assert_int_equal(device_int(x + 1), (int)0xcdcdcdcd);
}

static void test_reversed_threads_show_a_missing_barrier(void) {
    require_device();
    int *x = device_counting(64);
    assert_cuda(launch_1d(kernel("forget_barrier"), 1, 64, 0, NULL, PARAMS(&x)));
    assert_int_equal(device_int(x + 63), 7);
    use_double("reverse");
    assert_cuda(launch_1d(kernel("forget_barrier"), 1, 64, 0, NULL, PARAMS(&x)));
    assert_int_not_equal(device_int(x + 63), 7);
}

static void test_launches_that_do_not_fit(void) {
    CUfunction bounded = kernel("bounded");
    CUfunction hungry = module_function("tests/runtime/data/ops.cu", "hungry");
    int *x = device_counting(96);
    assert_int_equal(launch_1d(bounded, 0, 32, 0, NULL, NULL), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(launch_1d(bounded, 1, 129, 0, NULL, NULL), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    assert_int_equal(launch_1d(hungry, 1, 1024, 0, NULL, PARAMS(&x)),
                     CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    assert_int_equal(launch_1d(bounded, 1, 128, 49153, NULL, NULL), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(double_counters().launches, 0);
    assert_ok(
        CU(FuncSetAttribute, bounded, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 49153));
    assert_cuda(launch_1d(bounded, 1, 128, 49153, NULL, NULL));
    assert_cuda(cu.CtxSynchronize());
}

static void test_handles_belong_to_a_context(void) {
    CUfunction first = kernel("bounded");
    CUstream stream = new_stream();
    CUcontext own;
    assert_cuda(cu_extra.CtxCreate(&own, 0, 1));
    CUfunction second = module_function("tests/double/data/faults.cu", "bounded");
    assert_int_equal(launch_1d(first, 1, 1, 0, NULL, NULL), CUDA_ERROR_INVALID_HANDLE);
    assert_int_equal(launch_1d(second, 1, 1, 0, stream, NULL), CUDA_ERROR_INVALID_HANDLE);
    assert_cuda(launch_1d(second, 1, 1, 0, NULL, NULL));
    assert_int_equal(double_last_launch().device, 1);
    assert_cuda(cu_extra.CtxPopCurrent(NULL));
    assert_cuda(cu_extra.CtxPopCurrent(NULL));
    assert_int_equal(launch_1d(first, 1, 1, 0, NULL, NULL), CUDA_ERROR_INVALID_CONTEXT);
}

static void test_results_need_a_wait(void) {
    int *pinned;
    require_device();
    assert_ok(CU(MemHostAlloc, (void **)&pinned, sizeof *pinned, 0));
    *pinned = 0;
    assert_cuda(store(pinned, 0, NULL));
    assert_int_equal(*pinned, 0);
    assert_ok(CU(StreamSynchronize, NULL));
    assert_int_equal(*pinned, 1);
}

static void expect_invalidated(CUstream stream, CUresult result, CUresult expected) {
    CUgraph graph;
    assert_int_equal(result, expected);
    assert_int_equal(cu_extra.StreamEndCapture(stream, &graph),
                     CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    assert_cuda(cu_extra.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static void test_what_a_capture_forbids(void) {
    int *x = one_int();
    CUstream stream;
    CUdeviceptr memory;
    CUgraph graph;
    assert_ok(CU(StreamCreate, &stream, CU_STREAM_DEFAULT));
    assert_cuda(cu_extra.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    expect_invalidated(stream, cu.MemAlloc(&memory, 4), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    expect_invalidated(stream, cu.StreamSynchronize(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    expect_invalidated(stream, store(x, 0, NULL), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    assert_ok(CU(ThreadExchangeStreamCaptureMode,
                 &(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED}));
    expect_invalidated(stream, cu.CtxSynchronize(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_ok(CU(MemAlloc, &memory, 4));
    assert_cuda(cu_extra.StreamEndCapture(stream, &graph));
    assert_cuda(cu_extra.GraphDestroy(graph));
}

static CUdeviceptr borrow(CUmemoryPool pool, CUstream stream) {
    CUdeviceptr memory;
    assert_ok(CU(MemAllocFromPoolAsync, &memory, 1000, pool, stream));
    assert_ok(CU(MemFreeAsync, memory, stream));
    return memory;
}

static void test_a_pool_is_stream_ordered(void) {
    require_device();
    CUmemoryPool pool;
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    assert_ok(CU(MemPoolCreate, &pool, &properties));
    CUstream stream = new_stream();
    CUdeviceptr first = borrow(pool, stream);
    assert_int_equal(borrow(pool, stream), first);
    assert_int_not_equal(borrow(pool, new_stream()), first);
    assert_cuda(cu.CtxSynchronize());
    borrow(pool, new_stream());
    assert_int_equal(double_counters().device_bytes, 2000);
    assert_int_equal(cu.MemFreeAsync(first, stream), CUDA_ERROR_INVALID_VALUE);
}

static void test_memory_runs_out_and_has_ends(void) {
    use_double("memory_mb=1,out_of_memory=1");
    require_device();
    CUdeviceptr memory;
    assert_int_equal(cu.MemAlloc(&memory, 4), CUDA_ERROR_OUT_OF_MEMORY);
    assert_ok(CU(MemAlloc, &memory, 1 << 20));
    assert_int_equal(cu.MemsetD8Async(memory + 1, 0, 1 << 20, NULL), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cu.MemAlloc(&memory, 4), CUDA_ERROR_OUT_OF_MEMORY);
}

static void test_a_kernel_that_cannot_be_emulated_says_so(void) {
    require_device();
    const char *path = temp_file("ptx.cu", "__global__ void run() { asm(\"membar.gl;\"); }\n");
    setenv("SEGOPS_DOUBLE_CACHE", temp_path("kept"), 1);
    expect_fault(launch_1d(module_function(path, "run"), 1, 1, 0, NULL, NULL),
                 CUDA_ERROR_NOT_SUPPORTED);
}

int main(void) {
    use_double("");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_faults_stick_and_are_described),
        forked_test(test_shared_memory_starts_as_junk_in_each_block),
        forked_test(test_reversed_threads_show_a_missing_barrier),
        forked_test(test_launches_that_do_not_fit),
        forked_test(test_handles_belong_to_a_context),
        forked_test(test_results_need_a_wait),
        forked_test(test_what_a_capture_forbids),
        forked_test(test_a_pool_is_stream_ordered),
        forked_test(test_memory_runs_out_and_has_ends),
        forked_test(test_a_kernel_that_cannot_be_emulated_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
