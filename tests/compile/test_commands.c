/* What the commands and the runtime make of a compile that fails, and of arguments that differ. */
#include "runtime/compile/compile.h"
#include "tests/support/double.h"
#include "tests/support/sample_ops.h"

#include <stdlib.h>
#include <sys/stat.h>

static const char *space_of(const char *source, const char *keys) {
    temp_file("k.cu", source);
    return temp_file("s.yaml", format_text("op: o\nsource: k.cu\nargs: {y: {out: f32, count: 1}}\n"
                                           "launch: {kernel: k, args: y, grid: 1, block: 1}\n%s",
                                           keys));
}

static void a_mismatch_stops_a_dry_run_and_a_bake(void **state) {
    (void)state;
    const char *path = space_of("__global__ void k(int *y) {}", "");
    const char *refusal = "y is an array of f32, but the kernel's parameter 1 is int *";
    Ran ran = run_shell("segtune --dry-run --gpu h100 --space '%s'", path);
    assert_int_equal(ran.status, 1);
    assert_contains(ran.out, refusal);
    ran = run_shell("segtune bake '%s' --gpu h100 --cache '%s'", path, temp_path("baked"));
    assert_int_equal(ran.status, 1);
    assert_contains(ran.err, refusal);
}

/* A compile worker must know who includes a header, or it takes the first of that name. */
static void a_worker_tells_headers_of_one_name_apart(void **state) {
    (void)state;
    temp_file("n.h", "constexpr int outer = 1;");
    temp_file("sub/n.h", "constexpr int inner = 2;");
    temp_file("sub/all.h", "#include \"n.h\"");
    const char *path = space_of("#include \"n.h\"\n#include \"sub/all.h\"\n"
                                "__global__ void k(float *y) { *y = outer + inner; }",
                                "");
    assert_int_equal(run_shell("segtune --dry-run --gpu h100 --space '%s'", path).status, 0);
}

static void a_killed_worker_rejects_no_candidate(void **state) {
    (void)state;
    const char *path =
        space_of("__device__ int double_compile_killed;\n__global__ void k(float *y) {}", "");
    Ran ran = run_shell("segtune --dry-run --gpu h100 --space '%s'", path);
    assert_int_equal(ran.status, 1);
    assert_contains(ran.err, "the compiler was ended (Killed)");
    assert_string_equal(ran.out, "");
}

static void the_runtime_tries_again_once_the_machine_is_well(void **state) {
    (void)state;
    require_device();
    const char *path = space_of("__global__ void k(float *y) {}", "compiler: nvcc");
    segops *handle;
    segops_op *op;
    segops_options options = {sizeof options, .spaces = (const char *[]){path, NULL}};
    assert_ok(segops_open(&options, &handle));
    assert_ok(segops_find(handle, "o", &op));
    assert_ok(compiler_version(COMPILER_NVCC, &(int){0}));
    const char *host =
        temp_file("bin/g++", "#!/bin/sh\necho No space left on device >&2\nexit 1\n");
    assert_int_equal(chmod(host, 0700), 0);
    setenv("NVCC_CCBIN", host, 1);
    assert_refused(segops_warm(op, NULL, 0), SEGOPS_ERR_IO, "No space left");
    temp_file("bin/g++", "#!/bin/sh\nexit 1\n");
    assert_int_equal(chmod(host, 0700), 0);
    assert_refused(segops_warm(op, NULL, 0), SEGOPS_ERR_NO_COMPILER, "does not work");
    unsetenv("NVCC_CCBIN");
    assert_ok(segops_warm(op, NULL, 0));
    segops_close(handle);
}

int main(void) {
    use_double("");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mismatch_stops_a_dry_run_and_a_bake),
        cmocka_unit_test(a_worker_tells_headers_of_one_name_apart),
        cmocka_unit_test(a_killed_worker_rejects_no_candidate),
        cmocka_unit_test(the_runtime_tries_again_once_the_machine_is_well),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
