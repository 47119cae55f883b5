#include "tests/compile/compiling.h"

#define KERNELS "tests/compile/data/kernels"
#define HUNGRY "void lib::hungry<66>(float*, int)"

static void a_66_register_kernel_is_refused_at_1024_threads_on_a_v100(void **state) {
    (void)state;
    Ran ran = run_shell("segtune audit " KERNELS ".sm_70.cubin --block 1024 --gpu v100");
    assert_int_equal(ran.status, 1);
    assert_contains(ran.out, "FAILS        66            0           896  " HUNGRY "\n");
    assert_contains(ran.out, "66 registers (allocated as 72) x 1024 threads > 65536");
    assert_contains(ran.out, "ok           64            0          1024  void lib::hungry<64>");
    assert_contains(ran.out, "FAILS        12          400           256  bounded\n");
    assert_contains(ran.out, "2 of 4 kernels would fail");
    assert_null(strstr(ran.out, "ESTIMATE"));
}

static void json_lists_every_kernel(void **state) {
    (void)state;
    json_t *audit = run_json("segtune audit " KERNELS ".cu --block 256 --gpu h100 --json"), *kernel;
    assert_int_equal(json_array_size(json_object_get(audit, "kernels")), 4);
    size_t i;
    json_int_t largest = 0;
    json_array_foreach(json_object_get(audit, "kernels"), i, kernel) {
        assert_true(json_is_true(json_object_get(kernel, "fits")));
        assert_true(json_is_false(json_object_get(kernel, "estimate")));
        if (strcmp(json_string_value(json_object_get(kernel, "name")), HUNGRY) == 0)
            largest = json_integer_value(json_object_get(kernel, "largest_block"));
    }
    assert_int_equal(largest, 896);
}

static void figures_for_another_target_are_labelled(void **state) {
    (void)state;
    int oldest;
    assert_ok(compiler_oldest_target(COMPILER_NVCC, &oldest));
    Ran ran = run_shell("segtune audit " KERNELS ".cu --block 1024 --gpu v100");
    assert_int_equal(ran.status, 1);
    assert_contains(ran.out, "896  " HUNGRY);
    assert_int_equal(strstr(ran.out, "ESTIMATE") && strstr(ran.out, "CUDA 12"), oldest > 70);
    ran = run_shell("segtune audit " KERNELS ".sm_70.cubin --block 256 --gpu h100");
    assert_contains(ran.out, "ESTIMATE from code for sm_70, not sm_90");
}

static void several_files_share_the_options_for_nvcc(void **state) {
    (void)state;
    temp_file("my src/own.h", "#define OWN 32\n");
    temp_file("inc/far.h", "#define FAR 64\n");
    temp_file("my src/a.cu", "\xef\xbb\xbf#include \"own.h\"\r\n#include <far.h> // caf\xe9\r\n"
                             "__global__ void __launch_bounds__(OWN + FAR + MORE) a() {}\r\n");
    temp_file("b.cu", "__global__ void __launch_bounds__(MORE) b() {}\n");
    Ran ran = run_shell("cd %s && segtune audit 'my src/a.cu' b.cu --block 200 --gpu a100 -- "
                        "-I inc -DMORE=128",
                        temp_path(""));
    assert_contains(ran.out, "224  a()\n");
    assert_contains(ran.out, "b.cu: 200 threads > the kernel's launch bounds of 128");
}

static void a_source_may_be_utf16(void **state) {
    (void)state;
    require_tool("nvcc");
    temp_file("wide/name.h", "#define NAME in_utf16\n");
    const char *plain =
        temp_file("wide/plain.cu", "#include \"name.h\"\n__global__ void NAME() {}");
    const char *wide = temp_path("wide/wide.cu");
    Ran ran = run_shell("iconv -t UTF-16 '%s' >'%s' && segtune audit '%s' --block 256 --gpu h100",
                        plain, wide, wide);
    assert_int_equal(ran.status, 0);
    assert_contains(ran.out, "in_utf16");
}

static void bad_input_is_named(void **state) {
    (void)state;
    const char *usual = "--block 32 --gpu a100";
    const struct {
        const char *file, *options;
        int status;
        const char *cause;
    } cases[] = {
        {KERNELS ".cu", "--gpu a100", 2, "needs a file, --block N and --gpu NAME"},
        {KERNELS ".cu", "--block 0 --gpu a100", 2, "--block takes a whole number"},
        {KERNELS ".cu", "--block 32 --gpu a10000", 2, "h100"},
        {"missing.cu", usual, 2, "cannot read missing.cu"},
        {build_path("segtune"), usual, 2, "not a cubin"},
        {temp_file("none.cu", "template <int> __global__ void k() {}"), usual, 2, "instantiates"},
        {temp_file("wrong.cu", "\nnonsense;\n"), usual, 1, "wrong.cu(2): error"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Ran ran = run_shell("segtune audit %s %s", cases[i].file, cases[i].options);
        assert_contains(ran.err, cases[i].cause);
        assert_int_equal(ran.status, cases[i].status);
    }
    assert_contains(run_shell("NVCC=/missing segtune audit " KERNELS ".cu %s", usual).err,
                    "NVCC names /missing");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_66_register_kernel_is_refused_at_1024_threads_on_a_v100),
        cmocka_unit_test(json_lists_every_kernel),
        cmocka_unit_test(figures_for_another_target_are_labelled),
        cmocka_unit_test(several_files_share_the_options_for_nvcc),
        cmocka_unit_test(bad_input_is_named),
        cmocka_unit_test(a_source_may_be_utf16),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
