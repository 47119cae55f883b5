/* segtune init */
#include "tests/space/spaces.h"
#include "tests/support/double.h"

static const char saxpy[] =
    "extern \"C\" __global__ void saxpy(int n, float a, const float *__restrict__ in, float *y) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < n) y[i] += a * in[i];\n"
    "}\n";

static const char *contents(const char *name) { return run_shell("cat '%s'", temp_path(name)).out; }

/* The space that init writes for the source, which must read. */
static const char *drafted(const char *source) {
    Ran ran = run_shell("segtune init --force %s", temp_file("k.cu", source));
    if (ran.status)
        fail_msg("%s", ran.err);
    Space *space;
    assert_ok(space_read(temp_path("k.yaml"), NULL, &space));
    space_free(space);
    return contents("k.yaml");
}

static void an_elementwise_kernel(void **state) {
    (void)state;
    const char *text = drafted(saxpy);
    assert_contains(text, "n: {up_to: [2**16, 2**20, 2**24], max: 2**31 - 1}");
    assert_contains(
        text,
        "a: {scalar: f32, value: 2}\n  in_: {in: f32, count: n}\n  y: {inout: f32, count: n}");
    assert_contains(
        text, "args: [n, a, in_, y]\n    block: block_size\n    grid: \"ceil_div(n, block_size)\"");
    assert_null(strstr(text, "nvcc"));
}

static void it_tunes_as_it_stands(void **state) {
    (void)state;
    drafted(saxpy);
    use_double("");
    Ran ran = run_shell("segtune --space %s --only 'n <= 2**16' --cache %s", temp_path("k.yaml"),
                        temp_path("c.lmdb"));
    assert_int_equal(ran.status, 0);
    assert_contains(run_shell("segtune export %s", temp_path("c.lmdb")).out, "block_size");
}

static void its_arguments_suit_the_kernel(void **state) {
    (void)state;
    drafted("__global__ void k(size_t n, bool twice, const float4 *x, const void *more, "
            "unsigned *y) { y[0] = twice; }");
    assert_int_equal(
        run_shell("segtune --space %s --dry-run --gpu h100 --budget 1", temp_path("k.yaml")).status,
        0);
}

static void templates_in_namespaces(void **state) {
    (void)state;
    const char *text =
        drafted("namespace a { namespace b {\n"
                "template <typename T, int BLOCK = 96, bool FAST>\n"
                "__global__ void __launch_bounds__(BLOCK) scale(T *y, T *x, std::size_t count) {\n"
                "    for (size_t i = threadIdx.x; i < count; i += gridDim.x) y[i] = x[i];\n"
                "}}}\n");
    assert_contains(text, "kernel: \"a::b::scale<{dtype}, {block}, {fast}>\"");
    assert_contains(text, "block: [64, 96, 128, 256, 512, 1024]\n  fast: [0, 1]");
    assert_contains(text, "y: {inout: dtype, count: count}\n  x: {in: dtype, count: count}");
    assert_contains(text, "min(ceil_div(count, block), gpu.sms * blocks_per_sm)");
}

static void prefixed_macros(void **state) {
    (void)state;
    const char *text = drafted("__global__ void k(TUNE_DTYPE *y, long N) {\n#if TUNE_CACHED\n"
                               "y[0] = TUNE_N * TUNE_ITEMS;\n#endif\n}");
    assert_contains(text, "dtype: [f32]");
    assert_contains(text, "cached: [0, 1]\n  items: [1, 2, 4, 8]\n  block_size:");
    assert_contains(text, "ceil_div(N, block_size * items)");
}

static void several_kernels_with_guarded_macros(void **state) {
    (void)state;
    const char *text = drafted(
        "#ifndef TILE\n#define TILE 16\n#endif\n#define BLOCK_ROWS 8\ntypedef double real;\n"
        "__global__ void turn(real *y, const uchar4 x[], unsigned rows, int cols) {\n"
        "    y[blockIdx.y * TILE] = 1;\n}\n"
        "__global__ void declared(int *y);\n"
        "__global__ void opaque(Options options, int *y) { y[0] = 1; }\n"
        "__global__ void clear(unsigned long long *y) { int block_size = 0; *y = block_size; }\n");
    assert_contains(text, "macros: bare");
    assert_contains(text, "# To tune BLOCK_ROWS");
    assert_contains(text, "# opaque is left out: it takes the struct 'options' by value.");
    assert_contains(text, "y: {inout: f64, count: rows * cols}");
    assert_contains(text, "x: {in: u8, count: rows * cols * 4, align: 16}");
    assert_contains(text, "grid: [\"ceil_div(cols, TILE)\", \"ceil_div(rows, TILE)\"]");
    assert_contains(text, "- {block_size_: 256}");
    assert_contains(text, "y: {inout: u64, count: n}");
}

static void the_compiler_follows_the_source(void **state) {
    (void)state;
    static const char *const for_nvcc[] = {"#include <vector>", "int main() { return 0; }",
                                           "namespace n { extern \"C\" { void run() {} } }"};
    static const char *const for_nvrtc[] = {"#include <cuda_fp16.h>", "void declared();",
                                            "struct S { __device__ S() {} }; int a[] = {(1)};",
                                            "template <int N> __device__ int f() { return N; }",
                                            "#define BODY() { }"};
    for (size_t i = 0; i < COUNT_OF(for_nvcc); i++)
        assert_contains(drafted(format_text("%s\n%s", for_nvcc[i], saxpy)), "compiler: nvcc");
    for (size_t i = 0; i < COUNT_OF(for_nvrtc); i++)
        assert_null(strstr(drafted(format_text("%s\n%s", for_nvrtc[i], saxpy)), "nvcc"));
}

static void nothing_is_overwritten_unasked(void **state) {
    (void)state;
    const char *source = temp_file("mine.cu", saxpy);
    temp_file("mine.yaml", "my work");
    Ran ran = run_shell("segtune init %s", source);
    assert_int_equal(ran.status, 2);
    assert_contains(ran.err, "--force");
    assert_string_equal(contents("mine.yaml"), "my work");
    assert_int_equal(run_shell("segtune init %s --force -o %s", source, source).status, 2);
    assert_string_equal(contents("mine.cu"), saxpy);
}

static void the_source_is_relative_to_the_output(void **state) {
    (void)state;
    temp_file("my #1.cu", saxpy);
    json_t *result = run_json(
        "cd %s && mkdir spaces && segtune init 'my #1.cu' -o spaces/s.yaml --json", temp_path(""));
    assert_string_equal(json_string_value(json_array_get(json_object_get(result, "ops"), 0)),
                        "saxpy");
    assert_contains(contents("spaces/s.yaml"), "source: \"../my #1.cu\"");
}

static void files_without_a_kernel(void **state) {
    (void)state;
    Ran ran = run_shell("segtune init %s", temp_file("host.cu", "int main() {}"));
    assert_int_equal(ran.status, 2);
    assert_contains(ran.err, "no __global__ function");
    assert_int_equal(run_shell("test -e %s", temp_path("host.yaml")).status, 1);
    assert_int_equal(run_shell("segtune init %s", temp_path("none.cu")).status, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_elementwise_kernel),
        cmocka_unit_test(it_tunes_as_it_stands),
        cmocka_unit_test(its_arguments_suit_the_kernel),
        cmocka_unit_test(templates_in_namespaces),
        cmocka_unit_test(prefixed_macros),
        cmocka_unit_test(several_kernels_with_guarded_macros),
        cmocka_unit_test(the_compiler_follows_the_source),
        cmocka_unit_test(nothing_is_overwritten_unasked),
        cmocka_unit_test(the_source_is_relative_to_the_output),
        cmocka_unit_test(files_without_a_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
