/* Which architecture a kernel is compiled for. */
#include "tests/tuner/tuning.h"

#define WGMMA "asm volatile(\"wgmma.fence.sync.aligned;\");"
#define SETMAXNREG "asm volatile(\"setmaxnreg.inc.sync.aligned.u32 64;\");"
#define ONLY_90 "static_assert(__CUDA_ARCH__ == 900, \"\");"
#define ONLY_80 "static_assert(__CUDA_ARCH__ == 800, \"\");"

static Ran dry_run(const char *body, const char *keys, const char *gpu) {
    temp_file("k.cu", format_text("extern \"C\" __global__ void k(float *y) { %s *y = 1; }", body));
    const char *space =
        temp_file("k.yaml", format_text("op: k\nsource: k.cu\nargs: {y: {out: f32, count: 1}}\n"
                                        "launch: {kernel: k, args: [y], block: 128, grid: 1}\n%s\n",
                                        keys));
    return run_shell("segtune --space %s --dry-run --gpu %s", space, gpu);
}

static void hopper_instructions_need_no_option(void **state) {
    (void)state;
    assert_contains(dry_run(WGMMA, "", "h100").out, "1 fit");
    assert_contains(dry_run(SETMAXNREG, "", "h100").out, "1 fit");
    assert_contains(dry_run(SETMAXNREG, "compiler: nvcc", "h100").out, "1 fit");
    assert_contains(dry_run(SETMAXNREG, "", "b200").out, "1 fit");
    assert_fails(dry_run(WGMMA, "", "a100"), 1, "not supported on .target 'sm_80'");
    assert_fails(dry_run(WGMMA, "", "b200"), 1, "not supported on .target 'sm_100a'");
}

static void gencode_chooses_among_its_targets(void **state) {
    (void)state;
    const char *both = "options: [-gencode, 'arch=compute_80,code=sm_80', "
                       "'--generate-code=arch=compute_90a,code=[sm_90a,compute_90a]']";
    assert_contains(dry_run(ONLY_90 WGMMA, both, "h100").out, "1 fit");
    assert_contains(dry_run(ONLY_80, both, "a100").out, "1 fit");
    assert_contains(
        dry_run(ONLY_90, "options: ['-gencode=arch=compute_80,code=compute_80']", "h100").out,
        "1 fit");
    assert_contains(dry_run(ONLY_90, "options: [-arch=native]", "h100").out, "1 fit");
}

static void specific_code_reaches_no_other_architecture(void **state) {
    (void)state;
    assert_fails(dry_run("", "options: [-arch=sm_90a]", "b200"), 1,
                 "code for sm_90a does not run on sm_100");
}

static void static_shared_memory_is_a_resource(void **state) {
    (void)state;
    const char *body = "__shared__ volatile float s[16384]; s[threadIdx.x] = *y; y[1] = s[5];";
    assert_fails(dry_run(body, "", "a100"), 1,
                 "out of resources: 65536 bytes of static shared memory > 49152");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hopper_instructions_need_no_option),
        cmocka_unit_test(gencode_chooses_among_its_targets),
        cmocka_unit_test(specific_code_reaches_no_other_architecture),
        cmocka_unit_test(static_shared_memory_is_a_resource),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
