/* segtune init */
#include "runtime/space/marks.h"
#include "tests/space/spaces.h"
#include "tests/support/double.h"

static const char saxpy[] =
    "extern \"C\" __global__ void saxpy(int n, float a, const float *__restrict__ in, float *y) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < n) y[i] += a * in[i];\n"
    "}\n";

static const char *contents(const char *name) { return run_shell("cat '%s'", temp_path(name)).out; }

/* The draft without its comments, and with "?" for each mark. */
static const char *drafted_with(const char *source, const char *options) {
    require_tool("nvcc");
    temp_file("k.cu", source);
    Ran ran = run_shell("cd %s && segtune init --force k.cu %s >&2 && "
                        "sed -e 's/  *#.*//; /^#/d; /^$/d; s/" FILL_IN "/?/g' k.yaml",
                        temp_path(""), options);
    if (ran.status)
        fail_msg("%s", ran.err);
    return ran.out;
}

static const char *drafted(const char *source) { return drafted_with(source, ""); }

/* NVRTC compiles these quickly, as it does not see the host code. */
static const char *drafted_launch(const char *host) {
    return drafted(format_text("__global__ void k(float *y, int n) { y[0] = n; }\n"
                               "#ifndef __CUDACC_RTC__\n%s\n#endif\n",
                               host));
}

/* Gives the marks of the last draft these values, in order. */
static void fill(const char *const *values) {
    const char *text = contents("k.yaml");
    for (; *values; values++)
        text = edited(text, FILL_IN, *values);
    temp_file("k.yaml", text);
}

static void assert_compiles(void) {
    Ran ran = run_shell("segtune --space %s --dry-run --gpu h100 --json", temp_path("k.yaml"));
    if (ran.status || strstr(ran.out, "\"reason\""))
        fail_msg("%s%s", ran.out, ran.err);
}

static void a_signature_tells_only_types(void **state) {
    (void)state;
    assert_string_equal(drafted(saxpy),
                        "op: saxpy\nsource: \"k.cu\"\nshape:\n  n: ?\nparams:\n"
                        "args:\n  a: {scalar: f32, value: ?}\n"
                        "  in_2: {in: f32, count: ?}\n  y: {inout: f32, count: ?}\n"
                        "launch:\n  - kernel: \"saxpy\"\n    args: [n, a, in_2, y]\n"
                        "    block: ?\n    grid: ?\n");
}

static void a_draft_is_refused_until_it_is_filled_in(void **state) {
    (void)state;
    drafted(saxpy);
    use_double("");
    static const char *const commands[] = {"check", "--cache c --space",
                                           "--dry-run --gpu h100 --space"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        Ran ran = run_shell("cd %s && segtune %s k.yaml", temp_path(""), commands[i]);
        assert_int_equal(ran.status, 2);
        assert_contains(ran.err, "k.yaml:9:6: this is a draft; replace each <fill in>:\n"
                                 "  line 9: shape.n\n  line 18: args.a.value\n");
        assert_contains(ran.err, ": launch.grid\n");
    }
    segops_options options = SEGOPS_INIT(segops_options);
    options.spaces = (const char *[]){temp_path("k.yaml"), NULL};
    segops *handle;
    assert_int_equal(segops_open(&options, &handle), SEGOPS_ERR_SPACE);
    fill(WORDS("1000", "2", "n", "n", "threads", "\"ceil_div(n, threads)\""));
    temp_file("k.yaml", edited(contents("k.yaml"), "params:\n", "params:\n  threads: [64, 32]\n"));
    json_t *tuned = run_json("cd %s && segtune --space k.yaml --cache c --json", temp_path(""));
    assert_int_equal(json_integer_value(json_object_get(tuned, "trials")), 2);
}

static void a_long_list_of_marks_is_cut_short(void **state) {
    (void)state;
    const char *text = "x-note: " FILL_IN "\nops:\n";
    for (int i = 0; i < 200; i++)
        text = format_text("%s  op%d: {source: " FILL_IN "}\n", text, i);
    assert_contains(refusal_of(text), "do not want:\n  line 3: ops.op0.source\n");
    assert_contains(refusal_of(text), " more");
}

static void types_come_from_the_compiler(void **state) {
    (void)state;
    const char *text = drafted(
        "#include <cuda_fp16.h>\n#if 2 > 3\ntypedef float real;\n__global__ void dead(int *y) {}\n"
        "#else\ntypedef __half real;\n#endif\nusing Input = const real *;\nenum Mode { FAST };\n"
        "struct Pair { int a, b; };\n"
        "__global__ void k(Input x, const uchar4 v[], decltype(1.0) *y, bool twice, Mode mode,\n"
        "                  void *raw, Pair pair) {}\n");
    assert_contains(text, "op: k\n");
    assert_contains(text, "  x: {in: f16, count: ?}\n  v: {in: uchar4, count: ?}\n"
                          "  y: {inout: f64, count: ?}\n  twice: {scalar: bool, value: ?}\n"
                          "  raw: {inout: ?, count: ?}\n");
    assert_contains(text, "v: {uniform: [?, ?]}");
    assert_contains(text, "      - mode\n      - raw\n      - ?\n");
    fill(WORDS("0", "8", "8", "8", "true", "u8", "8", "0", "9", "{struct: Pair, fields: {a: 1}}",
               "1", "1"));
    assert_compiles();
}

static void kernels_that_macros_make(void **state) {
    (void)state;
    assert_contains(
        drafted("#define MAKE(name, T) __global__ void name(T *y) {}\nMAKE(wide, double)"),
        "op: wide\nsource: \"k.cu\"\nparams:\nargs:\n  unnamed: {inout: f64, count: ?}");
}

static void a_template_keeps_its_defaults(void **state) {
    (void)state;
    const char *text = drafted(
        "namespace a { namespace b { enum Mode { SLOW, FAST };\n"
        "template <typename T, int ROWS, int BLOCK = 96, bool STORE = true, Mode M = FAST>\n"
        "__global__ void __launch_bounds__(BLOCK) scale(T *y, const float *x, T a) {}}}\n");
    assert_contains(text, "shape:\n  T: [?]\nparams:\n  ROWS: [?]\n  BLOCK: [96]\n");
    assert_contains(text, "y: {inout: T, count: ?}\n  x: {in: f32, count: ?}\n  a: {scalar: T,");
    assert_contains(text, "kernel: \"a::b::scale<{T}, {ROWS}, {BLOCK}, true>\"");
    fill(WORDS("f64", "2", "8", "8", "1", "BLOCK", "1"));
    assert_compiles();
}

static void a_type_that_an_open_value_decides_is_marked(void **state) {
    (void)state;
    assert_contains(
        drafted("#if TUNE_WIDE\ntypedef double real;\n#else\ntypedef float real;\n#endif\n"
                "__global__ void k(real *y, const short *x) {}"),
        "y: {inout: ?, count: ?}\n  x: {in: i16,");
}

static void the_files_own_instance_is_taken(void **state) {
    (void)state;
    const char *text = drafted(
        "template <class T, int N, bool FAST = true> __global__ void k(T *y, int n) {}\n"
        "template <int N> void run(short *y, int n) { k<short, N, false><<<n / N, N>>>(y, n); }\n"
        "int main() { run<2 * 32>(nullptr, 128); }\n");
    assert_contains(text, "compiler: nvcc\nshape:\n  n: ?\nparams:\n  N: [64]\n");
    assert_contains(text, "y: {inout: i16,");
    assert_contains(
        text, "\"k<short, {N}, false>\"\n    args: [y, n]\n    block: N\n    grid: \"n // N\"");
}

static void macros_that_the_source_leaves_open(void **state) {
    (void)state;
    const char *text = drafted("#ifndef TILE\n#define TILE 24\n#endif\ntypedef TUNE_DTYPE real;\n"
                               "__global__ void k(real *y, const float *x) {\n"
                               "    y[0] = x[TUNE_ITEMS * TILE * block_size_x];\n}");
    assert_contains(
        text, "shape:\n  dtype: [?]\nparams:\n  items: [?]\n  block_size_x: [?]\n  TILE: [24]\n");
    assert_contains(text, "y: {inout: dtype, count: ?}\n  x: {in: f32,");
    assert_contains(text, "defines: {block_size_x: block_size_x, TILE: TILE}");
    fill(WORDS("f32", "1, 2", "32", "1", "4096", "block_size_x", "1"));
    assert_compiles();
}

static void launches_are_translated(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"void f(float *y, int rows, int c) { k<<<rows, 128>>>(y, c); }",
         "args: [y, c]\n    block: 128\n    grid: rows\n"},
        {"#define UP(a, b) ((a) + b - 1) / b\nvoid f(float *y, int n) { k<<<UP(n * 2, 0x40u), "
         "64>>>(y, n); }",
         "grid: \"((n * 2) + 64 - 1) // 64\""},
        {"template <class T> T up(T a, T b) { return (a + b - 1) / b; }\n"
         "void f(float *y, int n, int t) { k<<<2 * up(n, t), t, t * sizeof(float), s>>>(y, n); }",
         "block: t\n    grid: \"2 * ((n + t - 1) // t)\"\n    shared: \"t * 4\""},
        {"const int W = 16;\nvoid f(float *y, int n) { dim3 b(W, 4), g = dim3(n / b.x, b.z);\n"
         "k<<<g, b, 0>>>(y, (int)n); }",
         "block: [W, 4]\n    grid: [\"n // W\", 1]\n"},
        {"void f(float *y) { int n = 500, t = 64; { int t; } k<<<std::min(n, 8), t>>>(y, n); }",
         "shape:\n  n: 500\nparams:\n  t: [64]\n"},
        {"void f(float *y, int b, int t) { const int n = b * t; k<<<n, 1>>>(y, n); }",
         "shape:\n  b: ?\n  t: ?\nparams:\nlet:\n  n: \"b * t\"\n"},
        {"void f(float *y) { int n = atoi(s); k<<<n / 2, 1>>>(y, n); }", "  n: ?\n"},
        {"void f(float *y) {\n#if 0\nk<<<9, 9>>>(y, 9);\n#endif\nk<<<1, 2>>>(y, 3); k<<<1, 2>>>(y, "
         "3); }",
         "args: [y, 3]\n    block: 2\n    grid: 1\n"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(drafted_launch(cases[i][0]), cases[i][1]);
}

static void a_grid_that_is_not_certain_is_marked(void **state) {
    (void)state;
    // NOLINTBEGIN(bugprone-suspicious-missing-comma)
    static const char *const cases[] = {
        "void f(float *y, int n) { int g = 4; if (n > 9) g = 8; k<<<g, 1>>>(y, n); }",
        "void f(float *y, int n) { int g = 4; occupancy(&g); k<<<g, 1>>>(y, n); }",
        "void set(int &g) { g = 8; }\nvoid f(float *y, int n) { int g = 4; set(g); k<<<g, 1>>>(y, "
        "n); }",
        "void f(float *y, int n) { int g = n / 2; n *= 2; k<<<g, 1>>>(y, n); }",
        "void f(float *y, int n) { dim3 g(n); g.y = 2; k<<<g, 1>>>(y, n); }",
        "void f(float *y, int n) { float part = 3; k<<<n / part * 3, 1>>>(y, n); }",
        "void f(float *y, int n) { k<<<ceil(n / 256.0), 1>>>(y, n); }",
        "void f(float *y, int n) { k<<<n > 9 ? 1 : 2, 1>>>(y, n); }",
        "void f(float *y, int n) { if (n == 1) k<<<1, 1>>>(y, n); else k<<<n / 2, 1>>>(y, n); }",
        "int g = 4;\nvoid f(float *y, int n) { k<<<g, 1>>>(y, n); }",
        "#if A\n#define G 1\n#else\n#define G 2\n#endif\nvoid f(float *y) { k<<<G, 1>>>(y, 1); }",
        "void f(float *y) {\n#if !A\nconst int g = 1;\n#else\nconst int g = 2;\n#endif\nk<<<g, "
        "1>>>(y, 1); }",
        "#define G (G + G)\nvoid f(float *y) { k<<<G, 1>>>(y, 1); }"};
    // NOLINTEND(bugprone-suspicious-missing-comma)
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(drafted_launch(cases[i]), "grid: ?\n");
}

static void what_the_host_sets_up_is_marked(void **state) {
    (void)state;
    const char *text = drafted("__constant__ float taps[4], unused[4];\n"
                               "__device__ float tap() { return taps[0]; }\n"
                               "__global__ void k(const float *x) {\n"
                               "    extern __shared__ float s[];\n    s[0] = tap();\n}\n");
    assert_contains(text,
                    "count: ?}\n  taps: {constant: ?, count: ?, symbol: taps}\n  result: ?\n");
    assert_contains(text, "shared: ?\n");
}

static void an_overload_has_no_name(void **state) {
    (void)state;
    const char *text = drafted("__global__ void k(int *y) {}\n__global__ void k(float *y) {}\n"
                               "__global__ void other(short *y) {}\n");
    assert_contains(text, "  k_2:\n    params:\n    args:\n      y: {inout: ?, count: ?}\n"
                          "    launch:\n      - kernel: ?\n");
    assert_contains(text, "y: {inout: i16,");
}

static void the_options_of_a_build(void **state) {
    (void)state;
    static const char source[] = "#include <real.h>\n__global__ void k(real *y, int n) {}\n";
    assert_contains(drafted(source),
                    "compiler: ?\nshape:\n  n: ?\nparams:\nargs:\n  y: {inout: ?,");
    assert_contains(contents("k.yaml"), "real.h: No such file");
    run_shell("mkdir '%s'", temp_path("my headers"));
    temp_file("my headers/real.h", "typedef REAL real;");
    const char *text = drafted_with(source, "-- -I 'my headers' -DREAL=double");
    assert_contains(text, "options: [\"-Imy headers\", \"-DREAL=double\"]\nshape:");
    assert_contains(text, "y: {inout: f64,");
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
    assert_int_equal(json_integer_value(json_object_get(result, "marks")), 6);
    assert_contains(contents("spaces/s.yaml"), "source: \"../my #1.cu\"");
}

static void files_without_a_kernel(void **state) {
    (void)state;
    require_tool("nvcc");
    Ran ran = run_shell("segtune init %s", temp_file("host.cu", "int main() {}"));
    assert_int_equal(ran.status, 2);
    assert_contains(ran.err, "no __global__ function");
    assert_int_equal(run_shell("test -e %s", temp_path("host.yaml")).status, 1);
    assert_int_equal(run_shell("segtune init %s", temp_path("none.cu")).status, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_signature_tells_only_types),
        cmocka_unit_test(a_draft_is_refused_until_it_is_filled_in),
        cmocka_unit_test(a_long_list_of_marks_is_cut_short),
        cmocka_unit_test(types_come_from_the_compiler),
        cmocka_unit_test(kernels_that_macros_make),
        cmocka_unit_test(a_template_keeps_its_defaults),
        cmocka_unit_test(a_type_that_an_open_value_decides_is_marked),
        cmocka_unit_test(the_files_own_instance_is_taken),
        cmocka_unit_test(macros_that_the_source_leaves_open),
        cmocka_unit_test(launches_are_translated),
        cmocka_unit_test(a_grid_that_is_not_certain_is_marked),
        cmocka_unit_test(what_the_host_sets_up_is_marked),
        cmocka_unit_test(an_overload_has_no_name),
        cmocka_unit_test(the_options_of_a_build),
        cmocka_unit_test(nothing_is_overwritten_unasked),
        cmocka_unit_test(the_source_is_relative_to_the_output),
        cmocka_unit_test(files_without_a_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
