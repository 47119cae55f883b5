/* The same kernels, with the same expectations, on a GPU and on the emulator that stands for it. */
#include "tests/support/module.h"

static const char *const source = "tests/double/data/kernels.cu";

static CUfunction kernel(const char *name) {
    require_device();
    return module_function(source, name);
}

static void require_clusters(void) {
    int major;
    require_device();
    assert_ok(CU(DeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    if (major < 9)
        skip_without("a GPU with clusters");
}

static void test_constants_reach_a_kernel(void **state) {
    (void)state;
    CUfunction scale = kernel("scale");
    CUdeviceptr factors;
    size_t bytes;
    assert_ok(CU(LibraryGetGlobal, &factors, &bytes, module_load(source), "factors"));
    assert_int_equal(bytes, 8);
    device_write((void *)factors, (int[]){3, 1}, bytes);
    int n = 1000, *x = device_counting(n), *y = device_alloc(n * sizeof *y, 0);
    assert_cuda(launch_1d(scale, 8, 128, 0, NULL, PARAMS(&n, &x, &y)));
    assert_int_equal(device_int(y + 999), 2998);
    device_free_all();
}

static void test_a_template_sums_by_shuffles_and_barriers(void **state) {
    (void)state;
    CUfunction sum = kernel("_Z3sumIyEviPKiPT_");
    int n = 1000000, *x = device_counting(n);
    uint64_t result = 0, *total = device_upload(&result, sizeof result, 0);
    assert_cuda(launch_1d(sum, n / 1024 + 1, 1024, 0, NULL, PARAMS(&n, &x, &total)));
    device_read(&result, total, sizeof result);
    assert_int_equal(result, (uint64_t)n * (n - 1) / 2);
    device_free_all();
}

static void test_dynamic_shared_memory_in_three_dimensions(void **state) {
    (void)state;
    enum { THREADS = 5 * 7 * 3, COUNT = 6 * THREADS };
    CUfunction reverse = kernel("reverse");
    int *x = device_counting(COUNT), host[COUNT];
    assert_ok(CU(LaunchKernel, reverse, 2, 3, 1, 5, 7, 3, 4 * THREADS, NULL, PARAMS(&x), NULL));
    device_read(host, x, sizeof host);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(host[i], i - i % THREADS + THREADS - 1 - i % THREADS);
    device_free_all();
}

static void test_a_cluster_shares_its_memory(void **state) {
    (void)state;
    require_clusters();
    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                 .value.clusterDim = {4, 1, 1}};
    CUlaunchConfig config = {8, 1, 1, 96, 1, 1, 4, NULL, &cluster, 1};
    int host[8], *counts = device_alloc(sizeof host, 0);
    assert_ok(CU(LaunchKernelEx, &config, kernel("count_in_cluster"), PARAMS(&counts), NULL));
    device_read(host, counts, sizeof host);
    for (int i = 0; i < 8; i++)
        assert_int_equal(host[i], (4 - i % 4) * 96 * 1001);
    device_free_all();
}

static void test_a_warp_can_wait_for_a_later_one(void **state) {
    (void)state;
    CUfunction hand_over = kernel("hand_over");
    int *flag = device_upload((int[]){0, 0}, 8, 0);
    assert_cuda(launch_1d(hand_over, 1, 128, 0, NULL, PARAMS(&flag)));
    assert_int_equal(device_int(flag + 1), 42);
    device_free_all();
}

static void test_collectives_and_arithmetic(void **state) {
    (void)state;
    require_device();
    int one = 1, *failed_line = device_upload(&(int){0}, sizeof(int), 0);
    assert_cuda(launch_1d(kernel("collectives"), 1, 80, 0, NULL, PARAMS(&failed_line)));
    assert_cuda(launch_1d(kernel("arithmetic"), 1, 1, 0, NULL, PARAMS(&one, &failed_line)));
    if (device_int(failed_line))
        fail_msg("%s:%d does not hold", source, device_int(failed_line));
    device_free_all();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_constants_reach_a_kernel),
        cmocka_unit_test(test_a_template_sums_by_shuffles_and_barriers),
        cmocka_unit_test(test_dynamic_shared_memory_in_three_dimensions),
        cmocka_unit_test(test_a_cluster_shares_its_memory),
        cmocka_unit_test(test_a_warp_can_wait_for_a_later_one),
        cmocka_unit_test(test_collectives_and_arithmetic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
