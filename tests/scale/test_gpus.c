/* GPUs that are not in our table, or that NVML tells little of. */
#include "runtime/cuda/gpu.h"
#include "tests/support/double.h"
#include "tests/support/project.h"
#include "tests/support/sample_ops.h"
#include "tuner/store/gpu_list.h"

#include <string.h>

#define TUNE "segtune --space twice.yaml --cache c"

/* Its source compiles only with the double's 16 KiB of L2. */
static void a_bake_uses_the_limits_that_the_records_keep(void **state) {
    (void)state;
    use_double("");
    project_run(0, "echo 'let: {l2: gpu.l2_bytes}' >>twice.yaml && "
                   "echo 'static_assert(TUNE_L2 == 16384, \"guessed\");' >>twice.cu && " TUNE
                   " && segtune export c >lines && segtune import lines --cache copy");
    Ran baked = project_run(0, "segtune bake twice.yaml --cache copy");
    assert_null(strstr(baked.err, "guess"));
    Ran old = project_run(1, "sed 's/,\"limits\".*/}/' lines >old && "
                             "segtune import old --cache c && segtune bake twice.yaml --cache c");
    assert_contains(old.err, "the records of Test Double lack its limits");
    project_run(0, TUNE " --refresh && segtune bake twice.yaml --cache c");
}

static void measured_limits_replace_a_guess_in_either_order(void **state) {
    (void)state;
    Gpu real;
    Buffer limits = {0};
    assert_ok(gpu_by_record("New GPU", 90, 7, "", &real));
    real.l2_bytes = 12345;
    gpu_print_limits(&real, &limits);
    Record records[2] = {{.gpu = "New GPU", .cc = 90, .sms = 7, .limits = ""}};
    records[1] = records[0];
    records[1].limits = limits.data;
    for (int first = 0; first < 2; first++) {
        GpuList list = {0};
        assert_ok(gpu_list_add_record(&list, &records[first]));
        assert_ok(gpu_list_add_record(&list, &records[!first]));
        assert_int_equal(list.count, 1);
        assert_int_equal(list.all[0].l2_bytes, 12345);
        free(list.all);
    }
    buffer_free(&limits);
}

static void limits_come_back_whole_or_are_refused(void **state) {
    (void)state;
    Gpu gpu, back;
    Buffer text = {0};
    assert_ok(gpu_by_name("l4", &gpu));
    gpu_print_limits(&gpu, &text);
    assert_ok(gpu_by_record(gpu.name, 120, gpu.sms + 1, text.data, &back));
    assert_true(back.l2_bytes == gpu.l2_bytes && back.memory_bytes == gpu.memory_bytes &&
                back.shared_per_block == gpu.shared_per_block && !back.is_guessed);
    assert_refused(gpu_by_record("g", 90, 1, "shared_per_block=0", &back), SEGOPS_ERR_CACHE,
                   "lack a valid shared_per_block");
    buffer_free(&text);
}

static void newer_architectures_have_their_own_limits(void **state) {
    (void)state;
    Gpu gpu;
    assert_ok(gpu_by_identity("g", 107, 1, &gpu));
    assert_true(gpu.threads_per_sm == 1024 && gpu.blocks_per_sm == 16);
    assert_ok(gpu_by_identity("g", 110, 1, &gpu));
    assert_true(gpu.threads_per_sm == 1536 && gpu.blocks_per_sm == 24);
}

static void a_mig_slice_is_watched(void **state) {
    (void)state;
    use_double("mig,shared_gpu");
    Ran ran = project_run(0, TUNE " >&2 && segtune export c");
    assert_contains(ran.out, "\"warning\":\"shared\"");
    assert_null(strstr(ran.err, "cannot be checked"));
}

static void a_check_that_cannot_run_says_so(void **state) {
    (void)state;
    use_double("no_nvml");
    assert_contains(project_run(0, TUNE).err,
                    "cannot be checked for throttling or other processes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        project_test(a_bake_uses_the_limits_that_the_records_keep),
        cmocka_unit_test(measured_limits_replace_a_guess_in_either_order),
        cmocka_unit_test(limits_come_back_whole_or_are_refused),
        cmocka_unit_test(newer_architectures_have_their_own_limits),
        project_test(a_mig_slice_is_watched),
        project_test(a_check_that_cannot_run_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
