/* What steps pass: structs, vectors, offsets, macros and tensor maps, to kernels and to calls. */
#include "runtime/cuda/gpu.h"
#include "tests/support/driver_extras.h"
#include "tests/support/sample_ops.h"

#include <stdlib.h>

enum { INPUTS = 64, OUTPUTS = 16 };

static segops *handle;
static float *x, *y, got[OUTPUTS];

static segops_op *open_with(const char *space, const char *cache, const char *name) {
    require_device();
    float values[INPUTS];
    for (int i = 0; i < INPUTS; i++)
        values[i] = (float)(100 + i);
    x = device_upload(values, sizeof values, 0);
    y = device_upload((float[OUTPUTS]){0}, sizeof got, 0);
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){space, NULL};
    options.caches = (const char *[]){cache, NULL};
    segops_op *op;
    assert_ok(segops_open(&options, &handle));
    assert_ok(segops_find(handle, name, &op));
    return op;
}

static segops_op *open_op(const char *space, const char *name) {
    return open_with(format_text("tests/gpu/data/%s.yaml", space), NULL, name);
}

static int end(void **state) {
    (void)state;
    segops_close(handle);
    handle = NULL;
    device_free_all();
    return 0;
}

static int launch(segops_op *op, int64_t n, float a, CUstream stream) {
    return segops_launch(op, &n, 1, ARGS(&a, x, y), NULL, stream);
}

#define assert_outputs(...)                                                                        \
    do {                                                                                           \
        device_read(got, y, sizeof got);                                                           \
        assert_memory_equal(got, ((float[]){__VA_ARGS__}), sizeof((float[]){__VA_ARGS__}));        \
    } while (0)

static void the_compiler_lays_structs_out(void **state) {
    (void)state;
    segops_op *op = open_op("passing", "by_struct");
    assert_ok(launch(op, 10, 3, NULL));
    assert_outputs(7, -2, 3, 105, 10, 0.5F, 1, 0, 1, 10, 3);
    assert_int_equal(launch(op, 10, 2.5F, NULL), SEGOPS_ERR_ARGUMENT);
    assert_contains(segops_last_error(),
                    "a is the f32 2.5, but element 1 of the kernel's parameter 2 is int");
    assert_int_equal(launch(op, 130, 3, NULL), SEGOPS_ERR_RESOURCES);
    assert_contains(segops_last_error(), "an offset of 65 is outside the 64 elements of x");
}

static void raw_bytes_get_their_pointers(void **state) {
    assert_ok(launch(open_op("passing", "by_bytes"), 64, 0, NULL));
    assert_outputs(153);
    end(state);
    assert_int_equal(launch(open_op("passing", "too_few_bytes"), 64, 0, NULL), SEGOPS_ERR_COMPILE);
    assert_contains(segops_last_error(), "is 4 bytes, but the kernel's parameter 1 is");
}

static void macros_differ_by_step_and_options_by_shape(void **state) {
    (void)state;
    segops_op *op = open_op("passing", "by_macros");
    assert_ok(launch(op, 64, 0, NULL));
    assert_outputs(0, 14, 24);
    assert_ok(launch(op, 16, 0, NULL));
    assert_outputs(0, 11, 21);
}

static void a_cooperative_grid_may_just_fill_the_gpu(void **state) {
    (void)state;
    segops_op *op = open_op("passing", "cooperative");
    Gpu gpu;
    segops_choice choice = SEGOPS_INIT(segops_choice);
    assert_ok(gpu_query(0, &gpu));
    assert_ok(segops_lookup(op, &(int64_t){64}, 1, &choice));
    assert_int_equal(choice.grid[0], gpu.sms * gpu.threads_per_sm / 256);
    assert_ok(launch(op, 64, 0, NULL));
    assert_outputs((float)choice.grid[0]);
    assert_int_equal(launch(op, 65, 0, NULL), SEGOPS_ERR_RESOURCES);
    assert_contains(segops_last_error(),
                    format_text("a cooperative grid of %u blocks > ", choice.grid[0] + 1));
}

static void a_tensor_map_is_made_for_each_launch(void **state) {
    (void)state;
    segops_op *op = open_op("passing", "by_map");
    assert_ok(launch(op, 64, 0, NULL));
    if (device_is_emulated())
        assert_outputs(4, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, CU_TENSOR_MAP_SWIZZLE_64B, 12, 8, 0, 3,
                       2, 64);
    x++;
    assert_int_equal(launch(op, 64, 0, NULL), SEGOPS_ERR_ARGUMENT);
    assert_contains(segops_last_error(), "x is not aligned to 16 bytes");
}

static void a_failure_in_a_call_is_an_error_with_its_cause(void **state) {
    (void)state;
    static const char *const causes[] = {"the assertion `mode != 1` failed, at ",
                                         "it called exit(3)", "it threw: no such mode",
                                         "it returned the status 801"};
    segops_op *op = open_op("launchers", "copy");
    for (int mode = 1; mode <= 4; mode++) {
        assert_int_equal(launch(op, 64, (float)mode, NULL), SEGOPS_ERR_CUDA);
        assert_contains(segops_last_error(),
                        format_text("the call of copy failed: %s", causes[mode - 1]));
    }
    assert_int_equal(launch(op, 64, 1e6F, NULL), SEGOPS_ERR_ARGUMENT);
    assert_contains(segops_last_error(), "the function's parameter 3 is short");
    assert_ok(launch(op, 64, 0, NULL));
    assert_outputs(132, 133);
}

static void a_call_on_the_default_stream_keeps_its_place(void **state) {
    (void)state;
    segops_op *op = open_op("launchers", "copy");
    CUstream stream = new_stream();
    float *later = device_alloc(sizeof got, 0);
    CUgraph graph;
    assert_ok(segops_warm(op, &(int64_t){0}, 1));
    for (int i = 0; i < 200; i++)
        assert_ok(CU(MemsetD8Async, (CUdeviceptr)y, 0, sizeof got, stream));
    assert_ok(launch(op, 0, 0, stream));
    assert_ok(CU(MemcpyDtoDAsync, (CUdeviceptr)later, (CUdeviceptr)y, sizeof got, stream));
    y = later;
    assert_outputs(100, 101);

    assert_cuda(cu_extra.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_int_equal(launch(op, 0, 0, stream), SEGOPS_ERR_ARGUMENT);
    assert_contains(segops_last_error(), "only if it is passed `stream`");
    assert_cuda(cu_extra.StreamEndCapture(stream, &graph));
    assert_cuda(cu_extra.GraphDestroy(graph));
}

static void a_call_with_a_stream_is_captured(void **state) {
    (void)state;
    segops_op *op = open_op("launchers", "deduced");
    CUstream stream = new_stream();
    CUgraph graph;
    CUgraphExec runnable;
    assert_cuda(cu_extra.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(launch(op, 64, 0, stream));
    assert_cuda(cu_extra.StreamEndCapture(stream, &graph));
    assert_outputs(0, 0);
    assert_cuda(cu_extra.GraphInstantiateWithFlags(&runnable, graph, 0));
    assert_cuda(cu_extra.GraphLaunch(runnable, stream));
    assert_outputs(104, 105);
    assert_cuda(cu_extra.GraphExecDestroy(runnable));
    assert_cuda(cu_extra.GraphDestroy(graph));
}

static void baked_steps_need_no_source_and_no_compiler(void **state) {
    (void)state;
    require_device();
    Gpu gpu;
    assert_ok(gpu_query(0, &gpu));
    const char *baked = temp_path("baked");
    Ran ran = run_shell("cd tests/gpu/data && segtune bake launchers.yaml passing.yaml --cache %s "
                        "--only \"op in ['copy', 'by_struct', 'by_map']\" --gpu \"%s\"",
                        baked, device_is_emulated() ? "h100" : gpu.name);
    assert_int_equal(ran.status, 0);
    setenv("NVCC", "/no/such/nvcc", 1);
    assert_ok(launch(open_with(NULL, baked, "copy"), 64, 0, NULL));
    assert_outputs(132, 133);
    end(NULL);
    assert_ok(launch(open_with(NULL, baked, "by_struct"), 64, 3, NULL));
    assert_outputs(7, -2, 3, 132, 64);
    unsetenv("NVCC");
}

int main(void) {
    setenv("SEGOPS_DOUBLE", "interleave", 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_compiler_lays_structs_out, end),
        cmocka_unit_test_teardown(raw_bytes_get_their_pointers, end),
        cmocka_unit_test_teardown(macros_differ_by_step_and_options_by_shape, end),
        cmocka_unit_test_teardown(a_cooperative_grid_may_just_fill_the_gpu, end),
        cmocka_unit_test_teardown(a_tensor_map_is_made_for_each_launch, end),
        cmocka_unit_test_teardown(a_failure_in_a_call_is_an_error_with_its_cause, end),
        cmocka_unit_test_teardown(a_call_on_the_default_stream_keeps_its_place, end),
        cmocka_unit_test_teardown(a_call_with_a_stream_is_captured, end),
        cmocka_unit_test_teardown(baked_steps_need_no_source_and_no_compiler, end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
