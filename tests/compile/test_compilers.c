/* Both compilers. Kernels show what they were compiled with by the size of their shared memory. */
#include "base/file.h"
#include "runtime/space/space.h"
#include "tests/compile/compiling.h"

#include <stdlib.h>

#define BODY(bytes)                                                                                \
    "{ __shared__ char s[" bytes "]; s[x[0]] = 1; __syncthreads(); x[1] = s[x[2]]; }\n"
#define KERNEL(bytes) "extern \"C\" __global__ void k(int *x) " BODY(bytes)

static Compiler nvrtc = COMPILER_NVRTC, nvcc = COMPILER_NVCC;

static Source source_for(void **state, const char *text) {
    return source_of(*(Compiler *)*state, text);
}

static int shared_bytes(const Source *source) {
    return compile_kernel((CompileRequest){.source = source}, "k").static_shared;
}

static void bare_macros_leave_the_compilers_headers_alone(void **state) {
    Source source = source_for(state, KERNEL("n * sizeof(T) * FLAG"));
    const char *defines[] = {"n=5", "T=unsigned long long", "FLAG", "size=3"};
    CompileRequest request = {.source = &source, .defines = defines, .define_count = 4};
    assert_int_equal(compile_kernel(request, "k").static_shared, 40);
}

static size_t unrolled_bytes(void **state, const char *define) {
    Source source = source_for(state, "extern \"C\" __global__ void k(float *x, int n) {\n"
                                      "  #  pragma unroll (FACTOR * 2) // by a parameter\n"
                                      "for (int i = 0; i < n; i++) x[0] += x[i + 1];\n"
                                      "#pragma unroll /* fully */\n"
                                      "for (int i = 0; i < 2; i++) x[i]++; }");
    CompileRequest request = {.source = &source, .defines = &define, .define_count = 1};
    return compile_kernel(request, "k").cubin_bytes;
}

static void an_unroll_factor_may_be_a_macro(void **state) {
    assert_true(unrolled_bytes(state, "FACTOR=32") > unrolled_bytes(state, "FACTOR=1") + 1024);
    assert_true(unrolled_bytes(state, "FACTOR=0") < unrolled_bytes(state, "FACTOR=32"));
}

/* Compiles src/my.cu of a space on the disk, and also from that space's bundle. */
static void assert_space_gives(void **state, const char *folder, int bytes) {
    const char *path =
        temp_file(format_text("%s/my.yaml", folder),
                  format_text("{op: my, source: src/my.cu, include: [inc], compiler: %s, "
                              "params: {p: [1]}, args: {x: {out: i32, count: 3}}, "
                              "launch: [{kernel: k, args: [x], grid: 1, block: 1}]}",
                              *state == &nvcc ? "nvcc" : "nvrtc"));
    Space *space, *bundled;
    assert_ok(space_read(path, NULL, &space));
    assert_int_equal(shared_bytes(space->ops[0].launch.source), bytes);
    assert_int_equal(run_shell("rm -r \"$(dirname '%s')\"", path).status, 0);
    SpaceOptions options = {.bundle = &space->files};
    assert_ok(space_read(space->files.files[0].path, &options, &bundled));
    assert_int_equal(shared_bytes(bundled->ops[0].launch.source), bytes);
    space_free(bundled);
    space_free(space);
}

static void includes_resolve_as_on_disk(void **state) {
    temp_file("p/src/a/all.h", "#include \"util.h\"\n#include \"float.h\"");
    temp_file("p/src/a/util.h", "#pragma once\nstruct One { char c[1]; };");
    temp_file("p/src/a/float.h", "struct Own {};");
    temp_file("p/b/all.h", "#include \"util.h\"\n# include \"../b/../src/a/util.h\"\n");
    temp_file("p/b/util.h", "#pragma once\nstruct Ten { char c[10]; };\n");
    temp_file("p/inc/util.h", "struct Hundred { char c[100]; };\n");
    temp_file("p/src/my.cu",
              "#include \"a/all.h\" // first\n#include \"../b/all.h\"\n"
              "#include <util.h>\n#include <float.h>\nstatic_assert(FLT_MAX > 1);\n" KERNEL(
                  "sizeof(One) + sizeof(Ten) + sizeof(Hundred)"));
    assert_space_gives(state, "p", 111);
}

static void computed_includes_are_carried_too(void **state) {
    temp_file("\"$odd\", é/inc/size.h", "#define SIZE 12\n");
    temp_file("\"$odd\", é/src/my.cu", "#define NAME \"size.h\"\n#include NAME\n" KERNEL("SIZE"));
    assert_space_gives(state, "\"$odd\", é", 12);
}

static void errors_name_the_users_file_and_line(void **state) {
    Header header = {"h.h", file_of("src/h.h", "\n\nmissing_type a;\n"), "src/my.cu", false};
    Source source = source_for(state, "#include \"h.h\"\n" KERNEL("missing_size"));
    source.headers = &header;
    source.header_count = 1;
    CompileRequest request = {&source, (const char *[]){"A=1", "B=2"}, 2, .cc = 90};
    const char *message = compile_failure(request, "k", SEGOPS_ERR_COMPILE);
    assert_contains(message, "src/h.h(3): error");
    assert_contains(message, "src/my.cu(2): error");
    assert_null(strstr(message, "unit.cu"));
}

static void options_override_the_dialect(void **state) {
    Source source = source_for(state, KERNEL("__cplusplus / 100 % 100 + EXTRA"));
    source.options = (const char *[]){"-DEXTRA=100", "--std=c++20"};
    source.option_count = 1;
    assert_int_equal(shared_bytes(&source), 117);
    source.option_count = 2;
    assert_int_equal(shared_bytes(&source), 120);
}

static void instances_are_found_by_their_source_names(void **state) {
    Source source = source_for(
        state,
        "namespace lib { enum Way { slow, fast }; namespace {\n"
        "template <class T, int N, Way W> static __global__ void k(T *x) " BODY("N + W") "} }");
    CompileRequest request = {.source = &source, .instance = "lib::k<short, 40, lib::fast>"};
    KernelInfo kernel = compile_kernel(request, request.instance);
    assert_int_equal(kernel.static_shared, 41);
    assert_null(memmem(kernel.cubin, kernel.cubin_bytes, "segops_instance", 15));
    request.instance = "lib::other<1>";
    assert_contains(compile_failure(request, "k", SEGOPS_ERR_COMPILE), "other");
}

static void instances_take_the_options_of_every_phase(void **state) {
    Source source = source_for(state, "template <int N> __global__ void k(int *x) " BODY("N"));
    static const char *const options[] = {"-G", "-lineinfo", "--use_fast_math", "-Xptxas=-O1"};
    CompileRequest request = {.source = &source, .instance = "k<24>"};
    source.option_count = 1;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        source.options = &options[i];
        assert_int_equal(compile_kernel(request, "k").static_shared, 24);
    }
}

static void nvcc_takes_a_file_with_host_code(void **state) {
    (void)state;
    const char *folder = temp_path("tmp");
    assert_ok(file_make_parents(temp_path("tmp/.")));
    setenv("TMPDIR", folder, 1);
    Source source = source_of(
        COMPILER_NVCC,
        "#include <vector>\n"
        "template <int N> __global__ void k(int *x) " BODY(
            "N") "static __global__ void plain(int *x) " BODY("7") "void host(std::vector<int *> "
                                                                   "v) {\n"
                                                                   "    k<8><<<1, 1>>>(v[0]); "
                                                                   "k<16><<<1, 1>>>(v[0]); "
                                                                   "plain<<<1, 1>>>(v[0]); }\n");
    CompileRequest request = {.source = &source, .instance = "k<2 * 8>"};
    assert_int_equal(compile_kernel(request, "k").static_shared, 16);
    request.instance = NULL;
    assert_int_equal(compile_kernel(request, "plain").static_shared, 7);
    unsetenv("TMPDIR");
    assert_string_equal(run_shell("ls -A '%s'", folder).out, "");

    source.compiler = COMPILER_NVRTC;
    assert_contains(compile_failure(request, "plain", SEGOPS_ERR_COMPILE), "compiler: nvcc");
}

static void plain_kernels_are_found_or_listed(void **state) {
    Source source = source_for(
        state,
        "static __global__ void add(int *x) " BODY("1") "__global__ void add2(int *x) " BODY(
            "2") "namespace a { __global__ void deep(int *x) " BODY("3") "}"
                                                                         "__global__ void twin(int "
                                                                         "*) {} __global__ void "
                                                                         "twin(float *) {}");
    CompileRequest request = {.source = &source};
    assert_int_equal(compile_kernel(request, "add").static_shared, 1);
    assert_int_equal(compile_kernel(request, "deep").static_shared, 3);
    assert_contains(compile_failure(request, "ad", SEGOPS_ERR_COMPILE), "add2");
    assert_contains(compile_failure(request, "twin", SEGOPS_ERR_COMPILE), "2 kernels are called");
}

static void the_prelude_suits_common_sources(void **state) {
    (void)state;
    static const char *const openings[] = {
        "using word = uint64_t; typedef uint32_t half_word;",
        "typedef unsigned long uint64_t; using int8_t = char;\n#define INFINITY 1e30f\n",
        "#include <stdint.h>\n#include <cstdint>\nusing std::uint64_t; using namespace std;",
        "#include <cuda/std/cstdint>\n#include <stdint.h>\n#include <climits>\n",
        "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cfloat>\n#include <math.h>\n",
        "constexpr float never = NAN; constexpr int unmarked() { return 1; }",
        "__global__ void fetch(cudaTextureObject_t t, float *x) { *x = tex1D<float>(t, 0); }",
    };
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        const char *text = format_text("%s\nstatic_assert(INFINITY > 1e29f);\n%s", openings[i],
                                       KERNEL("sizeof(uint64_t) + sizeof(int16_t)"));
        Source source = source_of(COMPILER_NVRTC, text);
        source.hash = i;
        assert_int_equal(shared_bytes(&source), 10);
    }
}

static void bad_requests_are_refused(void **state) {
    (void)state;
    Source source = source_of(COMPILER_NVRTC, KERNEL("1"));
    CompileRequest request = {&source, (const char *[]){"A=1\n#error"}, 1, .cc = 90};
    assert_contains(compile_failure(request, "k", SEGOPS_ERR_COMPILE), "the macro A holds");
    request = (CompileRequest){.source = &source, .cc = 30};
    assert_contains(compile_failure(request, "k", SEGOPS_ERR_NO_COMPILER), "capability 3.0");
    request.cc = 90;
    source.options = (const char *[]){"-dlto"};
    source.option_count = 1;
    assert_contains(compile_failure(request, "k", SEGOPS_ERR_COMPILE), "other than a cubin");
    source.options = (const char *[]){"--no-such-option"};
    assert_contains(compile_failure(request, "k", SEGOPS_ERR_COMPILE), "--no-such-option");
    source.file.text = NULL;
    assert_contains(compile_failure(request, "k", SEGOPS_ERR_NOT_FOUND), "src/my.cu is missing");
}

static void an_unknown_minor_version_takes_an_earlier_target(void **state) {
    (void)state;
    Source source = source_of(COMPILER_NVRTC, KERNEL("1"));
    assert_int_equal(compile_kernel((CompileRequest){.source = &source, .cc = 97}, "k").cc, 90);
}

#define WITH_BOTH(test)                                                                            \
    {#test " (NVRTC)", test, NULL, NULL, &nvrtc}, { #test " (nvcc)", test, NULL, NULL, &nvcc }

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_BOTH(bare_macros_leave_the_compilers_headers_alone),
        WITH_BOTH(includes_resolve_as_on_disk),
        WITH_BOTH(an_unroll_factor_may_be_a_macro),
        WITH_BOTH(computed_includes_are_carried_too),
        WITH_BOTH(errors_name_the_users_file_and_line),
        WITH_BOTH(options_override_the_dialect),
        WITH_BOTH(instances_are_found_by_their_source_names),
        WITH_BOTH(instances_take_the_options_of_every_phase),
        cmocka_unit_test(nvcc_takes_a_file_with_host_code),
        WITH_BOTH(plain_kernels_are_found_or_listed),
        cmocka_unit_test(the_prelude_suits_common_sources),
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(an_unknown_minor_version_takes_an_earlier_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
