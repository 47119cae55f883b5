/* Where the toolkit is looked for. A made-up library stands in, so no real one is found first. */
#include "runtime/cuda/toolkit.h"
#include "tests/compile/compiling.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

/* As a child: prints the file that toolkit_open() takes for a driver's major version. */
static int print_choice(const char *major) {
    toolkit_limit_major((int)strtol(major, NULL, 10));
    void *library = toolkit_open("madeup");
    struct link_map *module = NULL;
    if (library)
        dlinfo(library, RTLD_DI_LINKMAP, &module);
    puts(module ? module->l_name : segops_last_error());
    return 0;
}

static int make_folders(void **state) {
    (void)state;
    return run_shell("cd %s && cc -shared -xc /dev/null -o lib.so && "
                     "put() { mkdir -p $1 && cp lib.so $1/libmadeup.so.$2; } && "
                     "put home/extras/CUPTI/lib64 13 && put old/lib 12 && "
                     "put site/nvidia/cu13/lib 13 && put site/nvidia/cuda_madeup/lib 12 && "
                     "put new/nvidia/cu13/lib 13 && mkdir site/segops site/other new/segops && "
                     "for to in site/segops site/other new/segops; do cp %s $to/probe; done",
                     temp_path(""), build_path("tests/compile/test_toolkit"))
        .status;
}

static const char *choice(const char *command) {
    return run_shell("cd %s && %s", temp_path(""), command).out;
}

static void libraries_are_found_in_toolkits_and_wheels(void **state) {
    (void)state;
    assert_contains(choice("CUDA_HOME=home site/other/probe 0"), "home/extras/CUPTI/lib64/");
    assert_contains(choice("CUDA_PATH=old site/other/probe 0"), "old/lib/libmadeup.so.12");
    assert_contains(choice("LD_LIBRARY_PATH=old/lib:$LD_LIBRARY_PATH site/segops/probe 12"),
                    "old/lib/");
    assert_contains(choice("new/segops/probe 0"), "nvidia/cu13/lib/libmadeup.so.13");
    assert_contains(choice("site/other/probe 0"), "MADEUP was not found");
}

static void an_old_driver_rules_out_a_new_toolkit(void **state) {
    (void)state;
    assert_contains(choice("site/segops/probe 12"), "cuda_madeup/lib/libmadeup.so.12");
    assert_contains(choice("new/segops/probe 12"), "this driver is too old for 13");
}

static void an_override_is_all_that_is_tried(void **state) {
    (void)state;
    assert_string_equal(choice("SEGOPS_MADEUP=./lib.so site/segops/probe 0"), "./lib.so\n");
    assert_contains(choice("SEGOPS_MADEUP=./gone.so site/segops/probe 0"),
                    "the file that SEGOPS_MADEUP names: ./gone.so");
}

static void a_missing_nvrtc_is_reported_and_sought_again(void **state) {
    (void)state;
    const char *chosen = getenv("SEGOPS_NVRTC");
    chosen = format_text("%s", chosen ? chosen : "");
    int version;
    setenv("SEGOPS_NVRTC", temp_path("lib.so"), 1);
    assert_int_equal(compiler_version(COMPILER_NVRTC, &version), SEGOPS_ERR_NO_COMPILER);
    assert_contains(segops_last_error(), "lacks nvrtcVersion");
    setenv("SEGOPS_NVRTC", chosen, 1);
    assert_ok(compiler_version(COMPILER_NVRTC, &version));
    assert_in_range(version, 12000, 13990);
    toolkit_limit_major(11);
    assert_int_equal(compiler_version(COMPILER_NVRTC, &version), SEGOPS_ERR_NO_COMPILER);
    assert_int_equal(compiler_version(COMPILER_NVCC, &version), SEGOPS_ERR_NO_COMPILER);
    toolkit_limit_major(0);
}

static void compiling_leaves_the_driver_alone(void **state) {
    (void)state;
    Source source = source_of(COMPILER_NVRTC, "__global__ void k() {}");
    compile_kernel((CompileRequest){.source = &source}, "k");
    assert_null(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libraries_are_found_in_toolkits_and_wheels),
        cmocka_unit_test(an_old_driver_rules_out_a_new_toolkit),
        cmocka_unit_test(an_override_is_all_that_is_tried),
        cmocka_unit_test(a_missing_nvrtc_is_reported_and_sought_again),
        cmocka_unit_test(compiling_leaves_the_driver_alone),
    };
    return argc > 1 ? print_choice(argv[1]) : cmocka_run_group_tests(tests, make_folders, NULL);
}
